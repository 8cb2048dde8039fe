#include "formats/onnx/functions.h"

#include <algorithm>
#include <unordered_map>

#include "core/keyed_hash.h"
#include "formats/onnx/copy_size.h"

namespace sprat::onnx {
namespace {

void check_size(size_t bytes) {
  if (bytes <= kInlinedBytes) return;
  fail(Fault::kLimit, "its functions expand to more than {} MiB of nodes", kInlinedBytes >> 20);
}

// One call of a function.
struct Scope {
  const FunctionProto& function;
  std::string prefix;
  KeyedMap<std::string_view, std::string_view> names = {};
  KeyedMap<std::string_view, const AttributeProto*> attributes = {};
};

class Inliner {
 public:
  explicit Inliner(ModelProto& model) : model_(model) {}

  // `scope` is null outside any function.
  void rewrite(GraphProto& graph, Scope* scope, int depth) {
    check_depth(depth);
    if (scope != nullptr) {
      for (ValueInfoProto& port : graph.inputs) port.spec.name = rename(port.spec.name, *scope);
      for (ValueInfoProto& port : graph.outputs) port.spec.name = rename(port.spec.name, *scope);
      for (TensorProto& tensor : graph.initializers) tensor.name = rename(tensor.name, *scope);
    }
    std::vector<NodeProto> nodes;
    nodes.reserve(graph.nodes.size());
    for (NodeProto& node : graph.nodes) add(std::move(node), scope, depth, nodes);
    graph.nodes = std::move(nodes);
  }

 private:
  void spend(size_t bytes) { check_size(spent_ += bytes); }

  // Null if the node is no call.
  const FunctionProto* function_of(const NodeProto& node) const {
    const auto found = model_.functions.find({node.domain, node.op_type, node.overload});
    return found != model_.functions.end() ? &found->second : nullptr;
  }

  // What any call spends, whatever names and attributes it brings. It refuses most excesses before
  // they are built.
  size_t least_size(const FunctionProto& function, int depth) {
    check_depth(depth);
    if (const auto known = least_sizes_.find(&function); known != least_sizes_.end()) {
      return known->second;
    }
    size_t size = 0;
    for (const NodeProto& node : function.nodes) {
      const FunctionProto* called = function_of(node);
      size += copy_size(node, depth) + (called != nullptr ? least_size(*called, depth + 1) : 0);
      check_size(size);
    }
    return least_sizes_[&function] = size;
  }

  std::string_view prefixed(std::string_view name, const Scope& scope) {
    spend(sizeof(std::string) + scope.prefix.size() + name.size());
    return model_.new_names.emplace_back(scope.prefix).append(name);
  }

  std::string_view rename(std::string_view name, Scope& scope) {
    if (name.empty()) return {};
    const auto found = scope.names.find(name);
    if (found != scope.names.end()) {
      spend(found->second.size());
      return found->second;
    }
    const std::string_view inner = prefixed(name, scope);
    // The key must not be a view of `name`, which the caller may overwrite.
    return scope.names[inner.substr(scope.prefix.size())] = inner;
  }

  int64_t opset_of(std::string_view domain, const Scope* scope) const {
    if (scope != nullptr && scope->function.opsets.contains(domain)) {
      return scope->function.opsets.at(domain);
    }
    return model_.opsets.contains(domain) ? model_.opsets.at(domain) : 0;
  }

  // An attribute that refers to one which the call leaves out is left out too.
  void resolve_attributes(NodeProto& node, Scope* scope, int depth) {
    std::vector<AttributeProto> resolved;
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.reference.empty()) {
        for (GraphProto& graph : attribute.graphs) rewrite(graph, scope, depth + 1);
        resolved.push_back(std::move(attribute));
      } else if (scope == nullptr) {
        fail(Fault::kModel, "node \"{}\" refers to attribute \"{}\", but is in no function",
             node.origin(), attribute.reference);
      } else if (const auto given = scope->attributes.find(attribute.reference);
                 given != scope->attributes.end()) {
        spend(copy_size(*given->second, depth));
        resolved.emplace_back(*given->second).name = attribute.name;
      }
    }
    node.attributes = std::move(resolved);
  }

  void add(NodeProto node, Scope* scope, int depth, std::vector<NodeProto>& nodes) {
    node.opset = opset_of(node.domain, scope);
    if (scope != nullptr) {
      if (!node.name.empty()) node.name = prefixed(node.name, *scope);
      for (std::string_view& name : node.inputs) name = rename(name, *scope);
      for (std::string_view& name : node.outputs) name = rename(name, *scope);
    }
    resolve_attributes(node, scope, depth);
    const FunctionProto* function = function_of(node);
    if (function != nullptr) return expand(node, *function, depth + 1, nodes);
    nodes.push_back(std::move(node));
  }

  void expand(const NodeProto& call, const FunctionProto& function, int depth,
              std::vector<NodeProto>& nodes) {
    check_depth(depth);
    check_size(spent_ + least_size(function, depth));
    if (call.inputs.size() > function.inputs.size() ||
        call.outputs.size() > function.outputs.size()) {
      fail(Fault::kModel, "node \"{}\" has more inputs or outputs than function \"{}\"",
           call.origin(), call.op_type);
    }
    Scope scope{function, fmt::format("{}#{}/", call.op_type, ++calls_)};
    spend(scope.prefix.size() + copy_size(function.inputs) +
          copy_size(std::span(function.outputs).first(call.outputs.size())));
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      scope.names[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const auto [named, is_new] = scope.names.try_emplace(function.outputs[i], call.outputs[i]);
      if (is_new) continue;
      // The function returns one of its inputs, or one value twice.
      nodes.push_back({.op_type = "Identity",
                       .opset = std::numeric_limits<int32_t>::max(),
                       .inputs = {named->second},
                       .outputs = {call.outputs[i]}});
      spend(copy_size(nodes.back(), depth));
    }

    for (const AttributeProto& attribute : function.defaults) spend(copy_size(attribute, depth));
    std::vector<AttributeProto> defaults = function.defaults;
    for (AttributeProto& attribute : defaults) {
      for (GraphProto& graph : attribute.graphs) rewrite(graph, &scope, depth + 1);
      scope.attributes[attribute.name] = &attribute;
    }
    for (const AttributeProto& given : call.attributes) scope.attributes[given.name] = &given;

    for (const NodeProto& node : function.nodes) {
      spend(copy_size(node, depth));
      add(node, &scope, depth, nodes);
    }
  }

  ModelProto& model_;
  size_t calls_ = 0;
  size_t spent_ = 0;
  std::unordered_map<const FunctionProto*, size_t> least_sizes_;
};

}  // namespace

void inline_functions(ModelProto& model) { Inliner(model).rewrite(*model.graph, nullptr, 0); }

}  // namespace sprat::onnx
