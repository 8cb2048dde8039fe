// Operators that put elements at indices that are data, and so are checked in each run. Updates
// are applied in order, so of two for one place the last stays.
#include <algorithm>
#include <cstring>

#include "core/strided.h"
#include "ops/attribute_checks.h"
#include "ops/formula.h"
#include "ops/lanes.h"
#include "ops/numbers.h"
#include "ops/widths.h"

namespace sprat::ops {
namespace {

enum class Merge { kReplace, kAdd, kMultiply, kMax, kMin, kMean };

Merge merge_of(const Attributes& attributes) {
  return choice<Merge>(attributes, "reduction", {"none", "add", "mul", "max", "min", "mean"});
}

// The updates are slices of `length` elements, and each has an offset in the output.
struct Slices {
  std::span<const int64_t> offsets;
  int64_t length;
  void* output;
  const void* updates;

  // Calls body(output element, update, the former's offset).
  template <class T, class Body>
  void for_each(const Body& body) const {
    const T* update = static_cast<const T*>(updates);
    for (const int64_t offset : offsets) {
      for (int64_t i = offset; i < offset + length; ++i) {
        body(static_cast<T*>(output)[i], *update++, i);
      }
    }
  }
};

template <class T>
void combine(Merge merge, const Slices& slices) {
  slices.for_each<T>([merge](T& y, T update, int64_t /*offset*/) {
    y = merge == Merge::kAdd        ? static_cast<T>(static_cast<Wrapping<T>>(y) + update)
        : merge == Merge::kMultiply ? static_cast<T>(static_cast<Wrapping<T>>(y) * update)
        : merge == Merge::kMax      ? larger(y, update)
                                    : smaller(y, update);
  });
}

__extension__ using Int128 = __int128;

// Wide enough that the sum cannot overflow.
template <class T>
struct Tally {
  std::conditional_t<std::is_integral_v<T>, Int128, long double> total;
  int64_t count;
};

// The mean of integers is rounded down.
template <class T>
void average(const Slices& slices, Tally<T>* tallies) {
  slices.for_each<T>([&](T y, T /*update*/, int64_t i) {
    tallies[i] = {static_cast<decltype(Tally<T>::total)>(y), 1};
  });
  slices.for_each<T>([&](T& y, T update, int64_t i) {
    const auto total = tallies[i].total += update;
    const int64_t count = ++tallies[i].count;
    y = static_cast<T>(total / count);
    if constexpr (std::is_integral_v<T>) y -= total % count < 0 ? 1 : 0;
  });
}

using Locate = std::function<void(const Frame& frame, int64_t* offsets)>;

Step bind_scatter(const Site& site, int64_t length, const Locate& locate) {
  const DType dtype = site.output_dtype();
  const Merge merge = merge_of(site.attributes());
  const size_t bytes = byte_size(dtype, site.output_shape());
  const size_t count = element_count(site.input_shape(2)) / length;
  const size_t table_bytes = round_up(checked_mul(count, sizeof(int64_t)), kAlignment);
  const size_t tallies = merge == Merge::kMean ? element_count(site.output_shape()) : 0;
  const auto run = [=](const Frame& frame) {
    std::memcpy(frame.output(), frame.input(0), bytes);
    auto* offsets = reinterpret_cast<int64_t*>(frame.scratch);
    locate(frame, offsets);
    const Slices slices{{offsets, count}, length, frame.output(), frame.input(2)};
    if (merge == Merge::kReplace && length > 1) {
      const size_t width = size_of(dtype);
      for (size_t i = 0; i < count; ++i) {
        std::memcpy(frame.output() + offsets[i] * width, frame.input(2) + i * length * width,
                    length * width);
      }
    } else if (merge == Merge::kReplace) {
      dispatch_width(dtype, [&]<class T>(T) {
        slices.for_each<T>([](T& y, T update, int64_t /*offset*/) { y = update; });
      });
    } else if (merge == Merge::kMean) {
      NumberTypes::dispatch(dtype, [&]<class T>(T) {
        average(slices, reinterpret_cast<Tally<T>*>(frame.scratch + table_bytes));
      });
    } else {
      ComputeTypes::dispatch(dtype, [&]<class T>(T) { combine<T>(merge, slices); });
    }
  };
  return {run, checked_add(table_bytes, checked_mul(tallies, sizeof(Tally<int64_t>)))};
}

void infer_scatter(Node& node, bool indices_fit) {
  const Value& data = *node.input(0);
  if (!indices_fit) {
    fail(Fault::kInput, "indices of shape {} do not fit data of shape {}",
         to_string(node.input(1)->shape), to_string(data.shape));
  }
  expect_type<IndexTypes>(*node.input(1));
  expect_same_type(data, node.input(2));
  if (merge_of(node.attributes) != Merge::kReplace) expect_type<ComputeTypes>(data);
  node.output()->set_type(data.dtype, data.shape);
}

void infer_scatter_elements(Node& node) {
  const Dims& data = node.input(0)->shape;
  const Dims& indices = node.input(1)->shape;
  const size_t axis = settle_axis(node, 0);
  bool fits = indices.size() == data.size();
  for (size_t i = 0; fits && i < data.size(); ++i) fits = i == axis || indices[i] <= data[i];
  infer_scatter(node, fits);
  expect_shape(node.input(2), indices);
}

Step bind_scatter_elements(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  const Shape shape = site.input_shape(1);
  const int64_t size = site.output_shape()[axis];
  Shape strides = dense_strides(site.output_shape());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  const StridedLoop<1> loop(shape, {strides});
  return bind_scatter(site, 1, IndexTypes::dispatch(site.input_dtype(1), [&]<class Index>(Index) {
                        return Locate([=](const Frame& frame, int64_t* offsets) {
                          const auto* index = frame.input<Index>(1);
                          const int64_t step = loop.row().strides[0];
                          loop.for_each_row([&](const StridedLoop<1>::Offsets& at, int64_t length) {
                            for (int64_t i = 0; i < length; ++i) {
                              *offsets++ =
                                  at[0] + i * step + checked_index(*index++, size) * axis_stride;
                            }
                          });
                        });
                      }));
}

void infer_scatter_nd(Node& node) {
  const Dims& data = node.input(0)->shape;
  const Dims& indices = node.input(1)->shape;
  infer_scatter(node, !indices.empty() && indices.back() <= std::ssize(data));
  Dims shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + indices.back().pin(), data.end());
  expect_shape(node.input(2), shape);
}

Step bind_scatter_nd(const Site& site) {
  const Shape shape = site.output_shape();
  const Shape indexed(shape.begin(), shape.begin() + site.input_shape(1).back());
  const int64_t length = Lanes(shape, 0, indexed.size()).inner;
  const int64_t count = element_count(site.input_shape(2)) / length;
  const Locate locate = IndexTypes::dispatch(site.input_dtype(1), [&]<class Index>(Index) {
    return Locate([=](const Frame& frame, int64_t* offsets) {
      const auto* index = frame.input<Index>(1);
      for (int64_t i = 0; i < count; ++i) {
        int64_t slice = 0;
        for (const int64_t size : indexed) slice = slice * size + checked_index(*index++, size);
        offsets[i] = slice * length;
      }
    });
  });
  return bind_scatter(site, length, locate);
}

Dims unpooled_shape(const Node& node) {
  Dims shape = node.input(0)->shape;
  if (node.input(2) != nullptr) {
    expect_shape(node.input(2), {std::ssize(shape)});
    return listed_sizes(*node.input(2));
  }
  const size_t axes = shape.size() - 2;
  const Ints kernel = window_list(node.attributes, "kernel_shape", axes, 1);
  const Ints strides = window_list(node.attributes, "strides", axes, 1);
  const Ints pads = window_list(node.attributes, "pads", 2 * axes, 0);
  for (size_t i = 0; i < axes; ++i) {
    shape[i + 2] = max((shape[i + 2] - 1) * strides[i] + (kernel[i] - pads[i] - pads[axes + i]), 0);
  }
  return shape;
}

void infer_unpool(Node& node) {
  const Value& x = *node.input(0);
  expect_type<FloatTypes>(x);
  expect_type<Types<int64_t>>(*node.input(1));
  expect_rank_at_least(x, 3);
  expect_shape(node.input(1), x.shape);
  node.output()->set_type(x.dtype, unpooled_shape(node));
}

Step bind_unpool(const Site& site) {
  const int64_t count = element_count(site.input_shape(0));
  const int64_t size = element_count(site.output_shape());
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      const T* x = frame.input<T>(0);
      T* y = frame.output<T>();
      std::memset(y, 0, size * sizeof(T));
      for (const int64_t place : std::span(frame.input<int64_t>(1), count)) {
        if (place < 0 || place >= size) {
          fail(Fault::kInput, "index {} is out of range for a result of {} elements", place, size);
        }
        y[place] = *x++;
      }
    }};
  });
}

Value* old_scatter(const Formula& f) {
  return f("ScatterElements", f.node().inputs, f.attributes());
}

constexpr std::array kOperators{
    Operator{.name = "ScatterElements",
             .inputs = {3, 3},
             .attributes = "axis reduction",
             .infer = infer_scatter_elements,
             .bind = bind_scatter_elements,
             .check = by_reading<merge_of>},
    Operator{.name = "ScatterND",
             .inputs = {3, 3},
             .attributes = "reduction",
             .infer = infer_scatter_nd,
             .bind = bind_scatter_nd,
             .check = by_reading<merge_of>},
    Operator{.name = "Scatter",
             .inputs = {3, 3},
             .attributes = "axis",
             .expand = defined_by<old_scatter>},
    Operator{.name = "MaxUnpool",
             .inputs = {2, 3},
             .attributes = "kernel_shape pads strides",
             .infer = infer_unpool,
             .bind = bind_unpool},
};

}  // namespace

std::span<const Operator> scatter_operators() { return kOperators; }

}  // namespace sprat::ops
