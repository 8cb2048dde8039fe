// Operators that pick elements by indices that are data, and so are checked in each run.
#include <cstring>

#include "core/strided.h"
#include "ops/checks.h"
#include "ops/families.h"
#include "ops/lanes.h"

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

Step bind_gather(const Site& site) {
  const Lanes data(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  const int64_t count = element_count(site.input_shape(1));
  const size_t bytes = data.inner * size_of(site.input_dtype(0));
  return IndexTypes::dispatch(site.input_dtype(1), [&]<class Index>(Index) {
    return Step{[=](const Frame& frame) {
      const auto* indices = frame.input<Index>(1);
      std::byte* target = frame.output();
      for (int64_t block = 0; block < data.outer; ++block) {
        const std::byte* source = frame.input(0) + block * data.length * bytes;
        for (int64_t i = 0; i < count; ++i, target += bytes) {
          std::memcpy(target, source + checked_index(indices[i], data.length) * bytes, bytes);
        }
      }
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

Step bind_gather_elements(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  const Shape shape = site.output_shape();
  const int64_t size = site.input_shape(0)[axis];
  Shape strides = dense_strides(site.input_shape(0));
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  const StridedLoop<2> loop(shape, {dense_strides(shape), strides});
  const size_t width = size_of(site.input_dtype(0));
  return IndexTypes::dispatch(site.input_dtype(1), [&]<class Index>(Index) {
    return Step{[=](const Frame& frame) {
      const int64_t step = loop.row().strides[1];
      loop.for_each_row([&](const StridedLoop<2>::Offsets& at, int64_t length) {
        const Index* indices = frame.input<Index>(1) + at[0];
        for (int64_t i = 0; i < length; ++i) {
          const int64_t from = at[1] + i * step + checked_index(indices[i], size) * axis_stride;
          std::memcpy(frame.output() + (at[0] + i) * width, frame.input(0) + from * width, width);
        }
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
