#include "cpu/byte_weights.h"

#include "ops/fused_quantised.h"

namespace sprat::cpu {
namespace {

using kernels::kQuad;

struct Packing {
  WeightLayout layout;
  int64_t panel;
  DType dtype;
  Shape shape;
  std::vector<int32_t> zero_points;
  Allocator allocator;

  int64_t panels_per_group() const { return divide_up(layout.columns, panel); }
  int64_t panels() const { return layout.groups * panels_per_group(); }

  // Calls visit(place in the tensor, zero point, place in a step) for a quad of one panel's
  // weights.
  template <class Visit>
  void for_each(int64_t index, int64_t row, const Visit& visit) const {
    const int64_t taps = std::max<int64_t>(layout.taps, 1);
    const int64_t channels = layout.depth / taps;
    const int64_t stride = layout.taps == 0 ? 1 : layout.depth;
    const int64_t within = index % panels_per_group() * panel;
    const int64_t first = index / panels_per_group() * layout.columns + within;
    const int64_t width = std::min(panel, layout.columns - within);
    const int32_t* zeros = &zero_points[first];
    for (int64_t k = row; k < std::min(row + kQuad, layout.depth); ++k) {
      const int64_t start =
          first * stride +
          (layout.taps == 0 ? k * layout.columns : k % channels * taps + k / channels);
      for (int64_t j = 0; j < width; ++j) visit(start + j * stride, zeros[j], j * kQuad + k - row);
    }
  }

  template <class T>
  Buffer stored(const std::vector<T>& items) const {
    Buffer buffer = allocator.allocate(items.size() * sizeof(T), "the weights");
    std::copy(items.begin(), items.end(), buffer.data<T>());
    return buffer;
  }

  ByteWeights pack(const Tensor& tensor) const {
    std::vector<int64_t> starts{0};
    std::vector<int32_t> rows;
    std::vector<int8_t> weights;
    weights.reserve(tensor.bytes() * 5 / 4);
    std::vector<uint32_t> sums(panels() * panel);
    std::vector<int16_t> rest(panel * kQuad);
    const int flip = dtype == DType::kInt8 ? 128 : 0;
    for (int64_t index = 0; index < panels(); ++index) {
      for (int64_t row = 0; row < layout.depth; row += kQuad) {
        for_each(index, row,
                 [=, bytes = tensor.data<uint8_t>(), centred = rest.data(),
                  totals = &sums[index * panel]](int64_t from, int32_t zero_point, int64_t to) {
                   centred[to] = static_cast<int16_t>((bytes[from] ^ flip) - flip - zero_point);
                   totals[to / kQuad] += centred[to];
                 });
        do {
          rows.push_back(static_cast<int32_t>(row));
          weights.resize(rows.size() * rest.size());
        } while (!kernels::take_step(rest, &weights[weights.size() - rest.size()]));
      }
      starts.push_back(std::ssize(rows));
    }
    return {panel, panels_per_group(), stored(starts), stored(rows), stored(weights), stored(sums)};
  }

  Tensor unpack(const ByteWeights& packed) const {
    Tensor tensor(dtype, shape, allocator, "the weights");
    const kernels::QuadPanels all = packed.from(0, 0);
    for (int64_t index = 0; index < panels(); ++index) {
      for (int64_t step = all.starts[index]; step < all.starts[index + 1]; ++step) {
        const bool is_first = step == all.starts[index] || all.rows[step] != all.rows[step - 1];
        for_each(index, all.rows[step], [&](int64_t from, int32_t zero_point, int64_t to) {
          uint8_t& byte = tensor.data<uint8_t>()[from];
          byte = (is_first ? zero_point : byte) + all.weights[step * panel * kQuad + to];
        });
      }
    }
    return tensor;
  }
};

}  // namespace

std::vector<int32_t> per_column(const Value* operand, int64_t columns) {
  if (operand == nullptr) return {};
  std::vector<int32_t> numbers = operand->constant->tensor().to_vector<int32_t>();
  numbers.resize(columns, int32_t{numbers.front()});
  return numbers;
}

std::shared_ptr<const ByteWeights> pack_bytes(const Site& site, int64_t panel,
                                              const WeightLayout& layout) {
  if (layout.depth > std::numeric_limits<int32_t>::max()) size_overflow();
  const Constant& weights = *site.node().input(ops::kWeightsInput)->constant;
  const int64_t columns = layout.groups * layout.columns;
  Packing packing{layout,
                  panel,
                  weights.dtype(),
                  weights.shape(),
                  per_column(site.node().input(ops::kWeightZerosInput), columns),
                  site.allocator()};
  packing.zero_points.resize(columns);
  std::string key = fmt::format("quads {} {} {} ", panel, layout.groups, layout.taps);
  key.append(packing.zero_points.begin(), packing.zero_points.end());
  return weights.packed(
      key, [&](const Tensor& tensor) { return packing.pack(tensor); },
      [packing](const ByteWeights& packed) { return packing.unpack(packed); });
}

}  // namespace sprat::cpu
