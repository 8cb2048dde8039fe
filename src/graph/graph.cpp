#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/limits.h"
#include "graph/evaluate.h"

namespace sprat {
namespace {

bool is_unused(const Node& node) {
  return std::all_of(node.outputs.begin(), node.outputs.end(), [](const Value* output) {
    return output == nullptr || output->use_count() == 0;
  });
}

}  // namespace

void Value::set_type(DType new_dtype, Dims new_shape) {
  limits::check_rank(new_shape.size());
  dtype = new_dtype;
  shape = std::move(new_shape);
}

Dims Value::known_integers() const {
  if (FloatTypes::contains(dtype)) {
    fail(Fault::kModel, "tensor \"{}\" is {}, but must hold integers", name, name_of(dtype));
  }
  const int64_t count = element_count(DimValues()(shape));
  // A Split has a size for each of its outputs.
  const auto has_as_many_outputs = [&](const Use& use) {
    return std::ssize(use.node->outputs) >= count;
  };
  if (count > limits::kListedSizes && std::ranges::none_of(uses, has_as_many_outputs)) {
    limits::refuse_listed_sizes(name, count, limits::kListedSizes);
  }
  if (sizes) return *sizes;
  if (constant) return to_dims(constant->tensor().to_vector<int64_t>());
  throw ElementsNeeded{this};
}

std::vector<double> Value::known_numbers() const {
  if (constant) return constant->tensor().to_vector<double>();
  if (!sizes) throw ElementsNeeded{this};
  const Shape numbers = pin(*sizes);
  return {numbers.begin(), numbers.end()};
}

std::optional<double> Value::scalar() const {
  if (!constant || !ComputeTypes::contains(dtype) || element_count(constant->shape()) != 1) {
    return std::nullopt;
  }
  return constant->tensor().to_vector<double>().front();
}

bool Node::is(std::string_view name) const {
  return op->name == name && (op->domain.empty() || op->domain == kFusedDomain);
}

void blame(const Node& node, const Error& error) {
  if (error.fault() == Fault::kCancelled) throw error;
  throw BlamedError(error.fault(),
                    fmt::format("node{} \"{}\" ({}): {}", node.origin.size() > 1 ? "s" : "",
                                fmt::format("{}", fmt::join(node.origin, "\", \"")), node.op->name,
                                error.what()));
}

Value* Graph::add_input(Spec spec) {
  Value* value = add_value(spec.name);
  inputs_.push_back({std::move(spec), value});
  return value;
}

void Graph::add_output(Spec spec, Value* value) {
  value->output_places.push_back(outputs_.size());
  outputs_.push_back({std::move(spec), value});
}

void Graph::set_outputs(std::vector<Port> outputs) {
  for (const Port& port : std::exchange(outputs_, {})) port.value->output_places.clear();
  for (Port& port : outputs) add_output(std::move(port.spec), port.value);
}

Value* Graph::add_value(std::string name) {
  Value& value = values_.emplace_back();
  value.name = std::move(name);
  return &value;
}

Value* Graph::add_constant(Tensor tensor, std::string name) {
  return add_constant(std::make_shared<const Constant>(std::move(tensor)), std::move(name));
}

Value* Graph::add_constant(std::shared_ptr<const Constant> constant, std::string name) {
  Value* value = add_value(std::move(name));
  value->set_type(constant->dtype(), to_dims(constant->shape()));
  value->constant = std::move(constant);
  return value;
}

Value* Graph::add_sizes(DType dtype, Dims shape, Dims sizes) {
  Value* value = add_value();
  value->set_type(dtype, std::move(shape));
  value->sizes = std::move(sizes);
  const auto constant = [](const Dim& dim) { return dim.is_constant(); };
  return std::all_of(value->sizes->begin(), value->sizes->end(), constant)
             ? add_constant(tensor_of_sizes(*value, DimValues(), allocator_))
             : value;
}

Node& Graph::add_node(const Operator& op, std::vector<Value*> inputs, std::vector<Value*> outputs,
                      Attributes attributes, std::vector<std::string> origin, Node* before) {
  const auto place = nodes_.emplace(before != nullptr ? before->place_ : nodes_.end());
  Node& node = *place;
  node.place_ = place;
  node.op = &op;
  node.inputs = std::move(inputs);
  node.outputs = std::move(outputs);
  node.attributes = std::move(attributes);
  node.origin = std::move(origin);
  node.use_places_.resize(node.inputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != nullptr) add_use(node, i);
  }
  for (Value* output : node.outputs) {
    if (output != nullptr) output->producer = &node;
  }
  return node;
}

void Graph::add_use(Node& node, size_t input) {
  std::vector<Use>& uses = node.inputs[input]->uses;
  node.use_places_[input] = uses.size();
  uses.push_back({&node, input});
}

void Graph::drop_use(const Node& node, size_t input) {
  std::vector<Use>& uses = node.inputs[input]->uses;
  const size_t place = node.use_places_[input];
  const Use moved = uses[place] = uses.back();
  moved.node->use_places_[moved.input] = place;
  uses.pop_back();
}

void Graph::set_input(Node& node, size_t index, Value* value) {
  node.inputs.resize(std::max(node.inputs.size(), index + 1));
  node.use_places_.resize(node.inputs.size());
  if (node.inputs[index] != nullptr) drop_use(node, index);
  node.inputs[index] = value;
  add_use(node, index);
}

void Graph::set_output(size_t index, Value* value) {
  std::erase(std::exchange(outputs_[index].value, value)->output_places, index);
  value->output_places.push_back(index);
}

void Graph::replace(Value* from, Value* to) {
  if (to->name.empty()) {
    to->name = from->name;
    to->file_axes = from->file_axes;
  }
  for (const Use& use : std::exchange(from->uses, {})) {
    use.node->inputs[use.input] = to;
    add_use(*use.node, use.input);
  }
  for (const size_t place : std::exchange(from->output_places, {})) {
    outputs_[place].value = to;
    to->output_places.push_back(place);
  }
}

void Graph::remove_if_unused(Node& node) {
  if (!is_unused(node)) return;
  for (std::vector<Node*> dead{&node}; !dead.empty();) {
    Node& next = *dead.back();
    dead.pop_back();
    for (size_t i = 0; i < next.inputs.size(); ++i) {
      Value* input = next.inputs[i];
      if (input == nullptr) continue;
      drop_use(next, i);
      if (input->use_count() > 0) continue;
      input->constant.reset();
      if (input->producer != nullptr && is_unused(*input->producer)) {
        dead.push_back(input->producer);
      }
    }
    for (Value* output : next.outputs) {
      if (output != nullptr) output->producer = nullptr;
    }
    nodes_.erase(next.place_);
  }
}

void Graph::remove_unused() {
  // Removing a node only ever removes earlier ones with it.
  for (auto next = nodes_.begin(); next != nodes_.end();) remove_if_unused(*next++);
  for (Value& value : values_) {
    if (value.use_count() == 0) value.constant.reset();
  }
}

}  // namespace sprat
