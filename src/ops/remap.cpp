#include "ops/remap.h"

#include <algorithm>

#include "ops/rules.h"
#include "ops/widths.h"

namespace sprat::ops {
namespace {

// Output elements that are worth handing to another thread.
constexpr int64_t kGrain = 1 << 14;

struct Axis {
  Tensor table;
  std::span<const int64_t> offsets;  // Into the input, for each output index; or kOutside.
  int64_t block;                     // Output elements for each index.

  // The longest run of indices whose blocks lie one after another in the input too.
  int64_t run_begin = 0;
  int64_t run_end = 0;

  bool doubles = false;  // Whether it repeats each element once, as most upsampling does.
};

Axis axis_of(const Tensor& table, int64_t block) {
  Axis axis{table, table.elements<int64_t>(), block};
  axis.doubles = block == 1;
  for (int64_t i = 0, begin = 0; i < std::ssize(axis.offsets); ++i) {
    axis.doubles = axis.doubles && axis.offsets[i] == i / 2;
    if (axis.offsets[i] == kOutside) {
      begin = i + 1;
    } else if (i > begin && axis.offsets[i] != axis.offsets[i - 1] + block) {
      begin = i;
    }
    if (i + 1 - begin <= axis.run_end - axis.run_begin) continue;
    axis.run_begin = begin;
    axis.run_end = i + 1;
  }
  return axis;
}

// Writes the blocks of indices [begin, end) of the last axis that changes.
template <class T>
void remap_last(const Axis& axis, int64_t begin, int64_t end, const T* x, T fill, T* y) {
  const int64_t* offsets = axis.offsets.data();
  const int64_t block = axis.block;
  const auto one_by_one = [=](int64_t from, int64_t to) {
    if (block == 1) {
      for (int64_t i = from; i < to; ++i) y[i] = offsets[i] == kOutside ? fill : x[offsets[i]];
      return;
    }
    for (int64_t i = from; i < to; ++i) {
      if (offsets[i] == kOutside) {
        std::fill_n(y + i * block, block, fill);
      } else {
        std::copy_n(x + offsets[i], block, y + i * block);
      }
    }
  };
  if (axis.doubles && begin % 2 == 0 && end % 2 == 0) {
#pragma GCC unroll 4
    for (int64_t i = begin / 2; i < end / 2; ++i) {
      const T element = x[i];
      y[2 * i] = element;
      y[2 * i + 1] = element;
    }
    return;
  }
  const int64_t first = std::clamp(axis.run_begin, begin, end);
  const int64_t last = std::clamp(axis.run_end, begin, end);
  one_by_one(begin, first);
  if (first < last) std::copy_n(x + offsets[first], (last - first) * block, y + first * block);
  one_by_one(last, end);
}

// Writes blocks [begin, end) of the whole output.
template <class T>
void remap(std::span<const Axis> axes, int64_t begin, int64_t end, const T* x, T fill, T* y) {
  const Axis& last = axes.back();
  const int64_t length = std::ssize(last.offsets);
  const T* previous = nullptr;
  for (int64_t row = begin / length; row * length < end; ++row) {
    const T* source = x;
    bool is_inside = true;
    int64_t rest = row;
    for (size_t i = axes.size() - 1; i-- > 0; rest /= std::ssize(axes[i].offsets)) {
      const int64_t offset = axes[i].offsets[rest % axes[i].offsets.size()];
      is_inside = is_inside && offset != kOutside;
      if (is_inside) source += offset;
    }
    const int64_t from = std::max<int64_t>(begin - row * length, 0);
    const int64_t to = std::min(end - row * length, length);
    T* target = y + row * length * last.block;
    if (!is_inside) {
      std::fill(target + from * last.block, target + to * last.block, fill);
    } else if (source == previous) {
      std::copy_n(target - length * last.block, to * last.block, target);
    } else {
      remap_last(last, from, to, source, fill, target);
    }
    previous = is_inside && from == 0 ? source : nullptr;
  }
}

}  // namespace

Step bind_remap(const Site& site, const IndexSource& source, std::optional<size_t> fill_input) {
  const Shape shape = site.output_shape();
  const Shape input = site.input_shape(0);
  const Shape blocks = dense_strides(shape);
  const Shape strides = dense_strides(input);
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Tensor offsets(DType::kInt64, {shape[axis]}, site.allocator(), "a table of indices");
    for (int64_t i = 0; i < shape[axis]; ++i) {
      const int64_t index = source(axis, i);
      offsets.data<int64_t>()[i] = index == kOutside ? kOutside : index * strides[axis];
    }
    axes.push_back(axis_of(offsets, blocks[axis]));
  }
  // Last axes that stay as they are belong to the blocks of the one before.
  for (size_t i = shape.size(); i-- > 1; axes.pop_back()) {
    if (shape[i] != input[i] || axes[i].run_end - axes[i].run_begin != shape[i]) break;
  }
  if (axes.empty()) axes.push_back(axis_of(Tensor::of<int64_t>({0}, {1}, site.allocator()), 1));
  const int64_t count = element_count(shape) / axes.back().block;
  const DType fill_dtype = fill_input ? dtype_if_present(site, *fill_input) : DType::kUndefined;
  const bool is_double = site.output_dtype() == DType::kFloat64;
  return dispatch_width(site.output_dtype(), [&]<class T>(T zero) {
    return Step{[=](const Frame& frame) {
      const void* given = fill_input ? frame.input(*fill_input) : nullptr;
      const double widened = is_double ? scalar_as(given, fill_dtype, 0.0) : 0;
      const T fill = scalar_as(is_double ? &widened : given, fill_dtype, zero);
      frame.team.for_ranges(count, kGrain / axes.back().block, [&](int64_t begin, int64_t end) {
        remap<T>(axes, begin, end, frame.input<T>(0), fill, frame.output<T>());
      });
    }};
  });
}

}  // namespace sprat::ops
