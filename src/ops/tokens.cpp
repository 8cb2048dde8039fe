// What language models do to tokens round their attention.
#include "ops/attribute_checks.h"
#include "ops/formula.h"

namespace sprat::ops {
namespace {

Value* rotary_embedding(const Formula& f) {
  expect_floats(f.node(), {3});
  Value* x = f.input(0);
  const bool is_flat = x->rank() == 3;
  if (is_flat) {
    const int64_t heads = count_attribute(f.attributes(), "num_heads");
    x = f.reshape(x, {x->shape[0], x->shape[1], heads, part_size(*x, 2, heads)});
  }
  expect_rank(x, 4);
  const Dim depth = x->shape[3];
  const int64_t asked = f.attributes().get<int64_t>("rotary_embedding_dim", 0);
  const Dim width = asked == 0 ? depth : asked;
  const Dim half = floor_div(width, 2);
  if (width < 0 || width > depth || half * 2 != width) {
    fail(Fault::kInput, "cannot rotate {} of a head's {} channels in pairs", width.example(),
         depth.example());
  }
  const auto table = [&](Value* cache) {
    if (f.input(3) != nullptr) cache = f("Gather", {cache, f.input(3)});
    expect_rank(cache, 3);
    expect_shape(cache, {cache->shape[0], cache->shape[1], half});
    expect_broadcasts_to(cache, Dims{x->shape[0], x->shape[is_flat ? 1 : 2], half});
    return f.unsqueeze(cache, is_flat ? 2 : 1);
  };
  Value* cos = table(f.input(1));
  Value* sin = table(f.input(2));
  const bool interleaves = flag(f.attributes(), "interleaved");
  Value* a = interleaves ? f.slice(x, 3, 0, width, 2) : f.slice(x, 3, 0, half);
  Value* b = interleaves ? f.slice(x, 3, 1, width, 2) : f.slice(x, 3, half, width);
  Values parts{f("Sub", {f("Mul", {a, cos}), f("Mul", {b, sin})}),
               f("Add", {f("Mul", {a, sin}), f("Mul", {b, cos})})};
  if (interleaves) {
    parts = {f.reshape(f.concat({f.unsqueeze(parts[0], 4), f.unsqueeze(parts[1], 4)}, 4),
                       {x->shape[0], x->shape[1], x->shape[2], width})};
  }
  if (width != depth) parts.push_back(f.slice(x, 3, width, depth));
  return f.reshape(parts.size() > 1 ? f.concat(parts, 3) : parts[0], f.input(0)->shape);
}

bool is_gated(const Attributes& attributes) {
  return choice_index(attributes, "activation", {"none", "silu", "swish"}) > 0;
}

Values causal_conv(const Formula& f) {
  Value* x = f.input(0);
  Value* weights = f.input(1);
  expect_floats(f.node());
  expect_rank(x, 3);
  expect_rank(weights, 3);
  expect_shape(weights, {x->shape[1], 1, max(weights->shape[2], 1)});
  const int64_t dilation = count_attribute(f.attributes(), "dilation", 1);
  const Dims history{x->shape[0], x->shape[1], (weights->shape[2] - 1) * dilation};
  expect_shape(f.input(3), history);
  Value* all =
      f.concat({f.input(3) != nullptr ? f.input(3) : f.filled(0, x->dtype, history), x}, 2);
  Value* state = f.slice(all, 2, x->shape[2], all->shape[2]);
  if (product(x->shape) == 0) return {x, state};
  Value* y = f("Conv", {all, weights, f.input(2)},
               {{"group", x->shape[1].pin()}, {"dilations", Ints{dilation}}});
  return {is_gated(f.attributes()) ? f("Swish", {y}) : y, state};
}

constexpr std::array kOperators{
    Operator{.name = "RotaryEmbedding",
             .inputs = {3, 4},
             .attributes = "interleaved num_heads rotary_embedding_dim",
             .expand = defined_by<rotary_embedding>},
    Operator{.name = "CausalConvWithState",
             .inputs = {2, 4},
             .outputs = {1, 2},
             .attributes = "activation dilation",
             .expand = defined_by<causal_conv>,
             .check = by_reading<is_gated>},
};

}  // namespace

std::span<const Operator> token_operators() { return kOperators; }

}  // namespace sprat::ops
