// Files in the "QDQ" form go through floats for every operator. Those that only move elements, or
// are a function of one tensor, give the same bytes without that.
#include <cmath>

#include "graph/evaluate.h"
#include "ops/fused_quantised.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

constexpr int64_t kBytes = 256;

bool is_only_quantised(const Value* value) {
  const auto quantises = [](const Use& use) { return use.node->is("QuantiseBytes"); };
  return value != nullptr && !value->is_output() &&
         std::all_of(value->uses.begin(), value->uses.end(), quantises);
}

Value* dequantise_later(Match& m) {
  const Node& node = m.root();
  if ((node.op->flow != Flow::kMovesFirst && node.op->flow != Flow::kReshape) ||
      !std::all_of(node.outputs.begin(), node.outputs.end(), is_only_quantised)) {
    return nullptr;
  }
  const Node* source = made_by(node.input(0), "DequantiseBytes");
  if (source == nullptr) return nullptr;
  std::vector<Value*> inputs = node.inputs;
  inputs[0] = source->input(0);
  const Node& moved = m.emit(*node.op, std::move(inputs), node.attributes, node.outputs.size());
  const auto numbers = [&](size_t i) {
    return m.emit("DequantiseBytes", {moved.output(i)}, source->attributes);
  };
  for (size_t i = 1; i < node.outputs.size(); ++i) m.graph().replace(node.output(i), numbers(i));
  return numbers(0);
}

Value* quantise_parts(Match& m) {
  const Node& concat = *m.root().input(0)->producer;
  std::vector<Value*> parts;
  for (const Value* part : concat.inputs) {
    if (made_by(part, "DequantiseBytes") == nullptr) return nullptr;
  }
  for (Value* part : concat.inputs)
    parts.push_back(m.emit("QuantiseBytes", {part}, m.root().attributes));
  return m.emit("Concat", std::move(parts), concat.attributes);
}

// What a formula of one tensor of bytes gives for each of them, by the plain implementations.
class Tabulator {
 public:
  explicit Tabulator(Match& match) : match_(match), allocator_(match.graph().allocator()) {}

  Value* source() const { return source_; }

  // Empty if the value depends on anything else. A constant has one element.
  std::optional<Tensor> numbers(const Value& value) {
    if (!is_float32(value)) return std::nullopt;
    if (value.constant) {
      if (!value.scalar()) return std::nullopt;
      return Tensor::of(value.constant->tensor().to_vector<float>(), {}, allocator_);
    }
    const Node* node = value.producer;
    if (node == nullptr || ++nodes_ > kMostNodes) return std::nullopt;
    match_.absorb(*node);
    if (node->is("DequantiseBytes")) return dequantised(*node);
    if (node->op->flow != Flow::kElementwise || node->op->bind == nullptr || node->op->is_random ||
        node->outputs.size() != 1) {
      return std::nullopt;
    }
    Value table{.dtype = DType::kFloat32, .shape = {kBytes}};
    Value scalar{.dtype = DType::kFloat32};
    Node copy = *node;
    copy.outputs = {&table};
    std::vector<std::optional<Tensor>> operands(node->inputs.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (node->input(i) == nullptr) continue;
      const std::optional<Tensor> operand = numbers(*node->input(i));
      if (!operand) return std::nullopt;
      copy.inputs[i] = operand->count() == 1 ? &scalar : &table;
      operands[i] = operand;
    }
    if (std::count(copy.inputs.begin(), copy.inputs.end(), &table) == 0) return std::nullopt;
    return evaluate(copy, operands, allocator_)[0];
  }

 private:
  static constexpr int kMostNodes = 16;

  std::optional<Tensor> dequantised(const Node& node) {
    const Node* earlier = made_by(node.input(0), "LookUpBytes");
    Value* bytes = (earlier != nullptr ? earlier : &node)->input(0);
    if (source_ != nullptr && source_ != bytes) return std::nullopt;
    source_ = bytes;
    if (earlier != nullptr) match_.absorb(*earlier);
    const ops::Scale x = ops::find_scale(node.attributes, "x").value();
    const Tensor table = earlier != nullptr ? earlier->input(1)->constant->tensor() : Tensor();
    std::vector<float> numbers(kBytes);
    for (int i = 0; i < kBytes; ++i) {
      const int byte = earlier != nullptr ? table.data<uint8_t>()[i] : i;
      const int code = x.dtype == DType::kInt8 && byte > 127 ? byte - 256 : byte;
      numbers[i] = static_cast<float>(code - x.zero_point) * x.scale;
    }
    return Tensor::of(numbers, {kBytes}, allocator_);
  }

  Match& match_;
  const Allocator& allocator_;
  Value* source_ = nullptr;
  int nodes_ = 0;
};

Value* look_up_bytes(Match& m) {
  // One element gains nothing, and may be an operand that has to be a scalar, as Clip's bounds do.
  if (product(m.root().output()->shape) <= 1) return nullptr;
  Tabulator tabulator(m);
  const std::optional<Tensor> results = tabulator.numbers(*m.root().input(0));
  Value* source = tabulator.source();
  if (!results || source == nullptr || !always_equal(source->shape, m.root().output()->shape))
    return nullptr;
  const ops::Scale y = ops::find_scale(m.root().attributes, "y").value();
  const Tensor table(y.dtype, {kBytes}, m.graph().allocator(), "a table of bytes");
  const float least = y.dtype == DType::kInt8 ? -128 : 0;
  bool changes = y.dtype != source->dtype;
  for (int byte = 0; byte < kBytes; ++byte) {
    const float code =
        std::nearbyint(results->data<float>()[byte] / y.scale) + static_cast<float>(y.zero_point);
    table.data<uint8_t>()[byte] = static_cast<int>(std::min(std::max(least, code), least + 255));
    changes |= table.data<uint8_t>()[byte] != byte;
  }
  return changes ? m.emit("LookUpBytes", {source, m.graph().add_constant(table)}) : source;
}

// Only floats have a transpose of their own.
Value* transpose_first(Match& m) {
  const Node& quantise = *m.root().input(0)->producer;
  return m.emit("QuantiseBytes", {m.emit("Transpose", {quantise.input(0)}, m.root().attributes)},
                quantise.attributes);
}

}  // namespace

void stay_in_bytes(Graph& graph) {
  const auto quantises = [](const Node& node) { return node.is("QuantiseBytes"); };
  if (std::none_of(graph.nodes().begin(), graph.nodes().end(), quantises)) return;
  rewrite(graph, any(), dequantise_later);
  rewrite(graph, op("QuantiseBytes", op("Concat", any())), quantise_parts);
  rewrite(graph, op("QuantiseBytes", any()), look_up_bytes);
  const Pattern given = any([](const Value& value) { return value.producer == nullptr; });
  rewrite(graph, op("Transpose", op("QuantiseBytes", given)), transpose_first);
  graph.remove_unused();
}

}  // namespace sprat::passes
