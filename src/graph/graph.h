// The one intermediate form: nodes in an order in which they can run, joined by values.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/constant.h"
#include "graph/dim.h"
#include "graph/operator.h"
#include "graph/spec.h"

namespace sprat {

// One input of one node.
struct Use {
  Node* node;
  size_t input;
};

struct Value {
  // The file's tensor that this value holds, if there is one. Where a rewrite has changed the
  // layout, the file's tensor is this one transposed by `file_axes`.
  std::string name;
  Ints file_axes;

  // Known for constants, and for every value once the graph is specialised.
  DType dtype = DType::kUndefined;
  Dims shape;

  // The elements, if known before a run: fixed ones, or a few integers computed from sizes.
  std::shared_ptr<const Constant> constant;
  std::optional<Dims> sizes;

  Node* producer = nullptr;
  std::vector<Use> uses;
  std::vector<size_t> output_places;  // Which of the graph's outputs this is.

  bool is_typed() const { return dtype != DType::kUndefined; }
  size_t rank() const { return shape.size(); }
  bool is_output() const { return !output_places.empty(); }
  size_t use_count() const { return uses.size() + output_places.size(); }

  void set_type(DType new_dtype, Dims new_shape);

  // The elements of an integer or boolean tensor that decides a size, such as Reshape's second
  // input. Throws ElementsNeeded if they are not known yet.
  Dims known_integers() const;

  // Likewise for a tensor of any number type, such as Resize's scales. Each other set of numbers
  // compiles a new program.
  std::vector<double> known_numbers() const;

  // The element of a constant that has exactly one.
  std::optional<double> scalar() const;
};

// Thrown through a shape rule. The runtime then computes the value first, and compiles the rest
// of the graph with its elements as further input sizes.
struct ElementsNeeded {
  const Value* value;
};

struct Node {
  const Operator* op = nullptr;
  std::vector<Value*> inputs;   // Null where an optional one is left out.
  std::vector<Value*> outputs;  // Likewise.
  Attributes attributes;

  // The names of the file's nodes whose work this node does.
  std::vector<std::string> origin;

  // Whether this is the named operator of ONNX's own domain, or the named fused one.
  bool is(std::string_view name) const;

  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Value* output(size_t index = 0) const {
    return index < outputs.size() ? outputs[index] : nullptr;
  }

 private:
  friend class Graph;

  std::list<Node>::iterator place_;

  // Where each input lists this use, so that no edit has to search a value with thousands.
  std::vector<size_t> use_places_;
};

// An error that already names its node.
class BlamedError : public Error {
 public:
  using Error::Error;
};

// Throws `error` again, with the node as the user knows it in front: node "conv1" (Conv): ...
[[noreturn]] void blame(const Node& node, const Error& error);

// An input or an output of a graph.
struct Port {
  Spec spec;
  Value* value = nullptr;
};

class Graph {
 public:
  Graph(const OperatorTable& operators, Allocator allocator)
      : operators_(&operators), allocator_(std::move(allocator)) {}
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  const OperatorTable& operators() const { return *operators_; }
  const Allocator& allocator() const { return allocator_; }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::list<Node>& nodes() const { return nodes_; }
  std::list<Node>& nodes() { return nodes_; }

  Value* add_input(Spec spec);
  void add_output(Spec spec, Value* value);

  // Every value that was ever added, used or not.
  std::list<Value>& values() { return values_; }

  // An input that is left out must have no users.
  void set_inputs(std::vector<Port> inputs) { inputs_ = std::move(inputs); }
  void set_outputs(std::vector<Port> outputs);

  // A value with no producer yet.
  Value* add_value(std::string name = {});
  Value* add_constant(Tensor tensor, std::string name = {});
  Value* add_constant(std::shared_ptr<const Constant> constant, std::string name = {});

  // A value whose elements are these sizes: a constant, if they all are.
  Value* add_sizes(DType dtype, Dims shape, Dims sizes);

  // Adds a node in front of `before`, or at the end. Its outputs are values with no producer.
  Node& add_node(const Operator& op, std::vector<Value*> inputs, std::vector<Value*> outputs,
                 Attributes attributes = {}, std::vector<std::string> origin = {},
                 Node* before = nullptr);

  // Points one input of a node, or one output of the graph, at another value. A node with too few
  // inputs gets absent ones.
  void set_input(Node& node, size_t index, Value* value);
  void set_output(size_t index, Value* value);

  // Makes every user of `from` use `to`, which takes over its name if it has none.
  void replace(Value* from, Value* to);

  // Removes the node if nothing uses it, and then whatever only it used, constants included.
  void remove_if_unused(Node& node);
  void remove_unused();

 private:
  static void add_use(Node& node, size_t input);
  static void drop_use(const Node& node, size_t input);

  const OperatorTable* operators_;
  Allocator allocator_;
  std::list<Value> values_;
  std::list<Node> nodes_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace sprat
