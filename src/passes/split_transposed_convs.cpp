// Turns a ConvTranspose into a Conv. Output q * stride + phase takes only the taps phase,
// phase + stride, ..., from inputs q, q - 1, ..., so each phase is an ordinary convolution. The
// phases become further filters, and with the channels last they then lie nearly where they belong.
#include <fmt/format.h>

#include <algorithm>

#include "core/checked.h"
#include "core/strided.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// From [groups * channels, filters, kernel...] to [groups * phases * filters, channels, taps...].
// The taps are reversed, and a phase that has fewer than the others is filled out with zeros.
struct Phasing {
  Shape from;
  int64_t groups;
  Ints strides;
  Allocator allocator;

  Tensor by_phase(const Tensor& weights) const {
    Shape to{checked_mul(groups * from[1], element_count(strides)), from[0] / groups};
    for (size_t i = 0; i < strides.size(); ++i) to.push_back(divide_up(from[2 + i], strides[i]));
    Tensor result(DType::kFloat32, to, allocator, "the weights");
    std::fill_n(result.data<float>(), result.count(), 0);
    copy(weights, result, /*goes_back=*/false);
    return result;
  }

  Tensor as_given(const Tensor& phased) const {
    Tensor weights(DType::kFloat32, from, allocator, "the weights");
    copy(weights, phased, /*goes_back=*/true);
    return weights;
  }

  void copy(const Tensor& weights, const Tensor& phased, bool goes_back) const {
    const Shape& to = phased.shape();
    const int64_t phases = element_count(strides);
    const Shape source = dense_strides(from);
    const Shape target = dense_strides(to);
    for (int64_t phase = 0; phase < phases; ++phase) {
      Shape shape{groups, to[1], from[1]};
      Shape reading{to[1] * source[0], source[0], source[1]};
      Shape writing{phases * from[1] * target[0], target[1], target[0]};
      auto* first = weights.data<float>();
      float* last = phased.data<float>() + phase * from[1] * target[0];
      for (size_t i = 0; i < strides.size(); ++i) {
        const int64_t own = phase / dense_strides(strides)[i] % strides[i];
        shape.push_back(divide_up(from[2 + i] - own, strides[i]));
        reading.push_back(strides[i] * source[2 + i]);
        writing.push_back(-target[2 + i]);
        first += own * source[2 + i];
        last += (to[2 + i] - 1) * target[2 + i];
      }
      if (goes_back) {
        std::swap(reading, writing);
        std::swap(first, last);
      }
      const StridedLoop<2> loop = copy_loop(shape, sizeof(float), writing, reading);
      copy_strided(loop, sizeof(float), last, first, 0, loop.count());
    }
  }
};

Tensor bias_by_phase(const Tensor& bias, int64_t groups, int64_t phases,
                     const Allocator& allocator) {
  const int64_t filters = bias.count() / groups;
  Tensor result(DType::kFloat32, {checked_mul(bias.count(), phases)}, allocator, "the weights");
  for (int64_t i = 0; i < groups * phases; ++i) {
    std::copy_n(bias.data<float>() + i / phases * filters, filters,
                result.data<float>() + i * filters);
  }
  return result;
}

// The Conv's result as the ConvTranspose's, of which `skipped` outputs are cut from each start.
Value* interleave(Match& m, Value* phases, const Dims& skipped) {
  const Node& node = m.root();
  const auto& strides = node.attributes.get<Ints>("strides");
  const int64_t groups = node.attributes.get<int64_t>("group");
  const Dims& wanted = node.output()->shape;
  const int64_t axes = std::ssize(strides);
  Ints to_last{0};
  Dims apart{wanted[0]};  // [image, positions..., group, phases..., filter]
  Ints order{0};
  Dims joined{wanted[0]};
  Dims ends;
  for (int64_t i = 0; i < axes; ++i) {
    to_last.push_back(2 + i);
    apart.push_back(phases->shape[2 + i]);
    order.insert(order.end(), {1 + i, 2 + axes + i});
    joined.push_back(phases->shape[2 + i] * strides[i]);
    ends.push_back(skipped[i] + wanted[2 + i]);
  }
  to_last.push_back(1);
  apart.emplace_back(groups);
  apart.insert(apart.end(), strides.begin(), strides.end());
  apart.push_back(floor_div(wanted[1], groups));
  order.insert(order.end(), {1 + axes, 2 + 2 * axes});
  joined.push_back(wanted[1]);
  Value* y = view(m, transpose(m, view(m, transpose(m, phases, to_last), apart), order), joined);
  if (joined != permuted(wanted, to_last)) {
    const auto list = [&](const Dims& sizes) {
      return m.graph().add_sizes(DType::kInt64, {axes}, sizes);
    };
    Dims spatial;
    for (int64_t i = 1; i <= axes; ++i) spatial.emplace_back(i);
    y = view(m, m.emit("Slice", {y, list(skipped), list(ends), list(spatial)}),
             permuted(wanted, to_last));
  }
  return transpose(m, y, inverse_permutation(to_last));
}

// Zeros would be most of the weights of a window that is dilated and strided, or shorter than its
// stride; and many narrow groups are no faster as products.
bool is_worth_splitting(const Node& node) {
  const auto& strides = node.attributes.get<Ints>("strides");
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] > node.attributes.get<Ints>("kernel_shape")[i] ||
        (strides[i] > 1 && node.attributes.get<Ints>("dilations")[i] > 1)) {
      return false;
    }
  }
  const bool is_depthwise =
      node.attributes.get<int64_t>("group") > 1 && node.input(1)->shape[1] == 1;
  return strides.size() <= 3 && !is_depthwise && product(node.input(0)->shape) > 0 &&
         product(node.output()->shape) > 0 && (node.input(2) == nullptr || node.input(2)->constant);
}

Value* split(Match& m) {
  const Node& node = m.root();
  if (!is_worth_splitting(node)) return nullptr;
  const auto& strides = node.attributes.get<Ints>("strides");
  const auto& dilations = node.attributes.get<Ints>("dilations");
  const int64_t groups = node.attributes.get<int64_t>("group");
  const size_t axes = strides.size();
  Ints pads(2 * axes);
  Dims skipped;
  for (size_t i = 0; i < axes; ++i) {
    const int64_t taps = divide_up(node.attributes.get<Ints>("kernel_shape")[i], strides[i]);
    const int64_t reach = (taps - 1) * dilations[i];
    const Dim begin = node.attributes.get<Dims>("padding")[i];
    const Dim first = min(floor_div(begin, strides[i]), reach);
    const Dim end = ceil_div(begin + node.output()->shape[2 + i], strides[i]);
    pads[i] = (reach - first).pin();
    pads[axes + i] = max(end - node.input(0)->shape[2 + i], 0).pin();
    if (std::max(pads[i], pads[axes + i]) > limits::kWindow) return nullptr;
    skipped.push_back(begin - first * strides[i]);
  }
  // Forms of the constants, so that all of a model's programs share them.
  const std::string key = fmt::format("phases {} {}", groups, fmt::join(strides, " "));
  const Constant& given = *node.input(1)->constant;
  const Phasing phasing{given.shape(), groups, strides, m.graph().allocator()};
  Value* weights = m.graph().add_constant(given.packed(
      key, [&](const Tensor& tensor) { return Constant(phasing.by_phase(tensor)); },
      [phasing](const Constant& phased) { return phasing.as_given(phased.tensor()); }));
  Value* bias = nullptr;
  if (node.input(2) != nullptr) {
    bias = m.graph().add_constant(node.input(2)->constant->derived(key, [&](const Tensor& tensor) {
      return Constant(bias_by_phase(tensor, groups, element_count(strides), phasing.allocator));
    }));
  }
  return interleave(m,
                    m.emit("Conv", {node.input(0), weights, bias},
                           {{"group", groups}, {"dilations", dilations}, {"pads", pads}}),
                    skipped);
}

}  // namespace

void split_transposed_convs(Graph& graph) {
  rewrite(graph, op("ConvTranspose", any(is_float32), any(is_weight)), split);
}

}  // namespace sprat::passes
