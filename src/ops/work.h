// Estimates for Operator::work. They read sizes without recording guards.
#pragma once

#include "graph/graph.h"

namespace sprat::ops {

// Each result sums over the first input's last axis, or the one before it with "transA".
double product_work(const Node& node);

// The filters are the second input. It serves a transposed convolution too.
double convolution_work(const Node& node);

// Each result reads a window of "kernel_shape", padding included.
double window_work(const Node& node);

// A bound for whatever at worst holds each element of an input against each other, or each result.
double quadratic_work(const Node& node);

double result_count(const Node& node);

}  // namespace sprat::ops
