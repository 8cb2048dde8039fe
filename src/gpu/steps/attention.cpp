#include <numeric>

#include "core/checked.h"
#include "gpu/steps/binders.h"
#include "ops/fused.h"

namespace sprat::gpu {
namespace {

// Queries, and output channels, that one group takes.
constexpr int64_t kBlock = 64;

// Deeper heads would not fit the tensor core kernel's registers and shared memory.
constexpr int64_t kMostTensorDepth = 128;

// The largest number that divides the start of every row of q, k and v, and their lengths.
int64_t row_alignment(const ops::AttentionShape& shape) {
  int64_t common = std::gcd(shape.depth, shape.value_depth);
  for (const ops::AttentionOperand* operand : {&shape.q, &shape.k, &shape.v}) {
    common = std::gcd(common, operand->offset);
    for (const size_t axis : {0, 1, 2}) common = std::gcd(common, operand->strides[axis]);
  }
  return common;
}

bool suits_tensor_cores(const Builder& builder, const ops::AttentionShape& shape) {
  for (const size_t input : {0, 1, 2}) {
    if (builder.site().input_dtype(input) != DType::kFloat16) return false;
  }
  return builder.device().host().facts().has_tensor_cores && shape.depth == shape.value_depth &&
         shape.depth % 16 == 0 && shape.depth <= kMostTensorDepth && row_alignment(shape) % 8 == 0;
}

}  // namespace

void bind_attention(Builder& builder) {
  const ops::AttentionShape shape = ops::attention_shape(builder.site());
  builder.step().work =
      shape.batch * shape.heads * shape.queries * shape.keys * (shape.depth + shape.value_depth);

  const bool on_tensor_cores = suits_tensor_cores(builder, shape);
  const Shape tiles{shape.batch, shape.heads, divide_up(shape.queries, kBlock),
                    on_tensor_cores ? 1 : divide_up(shape.value_depth, kBlock)};
  Launch launch = on_tensor_cores ? Launch("tensor_attention", {element_count(tiles), 128})
                                  : Launch("attention", {element_count(tiles), 256});
  if (on_tensor_cores) {
    launch.define("DEPTH", shape.depth);
  } else {
    launch.define("PACK", pack_for({}, {row_alignment(shape)})).number("depth", shape.depth);
  }
  const auto pass = [&](const std::string& name, size_t input, const ops::AttentionOperand& place) {
    const Shape layout{place.offset, place.strides[0], place.strides[1], place.strides[2]};
    launch.input(name, builder.optional_input(input)).numbers(name + "_layout", layout);
  };
  launch.define("MASK_VARIES", shape.mask.strides[2] != 0);
  launch.define("ZEROES_NAN_ROWS", builder.attributes().get<int64_t>("zeroes_nan_rows"));
  pass("q", 0, shape.q);
  pass("k", 1, shape.k);
  pass("v", 2, shape.v);
  pass("mask", 3, shape.mask);
  builder.add(launch.output("y", builder.output())
                  .numbers("tiles", tiles)
                  .number("queries", shape.queries)
                  .number("keys", shape.keys)
                  .number("value_depth", shape.value_depth)
                  .real("scale", shape.scale));
}

}  // namespace sprat::gpu
