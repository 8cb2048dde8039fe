#include "formats/onnx/graph_reader.h"

#include <algorithm>
#include <array>

#include "core/keyed_hash.h"
#include "formats/onnx/opsets.h"
#include "formats/onnx/order.h"
#include "formats/onnx/plain_attributes.h"
#include "ops/random.h"
#include "ops/whole.h"

namespace sprat::onnx {
namespace {

// Drops absent operands from the end, and checks that the rest are what the operator takes.
void check_arity(std::vector<Value*>& operands, const Arity& arity, std::string_view role) {
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  const size_t count = operands.size();
  if (count < arity.least || count > arity.most) {
    fail(Fault::kModel, "it has {} {}{}, but the operator takes {} {}", count, role,
         count == 1 ? "" : "s", count < arity.least ? "at least" : "at most",
         std::clamp(count, arity.least, arity.most));
  }
  for (size_t i = 0; i < (arity.most == Arity::kAny ? count : arity.least); ++i) {
    if (operands[i] == nullptr) fail(Fault::kModel, "{} {} is required, but is left out", role, i);
  }
}

// What a graph captures becomes further inputs of its node, which no other operator expects.
void check_graphs(const NodeProto& node) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"body", "then_branch", "else_branch", "score_mod", "prob_mod"});
  for (const AttributeProto& attribute : node.attributes) {
    const bool may_be_graph =
        attribute.type == AttributeProto::Type::kGraph &&
        std::find(kNames.begin(), kNames.end(), attribute.name) != kNames.end();
    if (may_be_graph || attribute.graphs.empty()) continue;
    fail(Fault::kModel, "attribute \"{}\" is a graph, which the operator cannot take",
         attribute.name);
  }
}

// Values of the graph round this one.
using Captures = std::vector<Value*>;

class GraphReader {
 public:
  GraphReader(const OperatorTable& operators, TensorReader& tensors)
      : tensors_(tensors), graph_(operators, tensors.allocator()) {}

  Graph read(const GraphProto& proto, const Captures& captures) && {
    if (proto.outputs.empty()) fail(Fault::kModel, "the graph has no outputs");
    const std::vector<const NodeProto*> nodes = running_order(proto);
    for (const ValueInfoProto& input : proto.inputs) {
      define(input.spec.name, graph_.add_input(input.spec));
    }
    for (const Value* outer : captures) {
      captured_[outer->name] = outer->constant ? graph_.add_constant(outer->constant, outer->name)
                                               : graph_.add_input({.name = outer->name});
    }
    for (const TensorProto& tensor : proto.initializers) {
      try {
        add_constant(tensor.name, tensors_.read(tensor));
      } catch (const Error& error) {
        fail(error.fault(), "weight \"{}\": {}", tensor.name, error.what());
      }
    }
    for (const NodeProto* node : nodes) {
      try {
        add_node(*node);
      } catch (const Error& error) {
        fail(error.fault(), "node \"{}\" ({}): {}", node->origin(), node->op_type, error.what());
      }
    }
    for (const ValueInfoProto& output : proto.outputs) {
      graph_.add_output(output.spec, find(output.spec.name));
    }
    return std::move(graph_);
  }

 private:
  Value* define(std::string_view name, Value* value) {
    if (name.empty()) fail(Fault::kModel, "a tensor has no name");
    if (!values_.try_emplace(name, value).second) {
      fail(Fault::kModel, "tensor \"{}\" is defined twice", name);
    }
    return value;
  }

  Value* find(std::string_view name) const {
    // A graph's own names hide those from outside.
    for (const auto* scope : {&values_, &captured_}) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    fail(Fault::kModel, "tensor \"{}\" is not defined", name);
  }

  void add_constant(std::string_view name, Tensor tensor) {
    define(name, graph_.add_constant(std::move(tensor), std::string(name)));
  }

  Attribute read_attribute(const AttributeProto& proto, const Captures& captures) {
    if (std::optional<Attribute> plain = plain_attribute(proto)) return std::move(*plain);
    using Type = AttributeProto::Type;
    switch (proto.type) {
      case Type::kSparseTensor:
      case Type::kTensor:
        if (!proto.tensors.empty()) return tensors_.read(proto.tensors.back());
        break;
      case Type::kGraph:
        if (proto.graphs.empty()) break;
        return std::make_shared<Graph>(
            GraphReader(graph_.operators(), tensors_).read(proto.graphs.back(), captures));
      default: break;
    }
    fail(Fault::kModel, "attribute \"{}\" has the wrong type", proto.name);
  }

  Attributes read_attributes(const NodeProto& node, const Captures& captures) {
    Attributes attributes;
    for (const AttributeProto& attribute : node.attributes) {
      if (attributes.has(attribute.name)) {
        fail(Fault::kModel, "attribute \"{}\" is given twice", attribute.name);
      }
      attributes.set(attribute.name, read_attribute(attribute, captures));
    }
    return attributes;
  }

  void add_constant_node(const NodeProto& node) {
    if (!node.inputs.empty() || node.outputs.size() != 1 || node.attributes.size() != 1) {
      fail(Fault::kModel, "it must have no inputs, one output and one attribute");
    }
    add_constant(node.outputs[0],
                 ops::to_tensor(read_attribute(node.attributes[0], {}), graph_.allocator()));
  }

  void add_node(const NodeProto& node) {
    check_graphs(node);
    if (node.is("Constant")) return add_constant_node(node);
    Captures captures;
    for (const std::string_view name : node.captures) captures.push_back(find(name));
    Draft draft{.op = find_operator(node, graph_.operators()),
                .attributes = read_attributes(node, captures),
                .origin = std::string(node.origin())};
    for (const std::string_view name : node.inputs) {
      draft.inputs.push_back(name.empty() ? nullptr : find(name));
    }
    for (const std::string_view name : node.outputs) {
      // Where there can be any number, as in a Split, an unnamed output still takes its share.
      const bool is_absent = name.empty() && draft.op->outputs.most != Arity::kAny;
      Value* value = is_absent ? nullptr : graph_.add_value(std::string(name));
      draft.outputs.push_back(name.empty() ? value : define(name, value));
    }
    upgrade(node, node.opset, draft, graph_);
    if (draft.op->is_random && node.domain.empty()) ops::start_stream(draft.attributes);
    check_arity(draft.inputs, draft.op->inputs, "input");
    check_arity(draft.outputs, draft.op->outputs, "output");
    std::erase_if(captures, [](const Value* value) { return value->constant != nullptr; });
    if (!captures.empty()) draft.attributes.set("captures", std::ssize(captures));
    draft.inputs.insert(draft.inputs.end(), captures.begin(), captures.end());
    Node& added = graph_.add_node(*draft.op, std::move(draft.inputs), std::move(draft.outputs),
                                  std::move(draft.attributes), {std::move(draft.origin)});
    if (added.op->on_read != nullptr) added.op->on_read(added);
  }

  TensorReader& tensors_;
  Graph graph_;
  KeyedMap<std::string_view, Value*> values_;
  KeyedMap<std::string_view, Value*> captured_;
};

}  // namespace

Graph read_graph(const GraphProto& proto, const OperatorTable& operators, TensorReader& tensors) {
  return GraphReader(operators, tensors).read(proto, {});
}

}  // namespace sprat::onnx
