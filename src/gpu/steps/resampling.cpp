// Pad and Resize, from the same tables as their plain implementations.
#include "ops/resampling.h"

#include <algorithm>

#include "gpu/steps/binders.h"
#include "ops/lanes.h"
#include "ops/remap.h"

namespace sprat::gpu {
namespace {

template <class T>
Operand upload_table(const Builder& builder, const std::vector<T>& entries) {
  return builder.upload(Tensor::of(entries, {std::ssize(entries)}, builder.site().allocator()));
}

// As ops::bind_remap.
void add_remap(Builder& builder, const ops::IndexSource& source,
               const std::optional<Operand>& fill = std::nullopt) {
  const Shape from = builder.site().input_shape(0);
  const Shape strides = dense_strides(from);
  Shape sizes = builder.site().output_shape();
  const auto is_unchanged = [&](size_t axis) {
    for (int64_t i = 0; i < sizes[axis]; ++i) {
      if (source(axis, i) != i) return false;
    }
    return sizes[axis] == from[axis];
  };
  int64_t run = 1;
  for (; !sizes.empty() && is_unchanged(sizes.size() - 1); sizes.pop_back()) run *= sizes.back();
  if (sizes.empty())
    return builder.add_copy({run}, {builder.output(), {1}}, {builder.input(0), {1}});

  std::vector<int32_t> table;
  Shape starts;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    starts.push_back(std::ssize(table));
    for (int64_t i = 0; i < sizes[axis]; ++i) {
      const int64_t index = source(axis, i);
      table.push_back(index == ops::kOutside ? -1 : index * strides[axis]);
    }
  }
  sizes.push_back(run);
  const Operand x = builder.input(0);
  const int64_t pack = pack_for({x.dtype}, {run});
  const int64_t packs = element_count(sizes) / pack;
  builder.add(Launch::over("remap", packs)
                  .define("RANK", std::ssize(starts))
                  .define("PACK", pack)
                  .define("NUMBER", number_type(x.dtype))
                  .input("x", x)
                  .input("fill", fill)
                  .input("table", upload_table(builder, table))
                  .output("y", builder.output())
                  .number("packs", packs)
                  .numbers("sizes", sizes)
                  .numbers("table_starts", starts));
}

void add_filter(Builder& builder, const ops::Lanes& lanes, int64_t length,
                const ops::Filter& filter, const Operand& x, const Operand& y) {
  const Shape sizes{lanes.outer, length, lanes.inner};
  const int64_t pack = pack_for({x.dtype}, {lanes.inner});
  const int64_t packs = element_count(sizes) / pack;
  builder.add(Launch::over("resample", packs)
                  .define("PACK", pack)
                  .input("x", x)
                  .input("indices", builder.upload(filter.indices))
                  .input("weights", upload_table(builder, filter.weights.to_vector<float>()))
                  .output("y", y)
                  .number("packs", packs)
                  .number("length", lanes.length)
                  .number("taps", filter.taps)
                  .numbers("sizes", sizes));
}

}  // namespace

void bind_pad(Builder& builder) {
  add_remap(builder, ops::pad_source(builder.site()), builder.optional_input(2));
}

void bind_resize(Builder& builder) {
  const ops::Resampling resampling(builder.attributes());
  const std::vector<ops::Stretch> stretches = ops::stretches_of(builder.site());
  int64_t passes =
      std::count_if(stretches.begin(), stretches.end(), std::mem_fn(&ops::Stretch::changes));
  if (resampling.is_nearest() || passes == 0) {
    return add_remap(
        builder, [&](size_t axis, int64_t i) { return resampling.nearest(stretches[axis], i); });
  }
  Shape shape = builder.site().input_shape(0);
  Operand x = builder.input(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const ops::Stretch& stretch = stretches[axis];
    if (!stretch.changes()) continue;
    const ops::Lanes lanes(shape, axis);
    shape[axis] = stretch.to;
    const Operand y =
        --passes == 0 ? builder.output() : builder.scratch(DType::kFloat32, element_count(shape));
    add_filter(builder, lanes, stretch.to, resampling.filter(stretch, builder.site().allocator()),
               x, y);
    x = y;
  }
}

}  // namespace sprat::gpu
