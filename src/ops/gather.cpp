// Operators that pick elements by indices that are data, and so are checked in each run.
#include <cstring>

#include "core/strided.h"
#include "ops/checks.h"
#include "ops/lanes.h"
#include "ops/widths.h"

namespace sprat::ops {
namespace {

[[noreturn]] void refuse_indices(const Node& node) {
  fail(Fault::kInput, "indices of shape {} do not fit data of shape {}",
       to_string(node.input(1)->shape), to_string(node.input(0)->shape));
}

void infer_gather(Node& node) {
  const Value& data = *node.input(0);
  const Value& indices = *node.input(1);
  expect_type<IndexTypes>(indices);
  const int64_t axis = settle_axis(node, 0);
  Dims shape = data.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  node.output()->set_type(data.dtype, std::move(shape));
}

// Bytes that are worth handing to another thread.
constexpr int64_t kGrainBytes = 1 << 16;

// Calls `body` with a zero of the indices' type, and a stand-in for the elements'.
template <class Body>
Step dispatch_gather(const Site& site, const Body& body) {
  return IndexTypes::dispatch(site.input_dtype(1), [&](auto index) {
    return dispatch_width(site.input_dtype(0), [&](auto element) { return body(index, element); });
  });
}

Step bind_gather(const Site& site) {
  const Lanes data(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  const int64_t count = element_count(site.input_shape(1));
  return dispatch_gather(site, [&]<class Index, class T>(Index, T) {
    const auto copy = [=](const Frame& frame, int64_t begin, int64_t end) {
      const Lanes lanes = data;  // A copy, which the stores below cannot be taken to change.
      const auto* indices = frame.input<Index>(1);
      const T* source = frame.input<T>(0) + begin / count * lanes.length * lanes.inner;
      T* target = frame.output<T>() + begin * lanes.inner;
      for (int64_t i = begin % count; begin < end; ++begin, target += lanes.inner) {
        const T* slice = source + checked_index(indices[i], lanes.length) * lanes.inner;
        if (lanes.inner == 1) {
          *target = *slice;
        } else {
          std::copy_n(slice, lanes.inner, target);
        }
        if (++i < count) continue;
        i = 0;
        source += lanes.length * lanes.inner;
      }
    };
    return Step{[=](const Frame& frame) {
      frame.team.for_ranges(data.outer * count, kGrainBytes / sizeof(T) / data.inner,
                            [&](int64_t begin, int64_t end) { copy(frame, begin, end); });
    }};
  });
}

void infer_gather_elements(Node& node) {
  const Value& data = *node.input(0);
  const Value& indices = *node.input(1);
  expect_type<IndexTypes>(indices);
  const size_t axis = settle_axis(node, 0);
  if (indices.rank() != data.rank()) refuse_indices(node);
  for (size_t i = 0; i < data.rank(); ++i) {
    if (i != axis && indices.shape[i] > data.shape[i]) refuse_indices(node);
  }
  node.output()->set_type(data.dtype, indices.shape);
}

struct IndexedAxis {
  int64_t size;
  int64_t stride;
};

template <class T, class Index>
void gather_row(const T* x, int64_t step, const Index* indices, IndexedAxis axis, std::span<T> y) {
  if (step == 0 && axis.stride == 1) {
#pragma GCC unroll 4
    for (T& element : y) {
      // One comparison passes all but the indices that count from the back.
      const int64_t index = *indices++;
      if (static_cast<uint64_t>(index) < static_cast<uint64_t>(axis.size)) [[likely]] {
        element = x[index];
      } else {
        element = x[checked_index(index, axis.size)];
      }
    }
    return;
  }
  for (T& element : y) {
    element = x[checked_index(*indices++, axis.size) * axis.stride];
    x += step;
  }
}

Step bind_gather_elements(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  const Shape shape = site.output_shape();
  const int64_t size = site.input_shape(0)[axis];
  Shape strides = dense_strides(site.input_shape(0));
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  const StridedLoop<2> loop(shape, {dense_strides(shape), strides});
  return dispatch_gather(site, [&]<class Index, class T>(Index, T) {
    return Step{[=](const Frame& frame) {
      const auto copy_row = [&](const StridedLoop<2>::Offsets& at, int64_t length) {
        gather_row(frame.input<T>(0) + at[1], loop.row().strides[1], frame.input<Index>(1) + at[0],
                   {size, axis_stride}, std::span(frame.output<T>() + at[0], length));
      };
      frame.team.for_ranges(loop.count(), kGrainBytes / sizeof(T), [&](int64_t begin, int64_t end) {
        loop.for_each_row(begin, end, copy_row);
      });
    }};
  });
}

void infer_gather_nd(Node& node) {
  const Value& data = *node.input(0);
  const Value& indices = *node.input(1);
  expect_type<IndexTypes>(indices);
  const int64_t batch_axes = node.attributes.get<int64_t>("batch_dims", 0);
  if (batch_axes < 0 || batch_axes >= std::min(std::ssize(data.shape), std::ssize(indices.shape))) {
    refuse_indices(node);
  }
  const int64_t depth = indices.shape.back().pin();
  if (depth > std::ssize(data.shape) - batch_axes ||
      !std::equal(data.shape.begin(), data.shape.begin() + batch_axes, indices.shape.begin())) {
    refuse_indices(node);
  }
  Dims shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), data.shape.begin() + batch_axes + depth, data.shape.end());
  node.output()->set_type(data.dtype, std::move(shape));
}

Step bind_gather_nd(const Site& site) {
  const int64_t batch_axes = site.attributes().get<int64_t>("batch_dims", 0);
  const Shape shape = site.input_shape(0);
  const Shape index_shape = site.input_shape(1);
  const int64_t end = batch_axes + index_shape.back();
  const Shape indexed(shape.begin() + batch_axes, shape.begin() + end);
  const Lanes data(shape, batch_axes, end);
  const int64_t count = Lanes(index_shape, batch_axes, index_shape.size() - 1).length;
  const size_t bytes = data.inner * size_of(site.input_dtype(0));
  return IndexTypes::dispatch(site.input_dtype(1), [&]<class Index>(Index) {
    return Step{[=](const Frame& frame) {
      const auto* index = frame.input<Index>(1);
      std::byte* target = frame.output();
      for (int64_t batch = 0; batch < data.outer; ++batch) {
        for (int64_t i = 0; i < count; ++i, target += bytes) {
          int64_t slice = batch;
          for (const int64_t size : indexed) slice = slice * size + checked_index(*index++, size);
          std::memcpy(target, frame.input(0) + slice * bytes, bytes);
        }
      }
    }};
  });
}

constexpr std::array kOperators{
    Operator{.name = "Gather",
             .inputs = {2, 2},
             .attributes = "axis",
             .flow = Flow::kMovesFirst,
             .infer = infer_gather,
             .bind = bind_gather},
    Operator{.name = "GatherElements",
             .inputs = {2, 2},
             .attributes = "axis",
             .infer = infer_gather_elements,
             .bind = bind_gather_elements},
    Operator{.name = "GatherND",
             .inputs = {2, 2},
             .attributes = "batch_dims",
             .infer = infer_gather_nd,
             .bind = bind_gather_nd},
};

}  // namespace

std::span<const Operator> gather_operators() { return kOperators; }

}  // namespace sprat::ops
