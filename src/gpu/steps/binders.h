// One function for each family of operators. Where a family has forms that its kernel does not
// take, a second function gives the reason, or null.
#pragma once

#include "gpu/steps/builder.h"

namespace sprat::gpu {

void bind_formula(Builder& builder);
void bind_range(Builder& builder);

void bind_linear(Builder& builder);
void bind_matmul(Builder& builder);
void bind_convolution(Builder& builder);
void bind_pool(Builder& builder);
void bind_attention(Builder& builder);

void bind_softmax(Builder& builder);
void bind_layer_norm(Builder& builder);
const char* layer_norm_declines(const Node& node);
void bind_arg_extreme(Builder& builder);
void bind_running_sum(Builder& builder);
const char* running_sum_declines(const Node& node);

bool is_reduction(const Node& node);
void bind_reduction(Builder& builder);
const char* reduction_declines(const Node& node);

void bind_concat(Builder& builder);
void bind_tile(Builder& builder);
void bind_triangle(Builder& builder);
void bind_gather(Builder& builder);
void bind_gather_elements(Builder& builder);
void bind_gather_nd(Builder& builder);

void bind_pad(Builder& builder);
void bind_resize(Builder& builder);

inline const char* unless_float(const Node& node) {
  return node.input(0)->dtype == DType::kFloat32 ? nullptr : "its GPU kernel takes only float32";
}

}  // namespace sprat::gpu
