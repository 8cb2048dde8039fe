// A classifier reads one token of its last layer, and a decoder its last one. Nodes that treat each
// token alone then need compute only that one.
#include <algorithm>
#include <unordered_map>

#include "graph/evaluate.h"
#include "ops/fused.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// One index of one axis.
struct Row {
  size_t axis;
  Dim index;
};

// Whether the node's result, within the row, needs its inputs only within that row.
bool keeps_rows_apart(const Node& node, size_t axis) {
  if (node.outputs.size() != 1 || node.output()->dtype != DType::kFloat32 || node.op->is_random)
    return false;
  const Dims& shape = node.output()->shape;
  if (node.is("Linear")) return axis + 1 < shape.size();
  if (node.is("LayerNormalization"))
    return static_cast<int64_t>(axis) < node.attributes.get<int64_t>("axis");
  if (node.is("FusedAttention") || node.is("BoundedAttention")) return axis == 1;
  if (node.is("View")) {
    const Dims& from = node.input(0)->shape;
    return axis < from.size() && always_equal({from.begin(), from.begin() + axis + 1},
                                              {shape.begin(), shape.begin() + axis + 1});
  }
  return node.op->flow == Flow::kElementwise;
}

// Where the row of such a node's result lies in one of its inputs; empty if that is needed whole.
std::optional<Row> row_of_input(const Node& node, size_t input, const Row& row) {
  const Value* value = node.input(input);
  const bool is_weight = node.is("Linear") && input != 0 && input != ops::kResidualInput;
  if (value == nullptr || is_weight || node.is("FusedAttention")) return std::nullopt;
  if (node.is("View")) return row;
  const Dims& shape = node.output()->shape;
  if (node.is("BoundedAttention")) {
    const bool has_each_query = input != 1 && input != 2 && value->shape[2] == shape[1];
    return has_each_query ? std::optional(Row{2, row.index}) : std::nullopt;
  }
  const size_t missing = shape.size() - value->rank();
  if (row.axis < missing || value->shape[row.axis - missing] != shape[row.axis])
    return std::nullopt;
  return Row{row.axis - missing, row.index};
}

class RowDropper {
 public:
  explicit RowDropper(Graph& graph) : graph_(graph) {}

  void run() {
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node)
      find_rows(*node);
    // Shapes change from here on, so every decision has been made.
    for (auto next = graph_.nodes().begin(); next != graph_.nodes().end();) {
      Node& node = *next++;
      if (const auto found = narrowed_.find(&node); found != narrowed_.end()) {
        narrow(node, found->second);
      } else if (node.is("Gather") && narrowed_.contains(node.input(0)->producer)) {
        Match match(graph_, node);
        graph_.replace(node.output(), view(match, node.input(0), node.output()->shape));
        graph_.remove_if_unused(node);
      }
    }
  }

 private:
  struct Wish {
    Row row;
    size_t uses = 0;  // Those that want just this row.
  };

  struct Narrowing {
    Row row;
    std::vector<std::optional<Row>> inputs = {};
  };

  void wish(const Value* value, const Row& row) {
    Wish& first = wishes_.try_emplace(value, Wish{row}).first->second;
    if (first.row.axis == row.axis && first.row.index.is_always(row.index)) ++first.uses;
  }

  void find_rows(const Node& node) {
    if (node.is("Gather") && node.input(0)->producer != nullptr) {
      const auto axis = static_cast<size_t>(node.attributes.get<int64_t>("axis"));
      const bool could_gain = keeps_rows_apart(*node.input(0)->producer, axis);
      if (const std::optional<Dim> index = could_gain ? single_index(node) : std::nullopt) {
        wish(node.input(0), {axis, *index});
      }
    }
    const auto found = wishes_.find(node.output());
    if (found == wishes_.end() || found->second.uses != node.output()->use_count() ||
        !keeps_rows_apart(node, found->second.row.axis)) {
      return;
    }
    Narrowing& narrowing = narrowed_.emplace(&node, Narrowing{found->second.row}).first->second;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Row> row = row_of_input(node, i, narrowing.row);
      narrowing.inputs.push_back(row);
      if (row) wish(node.input(i), *row);
    }
  }

  Value* slice(Node& before, Value* value, const Row& row) {
    const auto list = [&](const Dim& size) { return graph_.add_sizes(DType::kInt64, {1}, {size}); };
    Value* part = Match(graph_, before)
                      .emit("Slice", {value, list(row.index), list(row.index + 1),
                                      list(static_cast<int64_t>(row.axis))});
    part->shape[row.axis].pin();
    return part;
  }

  void narrow(Node& node, const Narrowing& narrowing) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!narrowing.inputs[i] || narrowed_.contains(node.input(i)->producer)) continue;
      graph_.set_input(node, i, slice(node, node.input(i), *narrowing.inputs[i]));
    }
    for (const char* operand : {"q", "mask"}) {
      if (!node.is("FusedAttention") || !node.attributes.has(operand)) continue;
      Dims layout = node.attributes.get<Dims>(operand);  // The offset, then the strides.
      layout[0] = layout[0] + narrowing.row.index * layout[3];
      node.attributes.set(operand, std::move(layout));
    }
    if (node.op->domain == kFusedDomain) {
      Dims shape = node.output()->shape;
      shape[narrowing.row.axis] = 1;
      node.attributes.set("shape", std::move(shape));
    }
    infer(node);
    node.output()->name.clear();
    node.output()->file_axes.clear();
  }

  Graph& graph_;
  std::unordered_map<const Value*, Wish> wishes_;
  std::unordered_map<const Node*, Narrowing> narrowed_;
};

}  // namespace

void drop_unread_rows(Graph& graph) { RowDropper(graph).run(); }

}  // namespace sprat::passes
