// Attention, spelt out in the form that the rewrites make one step of.
#include <cmath>
#include <utility>

#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

enum Input : size_t { kQ, kK, kV, kMask, kPastK, kPastV, kLengths, kFirstKeys, kKeyEnds };

// From this many pairs of a query and a key, a term for each is worth keeping out of memory.
constexpr int64_t kManyPairs = 1 << 20;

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
  return std::min(size, int64_t{1} << 61);  // So that a position can be added.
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

bool counts_only_distance(const Formula& f) { return !may_see_nothing(f) && right_window(f) >= 0; }

// What is added to the score of a key that its position hides.
float hidden_term(const Formula& f) { return f.attributes().get<float>("hidden", kLowest<float>); }

// The bias where only the distance counts. Each row is the one above, shifted, so they are all
// read from one vector, and memory does not grow with the square of the tokens.
Value* bias_by_distance(const Formula& f, const Dims& scores, Value* never) {
  Value* ahead = f("Sub", {f.indices(scores[2] + scores[3]), f.size(scores[2] + past_length(f))});
  Value* terms = f("Where", {f("LessOrEqual", {ahead, f.size(right_window(f))}),
                             f.scalar(0, never->dtype), never});
  return f("Diagonals", {terms}, {{"shape", Dims{scores[2], scores[3]}}});
}

// By their positions alone, each query may see the keys from `first` up to `end`. Null is no bound.
struct KeyBounds {
  Value* first;
  Value* end;
};

KeyBounds bounds_of(const Formula& f, const Dims& scores) {
  KeyBounds bounds{f.input(kFirstKeys), f.input(kKeyEnds)};
  for (const Value* given : {bounds.first, bounds.end}) expect_broadcasts_to(given, scores);
  Value* first_query = f.size(past_length(f));
  if (Value* lengths = f.input(kLengths)) {
    expect_shape(lengths, {scores[0]});
    bounds.end = f.reshape(lengths, {scores[0], 1, 1, 1});
    first_query = f("Sub", {bounds.end, f.size(scores[2])});
  }
  const auto from_query = [&](int64_t ahead) {
    return f("Add", {f.indices(scores[2], 1), f("Add", {first_query, f.size(ahead)})});
  };
  if (const int64_t left = window_size(f, "left_window_size"); left >= 0) {
    bounds.first = from_query(-left);
  }
  if (const int64_t right = right_window(f); right >= 0) {
    Value* end = from_query(right + 1);
    bounds.end = bounds.end != nullptr ? f("Min", {bounds.end, end}) : end;
  }
  return bounds;
}

Value* with_four_axes(const Formula& f, Value* x) {
  Dims shape = x->shape;
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  return f.reshape(x, shape);
}

// What the mask adds to the scores, with four axes; null if there is none.
Value* mask_terms(const Formula& f, const Dims& scores) {
  Value* terms = f.input(kMask);
  if (terms == nullptr) return nullptr;
  const DType dtype = f.input(kQ)->dtype;
  Value* never = f.scalar(kLowest<double>, dtype);
  expect_rank_at_least(*terms, 1);
  terms = terms->dtype == DType::kBool ? f("Where", {terms, f.scalar(0, dtype), never})
                                       : f.cast(terms, dtype);
  if (terms->shape.back() < scores[3]) {
    terms = f("Pad", {terms, f.sizes({0, scores[3] - terms->shape.back()}), never, f.sizes({-1})});
  }
  expect_broadcasts_to(terms, scores);
  return with_four_axes(f, terms);
}

// All that is added to the scores, with four axes; null if nothing is.
Value* bias_of(const Formula& f, const Dims& scores) {
  const DType dtype = f.input(kQ)->dtype;
  Value* hidden = f.scalar(hidden_term(f), dtype);
  if (counts_only_distance(f)) return with_four_axes(f, bias_by_distance(f, scores, hidden));
  Value* terms = mask_terms(f, scores);
  const auto [first, end] = bounds_of(f, scores);
  Value* keys = f.indices(scores[3]);
  Value* is_seen = end != nullptr ? f("Less", {keys, end}) : nullptr;
  if (first != nullptr) {
    Value* has_begun = f("GreaterOrEqual", {keys, first});
    is_seen = is_seen != nullptr ? f("And", {is_seen, has_begun}) : has_begun;
  }
  if (is_seen == nullptr) return terms;
  return with_four_axes(
      f, f("Where", {is_seen, terms != nullptr ? terms : f.scalar(0, dtype), hidden}));
}

struct Operands {
  Value* q;
  Value* k;
  Value* v;
  Dims scores;  // [batch, heads, queries, keys]
  double scale;
  float cap;
};

// Null unless the spelt-out form would hold a number for each of many pairs, and one step can do
// without.
Value* as_bounded_step(const Formula& f, const Operands& x) {
  const bool is_bounded = window_size(f, "left_window_size") >= 0 || right_window(f) >= 0 ||
                          f.input(kKeyEnds) != nullptr;
  const auto is_usable = [](const Value* operand) {
    return operand->dtype == DType::kFloat32 && product(operand->shape) > 0;
  };
  if (!f.has_tuned_steps() || f.node().output(3) != nullptr ||
      !(x.cap > 0 || (is_bounded && !counts_only_distance(f))) ||
      x.scores[2] * x.scores[3] < kManyPairs || !is_usable(x.q) || !is_usable(x.k) ||
      !is_usable(x.v)) {
    return nullptr;
  }
  const KeyBounds bounds = bounds_of(f, x.scores);
  const auto for_each_query = [&](Value* bound, const Dim& otherwise) {
    return f.broadcast(bound != nullptr ? bound : f.size(otherwise),
                       {x.scores[0], 1, x.scores[2], 1});
  };
  Value* heads_last = f("BoundedAttention",
                        {x.q, x.k, x.v, for_each_query(bounds.first, 0),
                         for_each_query(bounds.end, x.scores[3]), mask_terms(f, x.scores)},
                        {{"shape", Dims{x.scores[0], x.scores[2], x.scores[1], x.v->shape[3]}},
                         {"scale", static_cast<float>(x.scale)},
                         {"softcap", x.cap},
                         {"hidden", hidden_term(f)}});
  return f.transpose(heads_last, {0, 2, 1, 3});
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

// Gives the result, and the scores as "qk_matmul_output_mode" asks. The softmax is never computed
// in less than the operands' precision, whatever "softmax_precision" allows.
std::pair<Value*, Value*> attend(const Formula& f, const Operands& x) {
  const Grouping grouping{x.scores[0], x.k->shape[1], part_size(*x.q, 1, x.k->shape[1])};
  const int64_t stage = f.attributes().get<int64_t>("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) fail(Fault::kModel, "there is no qk_matmul_output_mode {}", stage);
  if (Value* y = as_bounded_step(f, x)) return {y, nullptr};

  Value* bias = bias_of(f, x.scores);
  std::array<Value*, 4> stages{};
  Value* keys = f.transpose(grouping.apply(f, x.k), {0, 1, 3, 2});
  stages[0] = f.with("Mul", f("MatMul", {grouping.apply(f, x.q), keys}), x.scale);
  stages[1] =
      x.cap > 0 ? f.with("Mul", f("Tanh", {f.with("Div", stages[0], x.cap)}), x.cap) : stages[0];
  stages[2] = bias != nullptr ? f("Add", {stages[1], grouping.apply(f, bias)}) : stages[1];
  stages[3] = f("Softmax", {stages[2]});

  // A query that sees no key gives zeros. Clearing the result, not the weights, keeps one step.
  Value* is_blind = may_see_nothing(f)
                        ? f.with("Equal", f.reduce("ReduceMax", bias, {3}), kLowest<double>)
                        : nullptr;
  const auto cleared = [&](Value* y) {
    return is_blind != nullptr ? f("Where", {is_blind, f.scalar(0, y->dtype), y}) : y;
  };
  Value* values = grouping.apply(f, f.cast(x.v, x.q->dtype));
  Value* y = cleared(grouping.undo(f, f("MatMul", {stages[3], values})));
  Value* shown = grouping.undo(f, stages[stage]);
  return {y, stage == 3 ? cleared(shown) : shown};
}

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
  const double scale = f.attributes().has("scale")
                           ? f.attributes().get<float>("scale")
                           : 1 / std::sqrt(static_cast<double>(q->shape[3].pin()));
  auto [y, scores] = attend(f, {q, k, v, shape, scale, f.attributes().get<float>("softcap", 0)});
  if (f.input(kQ)->rank() == 3) {
    y = f.reshape(f.transpose(y, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * v->shape[3]});
  }
  return {y, k, v, scores};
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
    // For other operators' expansions. It also takes KeyBounds, and the attribute "hidden".
    Operator{.domain = kFusedDomain,
             .name = "AttentionWithin",
             .inputs = {3, 9},
             .expand = defined_by<attention>},
};

}  // namespace

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace sprat::ops
