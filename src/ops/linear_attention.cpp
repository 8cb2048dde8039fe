#include <algorithm>
#include <cmath>

#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/pace.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

enum Input : size_t { kQuery, kKey, kValue, kPast, kDecay, kBeta };

struct Heads {
  explicit Heads(const Attributes& attributes)
      : query(count_attribute(attributes, "q_num_heads")),
        key(count_attribute(attributes, "kv_num_heads")),
        state(flag(attributes, "v_num_heads") ? count_attribute(attributes, "v_num_heads") : key),
        output(std::max(query, state)) {
    if (query % key != 0 || state % key != 0 || (flag(attributes, "v_num_heads") && query != key)) {
      fail(Fault::kModel, "{} query, {} key and {} value heads do not form groups", query, key,
           state);
    }
  }

  int64_t query;
  int64_t key;
  int64_t state;
  int64_t output;
};

// An operand has `usual` numbers for each token, or else `other`.
void expect_per_token(const Node& node, Input input, bool is_needed, Dim usual, Dim other) {
  const Value* value = node.input(input);
  if ((value != nullptr) != is_needed) {
    fail(Fault::kModel, "the update rule {} input {}", is_needed ? "needs" : "takes no",
         static_cast<size_t>(input));
  }
  if (value == nullptr) return;
  expect_rank(value, 3);
  const Dims& query = node.input(kQuery)->shape;
  expect_shape(value, {query[0], query[1], value->shape[2] == other ? other : usual});
}

size_t update_rule(const Attributes& attributes) {
  return choice_index(attributes, "update_rule", {"gated_delta", "gated", "delta", "linear"});
}

void infer_linear_attention(Node& node) {
  const Heads heads(node.attributes);
  const Value& query = *node.input(kQuery);
  const Value& value = *node.input(kValue);
  expect_type<Types<float>>(query);
  expect_floats(node);
  expect_rank(&query, 3);
  expect_rank(&value, 3);
  const Dims state{query.shape[0], heads.state, part_size(query, 2, heads.query),
                   part_size(value, 2, heads.state)};
  const size_t rule = update_rule(node.attributes);
  expect_shape(node.input(kKey), {state[0], query.shape[1], state[2] * heads.key});
  expect_shape(&value, {state[0], query.shape[1], value.shape[2]});
  expect_shape(node.input(kPast), state);
  expect_per_token(node, kDecay, rule < 2, heads.state, state[2] * heads.state);
  expect_per_token(node, kBeta, rule % 2 == 0, heads.state, 1);
  const std::array<Dims, 3> shapes{Dims{state[0], query.shape[1], state[3] * heads.output}, state,
                                   Dims{state[0], query.shape[1], state[1], state[2], state[3]}};
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (node.output(i) != nullptr) node.output(i)->set_type(query.dtype, shapes[i]);
  }
}

// Each head's state, [depth, width], is worked on where it ends up.
struct LinearAttention {
  Heads heads;
  int64_t batch;
  int64_t tokens;
  int64_t depth;
  int64_t width;
  int64_t decays;  // These two count the numbers for one token.
  int64_t betas;
  float scale;

  void operator()(const Frame& frame) const {
    const int64_t size = depth * width;
    frame.team.for_each(batch * heads.state, [&](int64_t task, int thread) {
      float* state = frame.output<float>(1) + task * size;
      const auto* past = frame.input<float>(kPast);
      past != nullptr ? std::copy_n(past + task * size, size, state) : std::fill_n(state, size, 0);
      const int64_t head = task % heads.state;
      Pace pace(frame.team);
      for (int64_t t = 0; t < tokens; ++t) {
        const int64_t token = task / heads.state * tokens + t;
        decay(frame, token, head, state);
        update(frame, token, head, state, reinterpret_cast<float*>(frame.scratch) + thread * width);
        if (auto* states = frame.output<float>(2)) {
          std::copy_n(state, size, states + (token * heads.state + head) * size);
        }
        answer(frame, token, head, state, pace);
      }
    });
  }

  // y = x' state
  void read(const float* x, const float* state, float* y) const {
    std::fill_n(y, width, 0);
    for (int64_t i = 0; i < depth; ++i, state += width) {
      for (int64_t j = 0; j < width; ++j) y[j] += x[i] * state[j];
    }
  }

  void decay(const Frame& frame, int64_t token, int64_t head, float* state) const {
    if (decays == 0) return;
    const int64_t own = decays / heads.state;
    const float* logarithms = frame.input<float>(kDecay) + token * decays + head * own;
    for (int64_t i = 0; i < depth; ++i, state += width) {
      const float factor = std::exp(logarithms[i % own]);
      for (int64_t j = 0; j < width; ++j) state[j] *= factor;
    }
  }

  void update(const Frame& frame, int64_t token, int64_t head, float* state, float* change) const {
    const float* key =
        frame.input<float>(kKey) + (token * heads.key + head / (heads.state / heads.key)) * depth;
    const float* value = frame.input<float>(kValue) + (token * heads.state + head) * width;
    if (betas > 0) {
      const float beta = frame.input<float>(kBeta)[token * betas + head % betas];
      read(key, state, change);
      for (int64_t j = 0; j < width; ++j) change[j] = beta * (value[j] - change[j]);
      value = change;
    }
    for (int64_t i = 0; i < depth; ++i, state += width) {
      for (int64_t j = 0; j < width; ++j) state[j] += key[i] * value[j];
    }
  }

  void answer(const Frame& frame, int64_t token, int64_t head, const float* state,
              Pace& pace) const {
    const int64_t readers = heads.output / heads.state;
    for (int64_t reader = head * readers; reader < (head + 1) * readers; ++reader) {
      pace.spend(depth * width);
      const int64_t query = token * heads.query + reader / (heads.output / heads.query);
      float* y = frame.output<float>() + (token * heads.output + reader) * width;
      read(frame.input<float>(kQuery) + query * depth, state, y);
      for (int64_t j = 0; j < width; ++j) y[j] *= scale;
    }
  }
};

Step bind_linear_attention(const Site& site) {
  const Shape state = site.output_shape(1);
  const auto per_token = [&](Input k) { return site.has_input(k) ? site.input_shape(k)[2] : 0; };
  const float scale = site.attributes().get<float>("scale", 0);
  return {LinearAttention{Heads(site.attributes()), state[0], site.output_shape()[1], state[2],
                          state[3], per_token(kDecay), per_token(kBeta),
                          scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(state[2]))},
          byte_size(DType::kFloat32, Shape{site.threads(), state[3]})};
}

DType linear_attention_type(const Node& node, size_t output, InputTypes inputs) {
  return inputs[output > 0 && node.input(kPast) != nullptr ? kPast : kQuery];
}

// "chunk_size" is only a hint.
constexpr std::array kOperators{
    Operator{.name = "LinearAttention",
             .inputs = {3, 6},
             .outputs = {2, 3},
             .attributes = "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
             .infer = infer_linear_attention,
             .bind = bind_linear_attention,
             .result_type = linear_attention_type,
             .work = quadratic_work,
             .check = by_reading<update_rule>},
};

}  // namespace

std::span<const Operator> linear_attention_operators() { return kOperators; }

}  // namespace sprat::ops
