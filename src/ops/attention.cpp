// Attention, spelt out in the form that the rewrites make one step of.
#include <cmath>
#include <utility>

#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

enum Input : size_t { kQ, kK, kV, kMask, kPastK, kPastV, kLengths };

// An operand as [batch, heads, tokens, depth].
Value* by_heads(const Formula& f, Input input, std::string_view heads_attribute) {
  Value* x = f.input(input);
  expect_type<FloatTypes>(*x);
  expect_rank(x, f.input(kQ)->rank() == 3 ? 3 : 4);
  if (x->rank() == 4) return x;
  const int64_t heads = count_attribute(f.attributes(), heads_attribute);
  return f.transpose(f.reshape(x, {x->shape[0], x->shape[1], heads, part_size(*x, 2, heads)}),
                     {0, 2, 1, 3});
}

Value* with_past(const Formula& f, Input past, Value* x) {
  return f.input(past) != nullptr ? f.concat({f.input(past), x}, 2) : x;
}

int64_t window_size(const Formula& f, std::string_view name) {
  const int64_t size = f.attributes().get<int64_t>(name, -1);
  if (size < -1) fail(Fault::kModel, "{} is {}, but may not be below -1", name, size);
  return size;
}

// How far ahead of a query a key may be; negative for any distance.
int64_t right_window(const Formula& f) {
  return flag(f.attributes(), "is_causal") ? 0 : window_size(f, "right_window_size");
}

Dim past_length(const Formula& f) {
  return f.input(kPastK) != nullptr ? f.input(kPastK)->shape[2] : 0;
}

bool may_see_nothing(const Formula& f) {
  return f.input(kMask) != nullptr || f.input(kLengths) != nullptr ||
         window_size(f, "left_window_size") >= 0;
}

// The bias where only that distance counts. Each row is the one above, shifted, so they are all
// read from one vector, and memory does not grow with the square of the tokens.
Value* bias_by_distance(const Formula& f, const Dims& scores, Value* never) {
  Value* ahead = f("Sub", {f.indices(scores[2] + scores[3]), f.size(scores[2] + past_length(f))});
  Value* terms = f("Where", {f("LessOrEqual", {ahead, f.size(right_window(f))}),
                             f.scalar(0, never->dtype), never});
  return f("Diagonals", {terms}, {{"shape", Dims{scores[2], scores[3]}}});
}

// Which keys each query may see by their positions alone; null if all of them.
Value* visible_keys(const Formula& f, const Dims& scores) {
  Value* visible = nullptr;
  const auto require = [&](Value* condition) {
    visible = visible != nullptr ? f("And", {visible, condition}) : condition;
  };
  Value* keys = f.indices(scores[3]);
  Value* first_query = f.size(past_length(f));
  if (Value* lengths = f.input(kLengths)) {
    expect_shape(lengths, {scores[0]});
    lengths = f.reshape(lengths, {scores[0], 1, 1, 1});
    first_query = f("Sub", {lengths, f.size(scores[2])});
    require(f("Less", {keys, lengths}));
  }
  Value* ahead = f("Sub", {keys, f("Add", {f.indices(scores[2], 1), first_query})});
  const int64_t left = window_size(f, "left_window_size");
  const int64_t right = right_window(f);
  if (left >= 0) require(f("GreaterOrEqual", {ahead, f.size(-left)}));
  if (right >= 0) require(f("LessOrEqual", {ahead, f.size(right)}));
  return visible;
}

// What is added to the scores, with four axes; null if nothing is.
Value* bias_of(const Formula& f, const Dims& scores) {
  const DType dtype = f.input(kQ)->dtype;
  Value* never = f.scalar(kLowest<double>, dtype);
  Value* bias = f.input(kMask);
  if (bias != nullptr) {
    expect_rank_at_least(*bias, 1);
    bias = bias->dtype == DType::kBool ? f("Where", {bias, f.scalar(0, dtype), never})
                                       : f.cast(bias, dtype);
    if (bias->shape.back() < scores[3]) {
      bias = f("Pad", {bias, f.sizes({0, scores[3] - bias->shape.back()}), never, f.sizes({-1})});
    }
    expect_broadcasts_to(bias, scores);
  }
  if (!may_see_nothing(f) && right_window(f) >= 0) {
    bias = bias_by_distance(f, scores, never);
  } else if (Value* visible = visible_keys(f, scores)) {
    bias = f("Where", {visible, bias != nullptr ? bias : f.scalar(0, dtype), never});
  }
  if (bias == nullptr) return nullptr;
  Dims shape = bias->shape;
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  return f.reshape(bias, shape);
}

// Where query heads share keys and values, each group of them is an item of the batch, so that
// the products broadcast what is shared and do not copy it.
struct Grouping {
  Dim batch;
  Dim groups;
  Dim members;

  Value* apply(const Formula& f, Value* x) const {
    if (members == 1 || (x->shape[0].is_always(1) && x->shape[1].is_always(1))) return x;
    const Dims& shape = x->shape;
    if (shape[1] == 1 || shape[0] != batch) {
      x = f.broadcast(x, {batch, max(shape[1], groups), 1, 1});
    }
    return f.reshape(x, {batch * groups, floor_div(x->shape[1], groups), shape[2], shape[3]});
  }

  Value* undo(const Formula& f, Value* x) const {
    return members == 1 ? x : f.reshape(x, {batch, groups * members, x->shape[2], x->shape[3]});
  }
};

// The softmax is never computed in less than the operands' precision, whatever
// "softmax_precision" allows.
Values attention(const Formula& f) {
  if ((f.input(kPastK) == nullptr) != (f.input(kPastV) == nullptr) ||
      (f.input(kPastK) != nullptr && f.input(kLengths) != nullptr)) {
    fail(Fault::kModel, "past_key and past_value go together, and not with nonpad_kv_seqlen");
  }
  Value* q = by_heads(f, kQ, "q_num_heads");
  Value* k = with_past(f, kPastK, by_heads(f, kK, "kv_num_heads"));
  Value* v = with_past(f, kPastV, by_heads(f, kV, "kv_num_heads"));
  const Dims shape{q->shape[0], q->shape[1], q->shape[2], k->shape[2]};
  expect_shape(k, {shape[0], k->shape[1], shape[3], q->shape[3]});
  expect_shape(v, {shape[0], k->shape[1], shape[3], v->shape[3]});
  const Grouping grouping{shape[0], k->shape[1], part_size(*q, 1, k->shape[1])};
  Value* bias = bias_of(f, shape);

  // In the order of "qk_matmul_output_mode".
  std::array<Value*, 4> stages{};
  const double scale = f.attributes().has("scale")
                           ? f.attributes().get<float>("scale")
                           : 1 / std::sqrt(static_cast<double>(q->shape[3].pin()));
  Value* keys = f.transpose(grouping.apply(f, k), {0, 1, 3, 2});
  stages[0] = f.with("Mul", f("MatMul", {grouping.apply(f, q), keys}), scale);
  const double cap = f.attributes().get<float>("softcap", 0);
  stages[1] = cap > 0 ? f.with("Mul", f("Tanh", {f.with("Div", stages[0], cap)}), cap) : stages[0];
  stages[2] = bias != nullptr ? f("Add", {stages[1], grouping.apply(f, bias)}) : stages[1];
  stages[3] = f("Softmax", {stages[2]});

  // A query that sees no key gives zeros. Clearing the result, not the weights, keeps one step.
  Value* is_blind = may_see_nothing(f)
                        ? f.with("Equal", f.reduce("ReduceMax", bias, {3}), kLowest<double>)
                        : nullptr;
  const auto cleared = [&](Value* x) {
    return is_blind != nullptr ? f("Where", {is_blind, f.scalar(0, x->dtype), x}) : x;
  };
  Value* values = grouping.apply(f, f.cast(v, q->dtype));
  Value* y = cleared(grouping.undo(f, f("MatMul", {stages[3], values})));
  if (f.input(kQ)->rank() == 3) {
    y = f.reshape(f.transpose(y, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * v->shape[3]});
  }
  const int64_t stage = f.attributes().get<int64_t>("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) fail(Fault::kModel, "there is no qk_matmul_output_mode {}", stage);
  Value* shown = grouping.undo(f, stages[stage]);
  return {y, k, v, stage == 3 ? cleared(shown) : shown};
}

DType attention_type(const Node& /*node*/, size_t output, InputTypes inputs) {
  return inputs[output == 2 ? kV : kQ];
}

constexpr std::array kOperators{
    Operator{.name = "Attention",
             .inputs = {3, 7},
             .outputs = {1, 4},
             .attributes = "is_causal kv_num_heads left_window_size q_num_heads "
                           "qk_matmul_output_mode right_window_size scale softcap "
                           "softmax_precision",
             .expand = defined_by<attention>,
             .result_type = attention_type},
};

}  // namespace

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace sprat::ops
