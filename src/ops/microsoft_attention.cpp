// ONNX Runtime's forms of attention, in terms of ONNX's Attention and RotaryEmbedding. Queries,
// keys and values are [batch, heads, tokens, depth] in between.
#include <limits>

#include "ops/attribute_checks.h"
#include "ops/definition.h"

namespace sprat::ops {
namespace {

int64_t head_count(const Definition& f, std::string_view name = "num_heads") {
  return count_attribute(f.attributes(), name);
}

// From [batch, tokens, heads * depth].
Value* split_heads(const Definition& f, Value* x, int64_t heads) {
  expect_rank_at_least(*x, 3);
  const Dims& shape = x->shape;
  return f.transpose(f.reshape(x, {shape[0], shape[1], heads, floor_div(shape[2], heads)}),
                     {0, 2, 1, 3});
}

Values split_last(const Definition& f, Value* x, Dims widths) {
  const size_t count = widths.size();
  return f.several("Split", {x, f.sizes(std::move(widths))}, {{"axis", int64_t{-1}}}, count);
}

constexpr float kHidden = std::numeric_limits<float>::lowest();

// Each query sees the keys from `first` up to `end`, whose scores gain `terms`; any of the three
// may be null. Gives [batch, tokens, heads * depth].
Value* attend(const Definition& f, const Values& qkv, Value* terms, Value* first, Value* end) {
  // ONNX's Attention would take a short mask to hide the later keys.
  const Dim keys = qkv[1]->shape[2];
  if (terms != nullptr && (terms->rank() == 0 || terms->shape.back() != keys)) {
    terms = f.broadcast(terms, {keys});
  }
  Attributes attributes = f.only({"scale", "softcap"});
  if (attributes.get<float>("scale", 0) == 0) attributes.erase("scale");
  attributes.set("hidden", kHidden);
  const Values operands{qkv[0], qkv[1], qkv[2], terms, nullptr, nullptr, nullptr, first, end};
  Value* y = f.transpose(f("AttentionWithin", operands, std::move(attributes)), {0, 2, 1, 3});
  return f.reshape(y, {y->shape[0], y->shape[1], y->shape[2] * y->shape[3]});
}

// What to add to the scores: `kept`, or zero, where a key is seen.
Value* unless_seen(const Definition& f, Value* is_seen, float otherwise, Value* kept = nullptr) {
  return f("Where", {is_seen, kept != nullptr ? kept : f.number(0), f.number(otherwise)});
}

Value* per_batch(const Definition& f, Value* x) {
  return f.reshape(f.cast(x, DType::kInt64), {product(x->shape), 1, 1, 1});
}

// A mask is each sequence's length, its end and its start, a row of flags, or a matrix of them.
Value* seen_keys(const Definition& f, Value* mask, const Dim& batch, const Dim& keys) {
  const Dims& shape = mask->shape;
  if (shape.size() == 2 || shape.size() == 3) {
    Value* flags = f.reshape(mask, {shape[0], 1, shape.size() == 3 ? shape[1] : 1, shape.back()});
    return f("Greater", {flags, f.scalar(0, mask->dtype)});
  }
  if (shape.size() != 1 || (shape[0] != batch && shape[0] != 2 * batch)) {
    fail(Fault::kInput, "a mask of shape {} is not supported", to_string(shape));
  }
  Value* key = f.indices(keys);
  Value* is_seen = f("Less", {key, per_batch(f, f.slice(mask, 0, 0, batch))});
  if (shape[0] == batch) return is_seen;
  return f("And",
           {is_seen, f("GreaterOrEqual", {key, per_batch(f, f.slice(mask, 0, batch, shape[0]))})});
}

// The part that Attention and MultiHeadAttention share. Gives the result, all keys and all values.
Values attend_with_past(const Definition& f, Values qkv, const Values& past, Value* mask,
                        Value* bias) {
  expect_rank(bias, 4);
  const Dim new_keys = qkv[1]->shape[2];
  for (size_t i = 0; i < 2 && past[0] != nullptr; ++i) {
    qkv[1 + i] = f.concat({past[i], qkv[1 + i]}, 2);
  }
  const Dim queries = qkv[0]->shape[2];
  const Dim keys = qkv[1]->shape[2];
  Value* added = nullptr;
  if (mask != nullptr) {
    added = unless_seen(f, seen_keys(f, mask, qkv[0]->shape[0], keys),
                        f.attributes().get<float>("mask_filter_value", -10000));
  }
  Value* end = nullptr;
  if (flag(f.attributes(), "unidirectional") && queries > 1) {
    // Nothing says which keys the queries line up with, and ONNX Runtime's last one sees them all.
    if (new_keys > queries) {
      fail(Fault::kInput, "unidirectional is not supported for {} queries and {} new keys",
           queries.example(), new_keys.example());
    }
    end = f.sum(f.indices(queries, 1), f.sizes({past[0] != nullptr ? past[0]->shape[2] + 1 : 1}));
  }
  // The bias is added for hidden keys too.
  if (end != nullptr && bias != nullptr) {
    added = unless_seen(f, f("Less", {f.indices(keys), end}), kHidden, added);
    end = nullptr;
  }
  return {attend(f, qkv, f.sum(added, bias), nullptr, end), qkv[1], qkv[2]};
}

Values attention(const Definition& f) {
  Value* projected = f.sum(f("MatMul", {f.with_rank(0, 3), f.with_rank(1, 2)}), f.input(2));
  const Dims widths = f.attributes().has("qkv_hidden_sizes")
                          ? to_dims(f.attributes().get<Ints>("qkv_hidden_sizes"))
                          : Dims(3, floor_div(projected->shape[2], 3));
  if (widths.size() != 3) fail(Fault::kModel, "qkv_hidden_sizes must list three sizes");
  Values qkv = split_last(f, projected, widths);
  for (Value*& part : qkv) part = split_heads(f, part, head_count(f));
  Values past(2);
  for (int i = 0; i < 2 && f.input(4) != nullptr; ++i)
    past[i] = f("Gather", {f.with_rank(4, 5), f.scalar(i, DType::kInt64)});
  const Values results = attend_with_past(f, std::move(qkv), past, f.input(3), f.input(5));
  if (!f.is_used(1)) return {results[0]};
  return {results[0], f.concat({f.unsqueeze(results[1], 0), f.unsqueeze(results[2], 0)}, 0)};
}

Values multi_head_attention(const Definition& f) {
  f.refuse_input(8, "past_sequence_length");
  f.refuse_input(9, "cache_indirection");
  f.refuse_output(3, "qk");
  Values qkv{f.with_rank(0, 3), f.required(1), f.required(2)};
  Dim start = 0;
  for (Value*& part : qkv) {
    // Keys and values that come in heads are a cache, and have their bias already.
    if (part->rank() == 4) continue;
    expect_rank_at_least(*part, 3);
    const Dim end = start + part->shape[2];
    if (f.input(3) != nullptr) part = f.sum(part, f.slice(f.input(3), 0, start, end));
    part = split_heads(f, part, head_count(f));
    start = end;
  }
  if (f.input(1)->rank() == 3 && f.input(2)->rank() == 3) expect_shape(f.input(3), {start});
  const Values past =
      f.input(6) != nullptr ? Values{f.with_rank(6, 4), f.with_rank(7, 4)} : Values(2);
  return attend_with_past(f, std::move(qkv), past, f.input(4), f.input(5));
}

// `positions` is [batch, tokens], or [1, tokens] for the whole batch.
Value* rotate(const Definition& f, Value* x, Value* positions, size_t cosines,
              Attributes attributes) {
  Value* each = f.broadcast(positions, {x->shape[0], 1});
  return f("RotaryEmbedding", {x, f.with_rank(cosines, 2), f.with_rank(cosines + 1, 2), each},
           std::move(attributes));
}

// Positions that are given must have one for each token: none is spread over several.
Value* given_positions(const Definition& f, size_t index, const Dim& tokens) {
  Value* positions = f.with_rank(index, 2);
  expect_shape(positions, {positions->shape[0], tokens});
  return positions;
}

Values rotary_embedding(const Definition& f) {
  Value* x = f.input(0);
  expect_rank_at_least(*x, 3);
  Value* positions = f.input(1);
  if (positions->rank() < 2) {
    expect_one_element(positions);
    positions = f.sum(positions, f.indices(x->shape.end()[-2]));
  } else {
    positions = given_positions(f, 1, x->shape.end()[-2]);
  }
  Attributes attributes = f.only({"interleaved", "num_heads", "rotary_embedding_dim"});
  if (attributes.get<int64_t>("num_heads", 0) == 0) {
    attributes.set(
        "num_heads",
        (x->rank() == 4 ? x->shape[1] : floor_div(x->shape[2], 2 * f.with_rank(2, 2)->shape[1]))
            .pin());
  }
  return {rotate(f, x, positions, 2, std::move(attributes))};
}

Values grouped_operands(const Definition& f) {
  const std::array heads{head_count(f), head_count(f, "kv_num_heads"),
                         head_count(f, "kv_num_heads")};
  Values qkv{f.with_rank(0, 3), f.input(1), f.input(2)};
  if (qkv[1] == nullptr) {
    const Dim depth = floor_div(qkv[0]->shape[2], Dim(heads[0]) + 2 * Dim(heads[1]));
    qkv = split_last(f, qkv[0], {depth * heads[0], depth * heads[1], depth * heads[2]});
  } else {
    f.required(2);
  }
  for (size_t i = 0; i < 3; ++i) qkv[i] = split_heads(f, qkv[i], heads[i]);
  // With no new keys, the layer shares another's cache.
  const Dim tokens = qkv[0]->shape[2];
  for (const Value* fresh : {qkv[1], qkv[2]}) {
    if (fresh->shape[2] == tokens || fresh->shape[2] == 0) continue;
    fail(Fault::kInput, "there are {} queries, but {} new keys or values", tokens.example(),
         fresh->shape[2].example());
  }
  return qkv;
}

// `place` is where each token goes in the cache. In the first prompt, which is all that there is so
// far, given positions count up from their first.
Value* grouped_positions(const Definition& f, Value* place, const Dim& tokens, const Dim& total) {
  if (f.input(9) == nullptr) return f.reshape(place, {place->shape[0], tokens});
  Value* given = given_positions(f, 9, tokens);
  if (tokens != total) return given;
  return f.sum(f.slice(f.slice(given, 0, 0, 1), 1, 0, 1), f.indices(tokens));
}

// Each sequence has its own length, and its new keys and values go into the cache right after it.
Values group_query_attention(const Definition& f) {
  f.refuse_input(11, "head_sink");
  Values qkv = grouped_operands(f);
  const Dim tokens = qkv[0]->shape[2];
  const Dim total = known_count(*f.required(6), 0);
  Value* last = per_batch(f, f.required(5));
  // A negative length stays negative, for TensorScatter to refuse.
  Value* first = f("Max", {f.sum(last, f.sizes({1 - tokens})), f.with("Min", last, 0)});
  Value* place = f.sum(first, f.indices(tokens, 1));
  for (size_t i = 0; i < 2 && flag(f.attributes(), "do_rotary"); ++i) {
    if (qkv[i]->shape[2] == 0) continue;
    qkv[i] = rotate(f, qkv[i], grouped_positions(f, place, tokens, total), 7,
                    {{"interleaved", f.attributes().get<int64_t>("rotary_interleaved", 0)},
                     {"rotary_embedding_dim", (2 * f.with_rank(7, 2)->shape[1]).pin()}});
  }
  for (size_t i = 1; i < 3; ++i) {
    Value* past = f.input(3) != nullptr ? f.with_rank(2 + i, 4) : f.slice(qkv[i], 2, 0, 0);
    if (total > past->shape[2] + qkv[i]->shape[2]) {
      fail(Fault::kInput, "total_sequence_length is {}, but there are {} past tokens and {} new",
           total.example(), past->shape[2].example(), qkv[i]->shape[2].example());
    }
    Value* cache = f("Pad", {past, f.sizes({0, 0, 0, 0, 0, 0, max(total - past->shape[2], 0), 0})});
    qkv[i] = f("TensorScatter", {cache, qkv[i], f.reshape(first, {first->shape[0]})});
  }
  expect_same_type(*qkv[0], f.input(10));
  const auto window = f.attributes().get<int64_t>("local_window_size", -1);
  Value* earliest = window > 0 ? f.sum(place, f.sizes({1 - window})) : nullptr;
  Value* end = f.with("Add", f("Min", {place, last}), 1);
  return {attend(f, qkv, f.input(10), earliest, end), qkv[1], qkv[2]};
}

void refuse_flags(const Attributes& attributes, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (attributes.get<int64_t>(name, 0) > 0) fail(Fault::kModel, "{} is not supported", name);
  }
}

void check_attention(const Attributes& attributes) {
  refuse_flags(attributes, {"do_rotary", "past_present_share_buffer"});
}

void check_rotation(const Attributes& attributes) {
  refuse_flags(attributes, {"is_packed_batching"});
  if (attributes.get<float>("scale", 1) != 1) {
    fail(Fault::kModel, "a scale other than 1 is not supported");
  }
}

void check_groups(const Attributes& attributes) {
  refuse_flags(attributes, {"smooth_softmax"});
  if (attributes.get<int64_t>("local_window_size", -1) == 0) {
    fail(Fault::kModel, "local_window_size is 0, which leaves no key to attend to");
  }
}

constexpr std::array kOperators{
    checked(check_attention,
            defined<attention>(kMicrosoft, "Attention", {2, 7},
                               "do_rotary mask_filter_value num_heads past_present_share_buffer "
                               "qkv_hidden_sizes scale unidirectional",
                               nullptr, 2)),
    defined<multi_head_attention>(kMicrosoft, "MultiHeadAttention", {1, 10},
                                  "mask_filter_value num_heads scale unidirectional", nullptr, 4),
    checked(check_rotation,
            defined<rotary_embedding>(
                kMicrosoft, "RotaryEmbedding", {4, 4},
                "interleaved is_packed_batching num_heads rotary_embedding_dim scale")),
    checked(check_groups,
            defined<group_query_attention>(kMicrosoft, "GroupQueryAttention", {1, 12},
                                           "do_rotary kv_num_heads local_window_size num_heads "
                                           "rotary_interleaved scale smooth_softmax softcap",
                                           nullptr, 3)),
};

}  // namespace

std::span<const Operator> microsoft_attention_operators() { return kOperators; }

}  // namespace sprat::ops
