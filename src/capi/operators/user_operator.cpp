#include "capi/operators/user_operator.h"

#include "capi/boundary.h"
#include "ops/table.h"
#include "ops/whole.h"

namespace sprat::capi {
namespace {

// No file can give an attribute this name.
constexpr std::string_view kUserNode = {};

std::vector<DType> read_types(const sprat_dtype* types, size_t count, const char* name) {
  std::vector<DType> result;
  for (const sprat_dtype type : required(types, count, name)) {
    if (type != SPRAT_UNDEFINED && sprat_dtype_size(type) == 0) {
      fail(Fault::kUsage, "{} holds {}, which is no element type", name, type);
    }
    result.push_back(static_cast<DType>(type));
  }
  return result;
}

DType type_of_result(const Node& node, size_t output, std::span<const DType> types) {
  return UserNode::of(node)->op().output_type(output, types.empty() ? DType::kUndefined : types[0]);
}

bool is_namesake(std::string_view name) {
  const OperatorTable& own = builtin_operators();
  return own.find("", name) || own.find(kFusedDomain, name) || own.find("com.microsoft", name);
}

}  // namespace

UserData own(void* data, void (*free)(void*)) {
  return {data, free != nullptr ? free : [](void*) {}};
}

void throw_failure(sprat_status status, bool has_message) {
  const bool is_known = status > SPRAT_OK && status <= SPRAT_INTERNAL_ERROR;
  throw Error(is_known ? static_cast<Fault>(status) : Fault::kModel,
              has_message ? sprat_last_error() : "it failed, and gave no reason");
}

sprat_operand to_operand(DType dtype, const Shape& shape, const void* data) {
  if (dtype == DType::kUndefined) return {};
  return {static_cast<sprat_dtype>(dtype), shape.size(), shape.data(),
          static_cast<size_t>(element_count(shape)), data};
}

UserOperator::UserOperator(const sprat_operator& definition, std::string_view domain_name,
                           UserData user_data)
    : user_data_(std::move(user_data)),
      functions_(definition),
      domain_(domain_name),
      name_(&required(definition.name, "name")),
      attributes_(definition.attributes != nullptr ? definition.attributes : "*"),
      input_types_(read_types(definition.input_types, definition.input_count, "input_types")),
      output_types_(read_types(definition.output_types, definition.output_count, "output_types")),
      running_name_(is_namesake(name_) ? domain_ + "::" + name_ : name_) {
  const auto expect = [&](bool holds, std::string_view need) {
    if (!holds) fail(Fault::kUsage, "operator \"{}\" {}", name_, need);
  };
  const auto gives = [&](DType dtype) {
    return std::find(output_types_.begin(), output_types_.end(), dtype) != output_types_.end();
  };
  expect(!name_.empty(), "needs a name");
  expect(definition.compute != nullptr, "needs a function to compute it");
  expect(output_count() > 0, "needs an output");
  expect(definition.optional_input_count <= input_count(), "has more optional inputs than inputs");
  const size_t least_inputs = input_count() - definition.optional_input_count;
  expect(least_inputs > 0 || !gives(DType::kUndefined),
         "has an output typed as its first input, so it needs one");
  expect(definition.shape_rule == nullptr || !gives(DType::kString),
         "gives strings, so it cannot have a shape rule");

  domain = domain_;
  name = name_;
  inputs = {least_inputs, input_count()};
  outputs = {0, output_count()};
  attributes = attributes_;
  if (definition.shape_rule != nullptr) {
    infer = infer_user_node;
    bind = bind_user_node;
  } else {
    prepare = prepare_user_node;
  }
  result_type = type_of_result;
  is_random = true;
  keeps_halves = true;
  running_ = *this;
  running_.name = running_name_;
  on_read = adopt;
}

void UserOperator::adopt(Node& node) {
  const auto& self = static_cast<const UserOperator&>(*node.op);
  const std::shared_ptr<const Payload> own =
      std::make_shared<const UserNode>(self.shared_from_this(), node);
  node.attributes = {{std::string(kUserNode), own}};
  node.op = &self.running_;
}

void UserOperator::check_input(size_t index, DType dtype) const {
  const DType taken = input_types_[index];
  if (taken == DType::kUndefined || dtype == taken) return;
  fail(Fault::kModel, "input {} is {}, but the operator takes {}", index, name_of(dtype),
       name_of(taken));
}

DType UserOperator::output_type(size_t index, DType first_input) const {
  if (index >= output_count()) {
    fail(Fault::kModel, "there is no output {}; the operator has {}", index, output_count());
  }
  return output_types_[index] != DType::kUndefined ? output_types_[index] : first_input;
}

UserNode::UserNode(std::shared_ptr<const UserOperator> op, const Node& node)
    : op_(std::move(op)), name_(node.origin.front()), state_(own(nullptr, nullptr)) {
  // Tensors are shared with the node. The rest is no larger than it was in the file.
  const Allocator uncounted(SIZE_MAX);
  for (const auto& [key, attribute] : node.attributes.entries()) {
    if (std::holds_alternative<std::shared_ptr<Graph>>(attribute)) {
      fail(Fault::kModel, "attribute \"{}\" is a graph, which the operator cannot take", key);
    }
    const auto& [kept, value] = *values_.emplace(key, ops::to_tensor(attribute, uncounted)).first;
    attributes_.push_back({kept.c_str(), to_operand(value.dtype(), value.shape(), value.data()),
                           std::holds_alternative<Tensor>(attribute) ? 1 : 0});
  }
  view_ = {name_.c_str(), attributes_.size(), attributes_.data()};
  const sprat_operator& functions = op_->functions_;
  if (functions.prepare == nullptr) return;
  void* made = nullptr;
  call_user(functions.prepare, op_->user_data_.get(), &view_, &made);
  state_ = own(made, functions.free_state);
}

std::shared_ptr<const UserNode> UserNode::of(const Node& node) {
  return std::static_pointer_cast<const UserNode>(
      node.attributes.get<std::shared_ptr<const Payload>>(kUserNode));
}

void UserNode::compute(sprat_call& call) const {
  call_user(op_->functions_.compute, state(), &view_, &call);
}

void UserNode::shape_rule(sprat_shapes& shapes) const {
  call_user(op_->functions_.shape_rule, state(), &view_, &shapes);
}

}  // namespace sprat::capi

sprat_status sprat_node_get_attribute(const sprat_node* node, const char* name, sprat_dtype dtype,
                                      sprat_operand* value) {
  using sprat::capi::required;
  return sprat::capi::guarded([&] {
    const std::string_view wanted = &required(name, "name");
    required(node, "node");
    sprat_operand found{};
    for (const sprat_attribute& attribute : std::span(node->attributes, node->attribute_count)) {
      if (attribute.name == wanted) found = attribute.value;
    }
    if (found.dtype != SPRAT_UNDEFINED && found.dtype != dtype) {
      sprat::fail(sprat::Fault::kModel, "attribute \"{}\" is {}, but must be {}", wanted,
                  sprat_dtype_name(found.dtype), sprat_dtype_name(dtype));
    }
    required(value, "value") = found;
  });
}
