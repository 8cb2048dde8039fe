// What the models of ai.onnx.ml do to a row of scores at the end.
#pragma once

#include <span>

#include "graph/attributes.h"

namespace sprat::ops {

enum class PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

// From the attribute "post_transform".
PostTransform post_transform_of(const Attributes& attributes);

void apply(PostTransform transform, std::span<float> scores);
void apply(PostTransform transform, std::span<double> scores);

}  // namespace sprat::ops
