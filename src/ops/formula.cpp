#include "ops/formula.h"

#include <algorithm>
#include <numeric>

namespace sprat::ops {

Value* Formula::operator()(std::string_view name, Values inputs, Attributes attributes) const {
  return expansion_.emit(name, std::move(inputs), std::move(attributes));
}

Outline Formula::outline(std::string_view name, Values inputs, Attributes attributes) const {
  Value result;
  Node node;
  node.op = &expansion_.graph().operators().builtin(name);
  node.inputs = std::move(inputs);
  node.outputs = {&result};
  node.attributes = std::move(attributes);
  node.op->infer(node);
  return {std::move(result.shape), std::move(node.attributes)};
}

Value* Formula::with(std::string_view name, Value* x, double number) const {
  return expansion_.emit(name, {x, scalar(number, x->dtype)});
}

Value* Formula::size(const Dim& size, DType dtype) const {
  return cast(expansion_.graph().add_sizes(DType::kInt64, {}, {size}), dtype);
}

Value* Formula::filled(double number, DType dtype, Dims shape) const {
  return broadcast(scalar(number, dtype), std::move(shape));
}

Value* Formula::indices(const Dim& count, size_t axes_after, DType dtype) const {
  Dims shape(1 + axes_after, 1);
  shape[0] = count;
  return cast(reshape(expansion_.emit("Range", {size(0), size(count), size(1)}), shape), dtype);
}

Value* Formula::cast(Value* x, DType dtype) const {
  if (x->dtype == dtype) return x;
  return expansion_.emit("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}});
}

Value* Formula::reshape(Value* x, Dims shape) const {
  return expansion_.emit("Reshape", {x, sizes(std::move(shape))}, {{"allowzero", int64_t{1}}});
}

Value* Formula::unsqueeze(Value* x, int64_t axis) const {
  return expansion_.emit("Unsqueeze", {x, sizes({axis})});
}

Value* Formula::broadcast(Value* x, Dims shape) const {
  return expansion_.emit("Expand", {x, sizes(std::move(shape))});
}

Value* Formula::transpose(Value* x, Ints axes) const {
  if (std::is_sorted(axes.begin(), axes.end())) return x;
  return expansion_.emit("Transpose", {x}, {{"perm", std::move(axes)}});
}

Value* Formula::slice(Value* x, int64_t axis, const Dim& start, const Dim& end,
                      int64_t step) const {
  return expansion_.emit("Slice", {x, sizes({start}), sizes({end}), sizes({axis}), sizes({step})});
}

Value* Formula::concat(Values parts, int64_t axis) const {
  return expansion_.emit("Concat", std::move(parts), {{"axis", axis}});
}

Value* Formula::per_channel(Value* vector, size_t rank) const {
  Dims shape(rank - 1, 1);
  shape[0] = product(vector->shape);
  return reshape(vector, std::move(shape));
}

Value* Formula::reduce(std::string_view name, Value* x, const Ints& axes) const {
  return expansion_.emit(name, {x, sizes(to_dims(axes))});
}

Ints axes_between(size_t first, size_t end) {
  Ints axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace sprat::ops
