#include "passes/placed.h"

#include "passes/builders.h"

namespace sprat::passes {
namespace {

// Exporters' chains are half as long, and a bound keeps the search linear in the graph's size.
constexpr int kMostSteps = 12;

// The strides of a selection of shape `from` when it is reshaped to `to`. The axes that change
// must be evenly spaced as a group.
std::optional<Dims> restride(const Dims& from, const Dims& strides, const Dims& to) {
  const size_t shorter = std::min(from.size(), to.size());
  size_t front = 0;
  while (front < shorter && from[front].is_always(to[front])) ++front;
  size_t back = 0;
  while (front + back < shorter && from.rbegin()[back].is_always(to.rbegin()[back])) ++back;

  std::optional<Dim> unit;
  Dim extent = 1;
  for (size_t axis = from.size() - back; axis-- > front;) {
    if (from[axis].is_always(1)) continue;
    if (!unit) unit = strides[axis];
    if (strides[axis] != *unit * extent) return std::nullopt;
    extent = extent * from[axis];
  }
  Dims result(strides.begin(), strides.begin() + front);
  for (const Dim& stride : dense_strides(std::span(to).subspan(front, to.size() - front - back))) {
    result.push_back(stride * unit.value_or(1));
  }
  result.insert(result.end(), strides.end() - back, strides.end());
  return result;
}

Placed locate(Value* value, int steps) {
  const Node* node = value->producer;
  if (node == nullptr || steps == 0) return dense(value);
  const std::optional<Dim> index = single_index(*node);
  if (!index && !node->is("View") && !node->attributes.has("selection")) return dense(value);
  Placed input = locate(node->input(0), steps - 1);
  if (index) {
    const auto stride = input.selection.strides.begin() + node->attributes.get<int64_t>("axis");
    input.selection.offset = input.selection.offset + *index * *stride;
    input.selection.strides.erase(stride);
    return input;
  }
  if (node->is("View")) {
    const std::optional<Dims> strides =
        restride(node->input(0)->shape, input.selection.strides, value->shape);
    return strides ? Placed{input.base, {input.selection.offset, *strides}} : dense(value);
  }
  const auto output = std::find(node->outputs.begin(), node->outputs.end(), value);
  return {input.base, *ops::select(*node, output - node->outputs.begin(), input.selection)};
}

}  // namespace

Placed dense(Value* value) { return {value, {0, dense_strides(value->shape)}}; }

Placed locate(Value* value) { return locate(value, kMostSteps); }

}  // namespace sprat::passes
