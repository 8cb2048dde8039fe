#include "cpu/byte_weights.h"

#include "ops/fused_quantised.h"

namespace sprat::cpu {
namespace {

using kernels::Bounded;
using kernels::kQuad;

int flip_of(DType dtype) { return dtype == DType::kInt8 ? 128 : 0; }

struct Packing {
  WeightLayout layout;
  int64_t strip;
  int64_t strips_per_group;
  DType dtype;
  Shape shape;
  std::vector<int32_t> zero_points;
  Allocator allocator;

  int64_t strips() const { return layout.groups * strips_per_group; }
  int64_t quads() const { return round_up(layout.depth, kernels::kOctet) / kQuad; }

  // Calls visit(place in the tensor, zero point, place in a step) for a quad of one strip's
  // weights.
  template <class Visit>
  void for_each(int64_t index, int64_t row, const Visit& visit) const {
    const int64_t taps = std::max<int64_t>(layout.taps, 1);
    const int64_t channels = layout.depth / taps;
    const int64_t stride = layout.taps == 0 ? 1 : layout.depth;
    const int64_t within = index % strips_per_group * strip;
    const int64_t first = index / strips_per_group * layout.columns + within;
    const int64_t width = std::min(strip, layout.columns - within);
    for (int64_t k = row; k < std::min(row + kQuad, layout.depth); ++k) {
      const int64_t start = first * stride + (layout.taps == 0 ? k * layout.columns
                                              : taps == 1      ? k
                                                          : k % channels * taps + k / channels);
      for (int64_t j = 0; j < width; ++j) {
        visit(start + j * stride, zero_points[first + j], j * kQuad + k - row);
      }
    }
  }

  template <class T>
  Buffer stored(const std::vector<T>& items) const {
    Buffer buffer = allocator.allocate(items.size() * sizeof(T), "the weights");
    std::copy(items.begin(), items.end(), buffer.data<T>());
    return buffer;
  }

  // The steps of the first `count` strips.
  ByteWeights pack(const Tensor& tensor, int64_t count, Bounded bounded) const {
    std::vector<int64_t> starts{0};
    std::vector<int32_t> rows;
    std::vector<int8_t> weights;
    weights.reserve(count * quads() * strip * kQuad * 5 / 4);
    std::vector<uint32_t> sums(count * strip);
    std::vector<int16_t> rest(quads() * strip * kQuad);
    const int flip = flip_of(dtype);
    for (int64_t index = 0; index < count; ++index) {
      for (int64_t row = 0; row < layout.depth; row += kQuad) {
        for_each(index, row,
                 [=, bytes = tensor.data<uint8_t>(), centred = &rest[row * strip],
                  totals = &sums[index * strip]](int64_t from, int32_t zero_point, int64_t to) {
                   centred[to] = static_cast<int16_t>((bytes[from] ^ flip) - flip - zero_point);
                   totals[to / kQuad] += centred[to];
                 });
      }
      kernels::take_strip(rest, strip, bounded, rows, weights);
      starts.push_back(std::ssize(rows));
    }
    return {strip,           strips_per_group, stored(starts), stored(rows),
            stored(weights), stored(sums),     bounded};
  }

  // How many steps there are for each quad, by a sample.
  double steps_per_quad(const Tensor& tensor, Bounded bounded) const {
    const int64_t sample = std::min<int64_t>(strips(), 8);
    return static_cast<double>(pack(tensor, sample, bounded).starts.data<int64_t>()[sample]) /
           static_cast<double>(std::max<int64_t>(sample * quads(), 1));
  }

  Tensor unpack(const ByteWeights& packed) const {
    Tensor tensor(dtype, shape, allocator, "the weights");
    const kernels::QuadStrips all = packed.from(0, 0);
    for (int64_t index = 0; index < strips(); ++index) {
      for (int64_t step = all.starts[index]; step < all.starts[index + 1]; ++step) {
        const bool is_first = step < all.starts[index] + quads();
        for_each(index, all.rows[step], [&](int64_t from, int32_t zero_point, int64_t to) {
          uint8_t& byte = tensor.data<uint8_t>()[from];
          byte = (is_first ? zero_point : byte) + all.weights[step * strip * kQuad + to];
        });
      }
    }
    return tensor;
  }
};

Buffer winograd_form(const Tensor& tensor, std::span<const int32_t> zero_points, int64_t panel,
                     const Allocator& allocator) {
  using kernels::kWinogradPoints;
  const int64_t filters = tensor.shape()[0];
  const int64_t channels = tensor.shape()[1];
  Buffer form = allocator.allocate(
      byte_size(DType::kInt16, Shape{round_up(filters, panel), kWinogradPoints, channels}),
      "the weights");
  std::fill_n(form.data(), form.size(), std::byte{0});
  const int flip = flip_of(tensor.dtype());
  const auto* next = tensor.data<uint8_t>();
  for (int64_t filter = 0; filter < filters; ++filter) {
    int64_t largest_sum = 0;
    for (int64_t c = 0; c < channels; ++c) {
      std::array<int32_t, 9> taps{};
      for (int32_t& tap : taps) {
        tap = (*next++ ^ flip) - flip - zero_points[filter];
        largest_sum += int64_t{255} * std::abs(tap);
        if (std::abs(tap) > 128 || largest_sum > kernels::kMostWinogradSum) return {};
      }
      int16_t* target = form.data<int16_t>() + filter / panel * panel * kWinogradPoints * channels +
                        (c / 2 * panel + filter % panel) * 2 + c % 2;
      for (const int16_t point : kernels::winograd_points(taps)) {
        *std::exchange(target, target + channels * panel) = point;
      }
    }
  }
  return form;
}

// One for each column.
std::vector<int32_t> zero_points_of(const Site& site) {
  const int64_t columns = site.output_shape().back();
  std::vector<int32_t> zero_points = per_column(site.node().input(ops::kWeightZerosInput), columns);
  zero_points.resize(columns);
  return zero_points;
}

// Searching the inputs is no use where they are an image's own few channels, which fill their
// range, or where weights outgrow a byte and have further steps anyway.
Bounded cheaper_bound(const Packing& packing, const Tensor& weights) {
  return packing.layout.depth / std::max<int64_t>(packing.layout.taps, 1) >= kernels::kOctet &&
                 packing.steps_per_quad(weights, Bounded::kWeights) > 1.125 &&
                 packing.steps_per_quad(weights, Bounded::kInputs) == 1
             ? Bounded::kInputs
             : Bounded::kWeights;
}

}  // namespace

std::vector<int32_t> per_column(const Value* operand, int64_t columns) {
  if (operand == nullptr) return {};
  std::vector<int32_t> numbers = operand->constant->tensor().to_vector<int32_t>();
  numbers.resize(columns, int32_t{numbers.front()});
  return numbers;
}

std::shared_ptr<const Buffer> winograd_bytes(const Site& site, int64_t panel) {
  const std::vector<int32_t> zero_points = zero_points_of(site);
  std::string key = fmt::format("integer points {} ", panel);
  key.append(zero_points.begin(), zero_points.end());
  return site.node().input(ops::kWeightsInput)->constant->derived(key, [&](const Tensor& tensor) {
    return winograd_form(tensor, zero_points, panel, site.allocator());
  });
}

std::shared_ptr<const ByteWeights> pack_bytes(const Site& site, const kernels::Kernels& kernels,
                                              const WeightLayout& layout) {
  if (layout.depth > std::numeric_limits<int32_t>::max() - kernels::kOctet) size_overflow();
  const Constant& weights = *site.node().input(ops::kWeightsInput)->constant;
  const int64_t strip = quantised(kernels).strip;
  const Packing packing{
      layout,          strip,           round_up(layout.columns, kernels.panel) / strip,
      weights.dtype(), weights.shape(), zero_points_of(site),
      site.allocator()};
  std::string key = fmt::format("quads {} {} {} ", strip, layout.groups, layout.taps);
  key.append(packing.zero_points.begin(), packing.zero_points.end());
  return weights.packed(
      key,
      [&](const Tensor& tensor) {
        return packing.pack(
            tensor, packing.strips(),
            quantised(kernels).sums_in_16_bits ? cheaper_bound(packing, tensor) : Bounded::kInputs);
      },
      [packing](const ByteWeights& packed) { return packing.unpack(packed); });
}

}  // namespace sprat::cpu
