#include "ops/remap.h"

#include <algorithm>

#include "ops/rules.h"

namespace sprat::ops {
namespace {

struct Axis {
  Tensor offsets;  // Into the input, for each output index; or kOutside.
  int64_t block;   // Output elements for each index.
};

template <class T>
void remap(std::span<const Axis> axes, const T* x, T fill, T* y) {
  for (const int64_t offset : axes[0].offsets.elements<int64_t>()) {
    if (offset == kOutside) {
      std::fill_n(y, axes[0].block, fill);
    } else if (axes.size() == 1) {
      *y = x[offset];
    } else {
      remap(axes.subspan(1), x + offset, fill, y);
    }
    y += axes[0].block;
  }
}

}  // namespace

Step bind_remap(const Site& site, const IndexSource& source, std::optional<size_t> fill_input) {
  const Shape shape = site.output_shape();
  const Shape blocks = dense_strides(shape);
  const Shape strides = dense_strides(site.input_shape(0));
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Tensor offsets(DType::kInt64, {shape[axis]}, site.allocator(), "a table of indices");
    for (int64_t i = 0; i < shape[axis]; ++i) {
      const int64_t index = source(axis, i);
      offsets.data<int64_t>()[i] = index == kOutside ? kOutside : index * strides[axis];
    }
    axes.push_back({offsets, blocks[axis]});
  }
  if (axes.empty()) axes.push_back({Tensor::of<int64_t>({0}, {1}, site.allocator()), 1});
  const DType fill_dtype = fill_input ? dtype_if_present(site, *fill_input) : DType::kUndefined;
  return ComputeTypes::dispatch(site.output_dtype(), [&]<class T>(T zero) {
    return Step{[=](const Frame& frame) {
      const T fill = fill_input ? scalar_as(frame.input(*fill_input), fill_dtype, zero) : zero;
      remap<T>(axes, frame.input<T>(0), fill, frame.output<T>());
    }};
  });
}

}  // namespace sprat::ops
