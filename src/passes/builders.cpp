#include "passes/builders.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sprat::passes {

Node* made_by(const Value* value, std::string_view name) {
  Node* producer = value->producer;
  return producer != nullptr && producer->is(name) ? producer : nullptr;
}

bool always_equal(const Dims& a, const Dims& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Dim& x, const Dim& y) { return x.is_always(y); });
}

Value* view(Match& match, Value* value, const Dims& shape) {
  if (const Node* earlier = made_by(value, "View")) value = earlier->input(0);
  if (always_equal(value->shape, shape)) return value;
  const auto constant = [](const Dim& dim) { return dim.is_constant(); };
  if (value->constant && std::all_of(shape.begin(), shape.end(), constant)) {
    return match.graph().add_constant(value->constant->tensor().reshaped(pin(shape)));
  }
  return match.emit("View", {value}, {{"shape", shape}});
}

Value* with_rank(Match& match, Value* value, size_t rank) {
  Dims shape = value->shape;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return view(match, value, shape);
}

Value* transpose(Match& match, Value* value, Ints axes) {
  if (const Node* earlier = made_by(value, "Transpose")) {
    axes = permuted(earlier->attributes.get<Ints>("perm"), axes);
    value = earlier->input(0);
  }
  if (std::is_sorted(axes.begin(), axes.end())) return value;
  if (value->constant && moves_nothing(value->shape, axes)) {
    return view(match, value, permuted(value->shape, axes));
  }
  return match.emit("Transpose", {value}, {{"perm", std::move(axes)}});
}

bool moves_nothing(const Dims& shape, const Ints& axes) {
  Ints moved = axes;
  std::erase_if(moved, [&](int64_t axis) { return shape[axis].is_always(1); });
  return std::is_sorted(moved.begin(), moved.end());
}

std::optional<Dim> single_index(const Node& node) {
  if (!node.is("Gather") || node.input(1)->rank() != 0 || !node.input(1)->constant)
    return std::nullopt;
  const Dim& size = node.input(0)->shape[node.attributes.get<int64_t>("axis")];
  Dim index = node.input(1)->known_integers().front();
  if (index < 0) index = index + size;
  return index >= 0 && index < size ? std::optional(index) : std::nullopt;
}

Value* float_constant(Graph& graph, const std::vector<double>& elements, Shape shape) {
  const std::vector<float> rounded(elements.begin(), elements.end());
  return graph.add_constant(Tensor::of(rounded, std::move(shape), graph.allocator()));
}

bool ChannelAffine::is_finite() const {
  const auto finite = [](double x) { return std::isfinite(static_cast<float>(x)); };
  return std::all_of(scale.begin(), scale.end(), finite) &&
         std::all_of(shift.begin(), shift.end(), finite);
}

std::optional<ChannelAffine> batch_norm_affine(const Node& node, int64_t channels) {
  if (node.attributes.get<int64_t>("training_mode", 0) != 0) return std::nullopt;
  std::array<std::vector<double>, 4> parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Value& input = *node.input(i + 1);
    if (!is_weight(input) || input.constant->shape() != Shape{channels}) return std::nullopt;
    parameters[i] = input.constant->tensor().to_vector<double>();
  }
  auto& [scale, shift, mean, variance] = parameters;
  const double epsilon = node.attributes.get<float>("epsilon", 1e-5F);
  for (int64_t channel = 0; channel < channels; ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + epsilon);
    shift[channel] -= mean[channel] * scale[channel];
  }
  ChannelAffine affine{std::move(scale), std::move(shift)};
  return affine.is_finite() ? std::optional(std::move(affine)) : std::nullopt;
}

}  // namespace sprat::passes
