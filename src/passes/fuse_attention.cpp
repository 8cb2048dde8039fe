// Makes one step of softmax(scale * q k' + mask) v. Its operands are read where they lie, so the
// reshapes and transposes round it go too, however the exporter arranged them.
#include <cmath>
#include <numeric>

#include "passes/builders.h"
#include "passes/passes.h"
#include "passes/placed.h"

namespace sprat::passes {
namespace {

constexpr size_t kRank = 4;

// Strips constant factors from `value` and gathers them in `scale`.
Value* without_scale(Match& match, Value* value, double& scale) {
  while (value->producer != nullptr && value->use_count() == 1) {
    const Node& node = *value->producer;
    const bool divides = node.is("Div");
    if (!divides && !node.is("Mul")) break;
    const size_t side = !divides && node.input(0)->scalar() ? 0 : 1;
    const std::optional<double> factor = node.input(side)->scalar();
    if (!factor || node.input(1 - side)->rank() != value->rank()) break;
    scale = divides ? scale / *factor : scale * *factor;
    match.absorb(node);
    value = node.input(1 - side);
  }
  return value;
}

// `value` where it lies if its rows are contiguous there, and otherwise as it is.
Placed with_dense_rows(Value* value) {
  Placed placed = locate(value);
  return placed.selection.strides.back().is_always(1) ? placed : dense(value);
}

// The offset and strides with which `value` is broadcast to `shape`, which has kRank axes.
Dims layout(const Value& value, const Placed& placed, const Dims& shape) {
  Dims result(1 + kRank, 0);
  result[0] = placed.selection.offset;
  const size_t missing = kRank - value.rank();
  for (size_t axis = 0; axis < value.rank(); ++axis) {
    if (value.shape[axis] == shape[missing + axis]) {
      result[1 + missing + axis] = placed.selection.strides[axis];
    }
  }
  return result;
}

Value* emit_attention(Match& m, Value* scores, Value* mask, Value* v, Attributes attributes) {
  double scale = 1;
  const Value* unscaled = without_scale(m, scores, scale);
  const Node* product = made_by(unscaled, "MatMul");
  if (product == nullptr || unscaled->use_count() != 1) return nullptr;
  m.absorb(*product);
  Value* q = without_scale(m, product->input(0), scale);
  Value* k = without_scale(m, product->input(1), scale);

  const Dims& result = m.root().output()->shape;
  const auto is_matrices = [](const Value* x) { return x->rank() >= 2 && x->rank() <= kRank; };
  if (result.size() > kRank || !is_matrices(q) || !is_matrices(k) || !is_matrices(v) ||
      (mask != nullptr && (mask->rank() == 0 || mask->rank() > kRank)) ||
      !std::isnormal(static_cast<float>(scale))) {
    return nullptr;
  }
  Dims shape = result;
  shape.insert(shape.begin(), kRank - shape.size(), 1);
  const Dim keys = k->shape.back();
  const Dim depth = q->shape.back();
  // A mask or values that broadcast along the keys, or a mask that adds queries, is no attention.
  if (keys < 1 || depth < 1 || q->shape.rbegin()[1] != shape[2] || v->shape.rbegin()[1] != keys ||
      (mask != nullptr && mask->shape.back() != keys)) {
    return nullptr;
  }

  Ints swap(k->rank());
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap.back(), swap.rbegin()[1]);
  k = transpose(m, k, swap);

  attributes.set("shape", Dims{shape[0], shape[2], shape[1], shape[3]});
  attributes.set("keys_and_depth", Dims{keys, depth});
  attributes.set("scale", static_cast<float>(scale));
  std::vector<Value*> inputs;
  const auto add = [&](std::string_view name, Value* value, const Dim& rows, const Dim& columns) {
    const Placed placed = with_dense_rows(value);
    inputs.push_back(placed.base);
    attributes.set(name, layout(*value, placed, {shape[0], shape[1], rows, columns}));
  };
  add("q", q, shape[2], depth);
  add("k", k, keys, depth);
  add("v", v, keys, shape[3]);
  if (mask != nullptr) add("mask", mask, shape[2], keys);
  Value* heads_last = m.emit("FusedAttention", std::move(inputs), std::move(attributes));
  return view(m, transpose(m, heads_last, {0, 2, 1, 3}), result);
}

bool is_product(const Value* scores) {
  return made_by(scores, "MatMul") != nullptr || made_by(scores, "Mul") != nullptr ||
         made_by(scores, "Div") != nullptr;
}

// The fill where `where` would put it, and zero elsewhere, no larger than its condition has to be.
Value* fills_as_terms(Match& m, const Node& where, const Value* scores) {
  std::vector<Value*> inputs = where.inputs;
  if (const Node* expand = made_by(inputs[0], "Expand")) inputs[0] = expand->input(0);
  inputs[inputs[1] == scores ? 1 : 2] = float_constant(m.graph(), {0}, {});
  return m.emit("Where", std::move(inputs));
}

}  // namespace

void fuse_attention(Graph& graph, Target target) {
  const Pattern scores = any(is_float32);
  const Pattern mask = any();
  const Pattern bias = any();
  const Pattern v = any();
  // Older exports write a fill over the scores. Only the CPU's kernel can.
  const Pattern fill = any([target](const Value& value) {
    return target == Target::kCpu && value.scalar().value_or(0) < 0;
  });
  const Pattern picks = any();
  const Pattern filled = either(op("Where", picks, fill, scores), op("Where", picks, scores, fill));
  const Pattern added = either(scores + mask, scores + bias + mask);
  const Pattern weights = op("Softmax", either(either(added, filled), scores));
  // PyTorch exports this guard against rows whose keys are all masked.
  const Pattern guarded = op("Where", op("IsNaN", weights), 0.0, weights);
  rewrite(graph, op("MatMul", either(weights, guarded), v), [&](Match& m) -> Value* {
    const auto axis = static_cast<size_t>(m.node(weights).attributes.get<int64_t>("axis"));
    if (axis + 1 != m[weights]->rank()) return nullptr;
    if (!is_product(m[scores])) return nullptr;
    Value* terms = m[bias] != nullptr ? m.emit("Add", {m[bias], m[mask]}) : m[mask];
    Attributes attributes{{"zeroes_nan_rows", int64_t{m[guarded] != nullptr ? 1 : 0}}};
    if (m[filled] != nullptr) {
      if (m[filled]->shape != m[scores]->shape) return nullptr;
      terms = fills_as_terms(m, m.node(filled), m[scores]);
      attributes.set("mask_replaces", int64_t{1});
    }
    return emit_attention(m, m[scores], terms, m[v], std::move(attributes));
  });
}

}  // namespace sprat::passes
