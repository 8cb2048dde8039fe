// Operators that lay tensors end to end.
#include "ops/copy.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void infer_concat(Node& node) {
  const Value& first = *node.input(0);
  const size_t axis = settle_axis(node, node.attributes.get<int64_t>("axis"));
  Dims shape = first.shape;
  shape[axis] = 0;
  for (const Value* input : node.inputs) {
    expect_same_type(first, input);
    bool fits = input->rank() == first.rank();
    for (size_t i = 0; fits && i < shape.size(); ++i) {
      fits = i == axis || input->shape[i] == shape[i];
    }
    if (!fits) {
      fail(Fault::kInput, "cannot join shapes {} and {} along axis {}", to_string(first.shape),
           to_string(input->shape), axis);
    }
    shape[axis] = shape[axis] + input->shape[axis];
  }
  node.output()->set_type(first.dtype, std::move(shape));
}

Step bind_concat(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  StridedCopy::Layout target{0, dense_strides(site.output_shape())};
  std::vector<StridedCopy> copies;
  for (size_t i = 0; i < site.node().inputs.size(); ++i) {
    const Shape shape = site.input_shape(i);
    copies.emplace_back(shape, site.output_dtype(), target,
                        StridedCopy::Layout{0, dense_strides(shape)});
    target.offset += shape[axis] * target.strides[axis];
  }
  return {[copies = std::move(copies)](const Frame& frame) {
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(frame.team, frame.output(), frame.input(i));
    }
  }};
}

void infer_tile(Node& node) {
  const Value& x = *node.input(0);
  Dims shape = listed_sizes(*node.input(1));
  if (shape.size() != x.rank()) {
    fail(Fault::kInput, "repeats {} do not fit shape {}", to_string(shape), to_string(x.shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * x.shape[axis];
  node.output()->set_type(x.dtype, std::move(shape));
}

// Each axis of the output is two: the repeat, which does not move in the input, and the input's.
Step bind_tile(const Site& site) {
  const Shape from = site.input_shape(0);
  const Shape to = site.output_shape();
  const Shape strides = dense_strides(from);
  Shape shape;
  Shape source;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    shape.insert(shape.end(), {to[axis] / from[axis], from[axis]});
    source.insert(source.end(), {0, strides[axis]});
  }
  const StridedCopy copy(shape, site.output_dtype(), {0, dense_strides(shape)}, {0, source});
  return {[copy](const Frame& frame) { copy.run(frame.team, frame.output(), frame.input(0)); }};
}

constexpr std::array kOperators{
    Operator{.name = "Concat",
             .inputs = {1, Arity::kAny},
             .attributes = "axis",
             .flow = Flow::kMovesAll,
             .infer = infer_concat,
             .bind = bind_concat},
    Operator{.name = "Tile",
             .inputs = {2, 2},
             .flow = Flow::kMovesFirst,
             .infer = infer_tile,
             .bind = bind_tile},
};

}  // namespace

std::span<const Operator> joining_operators() { return kOperators; }

}  // namespace sprat::ops
