// Running a user's shape rule.
#include <deque>

#include "capi/boundary.h"
#include "capi/operators/user_operator.h"

using sprat::DType;
using sprat::fail;
using sprat::Fault;
using sprat::capi::guarded;
using sprat::capi::required;

// NOLINTNEXTLINE(readability-identifier-naming): operators.h names it.
struct sprat_shapes {
  sprat::Node& node;
  const sprat::capi::UserOperator& op;
  std::vector<std::optional<sprat::Dims>> outputs;
  std::deque<sprat::Shape> read = {};

  // Null for one that is left out.
  const sprat::Value* input(size_t index) const {
    if (index < op.input_count()) return node.input(index);
    fail(Fault::kModel, "there is no input {}; the operator has {}", index, op.input_count());
  }

  DType type_of(size_t output) const {
    return op.output_type(output, node.input(0) ? node.input(0)->dtype : DType::kUndefined);
  }

  void set(size_t output, sprat::Dims shape) {
    if (type_of(output) == DType::kString) {
      fail(Fault::kModel, "an operator with a shape rule cannot give strings");
    }
    outputs[output] = std::move(shape);
  }
};

void sprat::capi::infer_user_node(Node& node) {
  const std::shared_ptr<const UserNode> user = UserNode::of(node);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != nullptr) user->op().check_input(i, node.inputs[i]->dtype);
  }
  sprat_shapes shapes{node, user->op(),
                      std::vector<std::optional<Dims>>(user->op().output_count())};
  user->shape_rule(shapes);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == nullptr) continue;
    if (!shapes.outputs[i]) fail(Fault::kModel, "its shape rule gave output {} no shape", i);
    node.outputs[i]->set_type(shapes.type_of(i), *shapes.outputs[i]);
  }
}

sprat_status sprat_shapes_copy(sprat_shapes* shapes, size_t output, size_t input) {
  return guarded([&] {
    const sprat::Value* from = required(shapes, "shapes").input(input);
    if (from == nullptr) fail(Fault::kModel, "input {} is left out", input);
    shapes->set(output, from->shape);
  });
}

sprat_status sprat_shapes_get_input(sprat_shapes* shapes, size_t index, sprat_operand* input) {
  return guarded([&] {
    const sprat::Value* value = required(shapes, "shapes").input(index);
    required(input, "input") =
        value == nullptr ? sprat_operand{}
                         : sprat::capi::to_operand(
                               value->dtype, shapes->read.emplace_back(pin(value->shape)), nullptr);
  });
}

sprat_status sprat_shapes_set_output(sprat_shapes* shapes, size_t index, size_t rank,
                                     const int64_t* shape) {
  return guarded([&] {
    required(shapes, "shapes").set(index, sprat::to_dims(sprat::capi::read_shape(rank, shape)));
  });
}
