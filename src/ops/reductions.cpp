#include <algorithm>
#include <memory>

#include "core/strided.h"
#include "ops/reducers.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void settle_reduction(Node& node, Ints axes) {
  const Value& x = *node.input(0);
  const bool keeps = flag(node.attributes, "keepdims", true);
  std::sort(axes.begin(), axes.end());
  Dims shape;
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    const bool is_reduced = std::binary_search(axes.begin(), axes.end(), axis);
    if (!is_reduced || keeps) shape.push_back(is_reduced ? 1 : x.shape[axis]);
  }
  node.attributes.set("reduced_axes", std::move(axes));
  node.attributes.set("keepdims", int64_t{keeps ? 1 : 0});
  node.output()->set_type(x.dtype, std::move(shape));
}

template <class Allowed>
void infer_reduction(Node& node) {
  const Value& x = *node.input(0);
  expect_type<Allowed>(x);
  const Ints axes = listed_axes(node.input(1), x.rank(), 0);
  const bool takes_all = axes.empty() && !flag(node.attributes, "noop_with_empty_axes");
  settle_reduction(node, takes_all ? listed_axes(nullptr, x.rank(), x.rank()) : axes);
}

void infer_global_pool(Node& node) {
  const Value& x = *node.input(0);
  expect_type<FloatTypes>(x);
  expect_rank_at_least(x, 2);
  const Ints all = listed_axes(nullptr, x.rank(), x.rank());
  settle_reduction(node, {all.begin() + 2, all.end()});
}

// The loops of one reducer on one type. There is a reducer in scratch space for each output.
struct Reduction {
  size_t reducer_size;
  void (*start)(void* reducers, int64_t outputs);
  void (*add)(void* reducers, int64_t step, const void* input, int64_t length);
  void (*finish)(const void* reducers, int64_t outputs, int64_t count, void* output);
};

template <class T, class Reducer>
constexpr Reduction kReduction{
    sizeof(Reducer),
    [](void* reducers, int64_t outputs) {
      std::uninitialized_fill_n(static_cast<Reducer*>(reducers), outputs, Reducer{});
    },
    [](void* reducers, int64_t step, const void* input, int64_t length) {
      const T* x = static_cast<const T*>(input);
      auto* all = static_cast<Reducer*>(reducers);
      if (step != 0) {
        for (int64_t i = 0; i < length; ++i) all[i].add(x[i]);
        return;
      }
      Reducer one = *all;  // A copy can stay in registers.
      for (int64_t i = 0; i < length; ++i) one.add(x[i]);
      *all = one;
    },
    [](const void* reducers, int64_t outputs, int64_t count, void* output) {
      for (int64_t i = 0; i < outputs; ++i) {
        static_cast<T*>(output)[i] = static_cast<const Reducer*>(reducers)[i].result(count);
      }
    }};

Step bind_loops(const Site& site, const Reduction& reduction) {
  const Shape shape = site.input_shape(0);
  Shape kept = shape;
  for (const int64_t axis : site.attributes().get<Ints>("reduced_axes")) kept[axis] = 1;
  const int64_t outputs = element_count(kept);
  const StridedLoop<2> loop(shape, {broadcast_strides(kept, kept.size()), dense_strides(shape)});
  const size_t width = size_of(site.input_dtype(0));
  // Threads share out the first axis, if each output lies under one of its indices; or else the
  // columns of a matrix whose rows are reduced.
  constexpr int64_t kGrain = 1 << 14;
  const int64_t blocks = loop.axes()[0].strides[0] != 0 ? loop.axes()[0].size : 1;
  const int64_t block = loop.count() / blocks;
  const bool shares_columns = blocks == 1 && loop.axes().size() == 2 && loop.count() > 0;
  const auto run = [=](const Frame& frame) {
    reduction.start(frame.scratch, outputs);
    const auto add = [&](int64_t begin, int64_t end) {
      loop.for_each_row(begin, end, [&](const auto& at, int64_t length) {
        reduction.add(frame.scratch + at[0] * reduction.reducer_size, loop.row().strides[0],
                      frame.input(0) + at[1] * width, length);
      });
    };
    if (shares_columns) {
      constexpr int64_t kNarrowest = 128;
      frame.team.for_ranges(outputs, std::max(kNarrowest, kGrain / (block / outputs)),
                            [&](int64_t begin, int64_t end) {
                              for (int64_t row = 0; row < block; row += outputs)
                                add(row + begin, row + end);
                            });
    } else {
      frame.team.for_ranges(blocks, kGrain / (block + 1),
                            [&](int64_t begin, int64_t end) { add(begin * block, end * block); });
    }
    reduction.finish(frame.scratch, outputs, loop.count() / outputs, frame.output());
  };
  return {run, checked_mul<size_t>(outputs, reduction.reducer_size)};
}

template <class Allowed, template <class> class Reducer>
Step bind_reduction(const Site& site) {
  return bind_loops(site, Allowed::dispatch(site.input_dtype(0),
                                            []<class T>(T) { return kReduction<T, Reducer<T>>; }));
}

template <template <class> class Reducer, class Allowed = WideTypes>
constexpr Operator reduce(std::string_view name) {
  return {.name = name,
          .inputs = {1, 2},
          .attributes = "keepdims noop_with_empty_axes",
          .infer = infer_reduction<Allowed>,
          .bind = bind_reduction<Allowed, Reducer>};
}

template <template <class> class Reducer>
constexpr Operator global_pool(std::string_view name) {
  return {.name = name, .infer = infer_global_pool, .bind = bind_reduction<FloatTypes, Reducer>};
}

constexpr std::array kOperators{
    reduce<reducers::Sum>("ReduceSum"),
    reduce<reducers::Mean>("ReduceMean"),
    reduce<reducers::Product>("ReduceProd"),
    reduce<reducers::SumSquare>("ReduceSumSquare"),
    reduce<reducers::L1>("ReduceL1"),
    reduce<reducers::L2>("ReduceL2"),
    reduce<reducers::LogSum>("ReduceLogSum"),
    reduce<reducers::LogSumExp>("ReduceLogSumExp"),
    reduce<reducers::Max, ComputeTypes>("ReduceMax"),
    reduce<reducers::Min, ComputeTypes>("ReduceMin"),
    global_pool<reducers::Mean>("GlobalAveragePool"),
    global_pool<reducers::Max>("GlobalMaxPool"),
};

}  // namespace

std::span<const Operator> reduction_operators() { return kOperators; }

}  // namespace sprat::ops
