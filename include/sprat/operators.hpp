// A program's own operators in C++20: closures and exceptions over operators.h.
#pragma once

#include "sprat/sprat.hpp"

namespace sprat {
inline namespace api {

// An input or an attribute.
class Operand {
 public:
  explicit Operand(const sprat_operand& operand) : operand_(operand) {}

  bool is_present() const { return operand_.dtype != SPRAT_UNDEFINED; }
  sprat_dtype dtype() const { return operand_.dtype; }
  std::span<const int64_t> shape() const { return {operand_.shape, operand_.rank}; }
  size_t size() const { return operand_.count; }
  const void* data() const { return operand_.data; }

  // Throws unless the elements are of type T.
  template <class T>
  std::span<const T> elements() const {
    detail::expect_dtype(dtype(), dtype_of<T>());
    return {static_cast<const T*>(data()), size()};
  }

 private:
  sprat_operand operand_;
};

// One use of an operator in a model. T is int64_t, float or std::string.
class OperatorNode {
 public:
  explicit OperatorNode(const sprat_node* node) : node_(node) {}

  const char* name() const { return node_->name; }
  std::span<const sprat_attribute> attributes() const {
    return {node_->attributes, node_->attribute_count};
  }

  // Empty if the node has no such attribute.
  template <class T>
  std::vector<T> list(const char* attribute) const {
    using Element = std::conditional_t<std::is_same_v<T, std::string>, sprat_string, T>;
    sprat_operand value{};
    detail::check(sprat_node_get_attribute(node_, attribute, dtype_of<Element>(), &value));
    std::vector<T> items;
    for (const Element& item : std::span(static_cast<const Element*>(value.data), value.count)) {
      if constexpr (std::is_same_v<T, std::string>) {
        items.emplace_back(item.data, item.size);
      } else {
        items.push_back(item);
      }
    }
    return items;
  }

  // Throws if the attribute is missing and there is no `otherwise`.
  template <class T>
  T get(const char* attribute, std::optional<T> otherwise = std::nullopt) const {
    std::vector<T> items = list<T>(attribute);
    if (items.empty() && otherwise) return *std::move(otherwise);
    if (items.size() == 1) return std::move(items.front());
    throw Error(SPRAT_MODEL_ERROR,
                std::string("attribute \"") + attribute + "\" must be given, with one value");
  }

 private:
  const sprat_node* node_;
};

// One run of one node.
class OperatorCall {
 public:
  OperatorCall(const sprat_node* node, sprat_call* call) : node_(node), call_(call) {}

  OperatorNode node() const { return OperatorNode(node_); }

  Operand input(size_t index) const {
    sprat_operand operand{};
    detail::check(sprat_call_get_input(call_, index, &operand));
    return Operand(operand);
  }

  Value keep_input(size_t index) const {
    return Value(detail::make<sprat_value>(sprat_call_keep_input, call_, index).release());
  }

  // The elements to write. Throws unless the output is of type T.
  template <class T>
  std::span<T> make_output(size_t index, std::span<const int64_t> shape) const {
    void* data = nullptr;
    detail::check(
        sprat_call_make_output(call_, index, dtype_of<T>(), shape.size(), shape.data(), &data));
    return {static_cast<T*>(data), detail::element_count(shape)};
  }

  void copy_output(size_t index, const Value& tensor) const {
    detail::check(sprat_call_copy_output(call_, index, tensor));
  }

  sprat_call* get() const { return call_; }

 private:
  const sprat_node* node_;
  sprat_call* call_;
};

// What a shape rule works on.
class OperatorShapes {
 public:
  OperatorShapes(const sprat_node* node, sprat_shapes* shapes) : node_(node), shapes_(shapes) {}

  OperatorNode node() const { return OperatorNode(node_); }

  void copy(size_t output, size_t input) const {
    detail::check(sprat_shapes_copy(shapes_, output, input));
  }

  std::span<const int64_t> input(size_t index) const {
    sprat_operand operand{};
    detail::check(sprat_shapes_get_input(shapes_, index, &operand));
    return {operand.shape, operand.rank};
  }

  void set_output(size_t index, std::span<const int64_t> shape) const {
    detail::check(sprat_shapes_set_output(shapes_, index, shape.size(), shape.data()));
  }

 private:
  const sprat_node* node_;
  sprat_shapes* shapes_;
};

// As sprat_operator. A function that throws an Error fails with its status, and one that throws
// anything else with a model error.
struct OperatorDefinition {
  using Compute = std::function<void(const OperatorCall&)>;

  std::string domain = "ai.onnx.contrib";
  std::string name;
  std::vector<sprat_dtype> inputs = {SPRAT_FLOAT32};
  size_t optional_inputs = 0;
  std::vector<sprat_dtype> outputs = {SPRAT_FLOAT32};
  std::optional<std::string> attributes = {};
  std::function<void(const OperatorShapes&)> shape_rule = {};

  // Give one of these two: the function for all nodes, or what makes one for each node at load.
  Compute compute = {};
  std::function<Compute(const OperatorNode&)> prepare = {};
};

namespace detail {

template <class Body>
sprat_status caught(const Body& body) noexcept {
  try {
    body();
    return SPRAT_OK;
  } catch (const Error& error) {
    return sprat_fail(error.status(), error.what());
  } catch (const std::exception& error) {
    return sprat_fail(SPRAT_MODEL_ERROR, error.what());
  } catch (...) {
    return sprat_fail(SPRAT_MODEL_ERROR, "an exception of an unknown type was thrown");
  }
}

struct NodeState {
  const OperatorDefinition& definition;
  OperatorDefinition::Compute prepared;

  static sprat_status make(void* user_data, const sprat_node* node, void** state) {
    const auto& shared = *static_cast<const OperatorDefinition*>(user_data);
    return caught([&] {
      *state = new NodeState{shared, shared.prepare ? shared.prepare(OperatorNode(node)) : nullptr};
    });
  }

  static sprat_status compute(void* state, const sprat_node* node, sprat_call* call) {
    const auto& self = *static_cast<const NodeState*>(state);
    return caught([&] { (self.prepared ? self.prepared : self.definition.compute)({node, call}); });
  }

  static sprat_status shape_rule(void* state, const sprat_node* node, sprat_shapes* shapes) {
    return caught([&] { static_cast<NodeState*>(state)->definition.shape_rule({node, shapes}); });
  }
};

}  // namespace detail

inline void register_operator(OperatorDefinition definition) {
  if (!definition.compute == !definition.prepare) {
    throw Error(SPRAT_USAGE_ERROR, "an operator needs either compute or prepare");
  }
  auto* kept = new OperatorDefinition(std::move(definition));
  sprat_operator op = SPRAT_OPERATOR_INIT;
  op.domain = kept->domain.c_str();
  op.name = kept->name.c_str();
  op.input_count = kept->inputs.size();
  op.input_types = kept->inputs.data();
  op.optional_input_count = kept->optional_inputs;
  op.output_count = kept->outputs.size();
  op.output_types = kept->outputs.data();
  if (kept->attributes) op.attributes = kept->attributes->c_str();
  op.compute = detail::NodeState::compute;
  if (kept->shape_rule) op.shape_rule = detail::NodeState::shape_rule;
  op.prepare = detail::NodeState::make;
  op.free_state = [](void* state) { delete static_cast<detail::NodeState*>(state); };
  op.user_data = kept;
  op.free_user_data = [](void* data) { delete static_cast<OperatorDefinition*>(data); };
  detail::check(sprat_operator_register(&op));
}

inline void unregister_operator(const std::string& domain, const std::string& name) {
  detail::check(sprat_operator_unregister(domain.c_str(), name.c_str()));
}

inline void load_operators(const std::filesystem::path& plugin) {
  detail::check(sprat_operators_load(plugin.c_str()));
}

// For the body of a plug-in's sprat_plugin_init, across which no exception may pass.
inline sprat_status register_operators(std::vector<OperatorDefinition> definitions) noexcept {
  return detail::caught([&] {
    for (OperatorDefinition& definition : definitions) register_operator(std::move(definition));
  });
}

}  // namespace api
}  // namespace sprat
