// Operators that keep a part of their input and fill the rest.
#include <algorithm>
#include <cstring>

#include "ops/attribute_checks.h"
#include "ops/remap.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

enum class PadMode { kConstant, kReflect, kEdge, kWrap };

PadMode pad_mode(const Attributes& attributes) {
  return choice<PadMode>(attributes, "mode", {"constant", "reflect", "edge", "wrap"});
}

// Leaves the Dims attribute "padding": every axis's start, and then every axis's end.
void infer_pad(Node& node) {
  const Value& x = *node.input(0);
  expect_scalar_for(x, node.input(2));
  const PadMode mode = pad_mode(node.attributes);
  const Dims pads = node.input(1)->known_integers();
  const Ints axes = listed_axes(node.input(3), x.rank(), x.rank());
  const auto refuse = [&] {
    fail(Fault::kInput, "cannot pad shape {} by {}", to_string(x.shape), to_string(pads));
  };
  if (pads.size() != 2 * axes.size()) refuse();
  Dims shape = x.shape;
  Dims padding(2 * x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim begin = padding[axes[i]] = pads[i];
    const Dim end = padding[x.rank() + axes[i]] = pads[axes.size() + i];
    Dim& size = shape[axes[i]];
    // A negative pad crops. All but a constant fill need something to be left.
    const Dim kept = size + min(begin, 0) + min(end, 0);
    size = size + (begin + end);
    if (size < 0 || (mode != PadMode::kConstant && kept <= 0 && size > 0)) refuse();
  }
  node.attributes.set("padding", std::move(padding));
  node.output()->set_type(x.dtype, std::move(shape));
}

int64_t wrapped(int64_t index, int64_t period) { return (index % period + period) % period; }

// The element of an axis of `size` that stands at `index`, which may lie outside it.
int64_t extended(PadMode mode, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (mode == PadMode::kConstant) return kOutside;
  if (mode == PadMode::kEdge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  if (mode == PadMode::kWrap) return wrapped(index, size);
  const int64_t phase = wrapped(index, 2 * (size - 1));
  return std::min(phase, 2 * (size - 1) - phase);
}

Step bind_pad(const Site& site) { return bind_remap(site, pad_source(site), 2); }

void infer_trilu(Node& node) {
  expect_rank_at_least(*node.input(0), 2);
  if (node.input(1) != nullptr) expect_type<Types<int64_t>>(*node.input(1));
  expect_one_element(node.input(1));
  node.output()->set_type(node.input(0)->dtype, node.input(0)->shape);
}

Step bind_trilu(const Site& site) {
  const Shape shape = site.output_shape();
  const int64_t columns = shape.back();
  const int64_t rows = shape[shape.size() - 2];
  const int64_t count = element_count(shape);
  const size_t width = size_of(site.output_dtype());
  const bool upper = flag(site.attributes(), "upper", true);
  return {[=](const Frame& frame) {
    const auto* k = frame.input<int64_t>(1);
    const int64_t diagonal = k != nullptr ? std::clamp(*k, -rows, columns) : 0;
    std::memset(frame.output(), 0, count * width);
    for (int64_t row = 0; row < count / columns; ++row) {
      const int64_t edge = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
      const size_t start = (row * columns + (upper ? edge : 0)) * width;
      std::memcpy(frame.output() + start, frame.input(0) + start,
                  (upper ? columns - edge : edge) * width);
    }
  }};
}

constexpr std::array kOperators{
    Operator{.name = "Pad",
             .inputs = {2, 4},
             .attributes = "mode",
             .infer = infer_pad,
             .bind = bind_pad,
             .check = by_reading<pad_mode>},
    Operator{.name = "Trilu",
             .inputs = {1, 2},
             .attributes = "upper",
             .infer = infer_trilu,
             .bind = bind_trilu},
};

}  // namespace

IndexSource pad_source(const Site& site) {
  const PadMode mode = pad_mode(site.attributes());
  const Shape shape = site.input_shape(0);
  const Shape padding = site.sizes("padding");
  return [=](size_t axis, int64_t i) {
    const int64_t crop = std::min<int64_t>(padding[axis], 0);
    const int64_t kept = shape[axis] + crop + std::min<int64_t>(padding[shape.size() + axis], 0);
    const int64_t index = extended(mode, i - (padding[axis] - crop), kept);
    return index == kOutside ? kOutside : index - crop;
  };
}

std::span<const Operator> padding_operators() { return kOperators; }

}  // namespace sprat::ops
