#include "cpu/binders.h"
#include "cpu/work.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

// Each task packs its head's keys and values, so it should have many queries; but a long sequence
// is still cut up, so that a run can be stopped.
constexpr int64_t kMostQueries = 1024;

kernels::AttentionHead head_of(const ops::AttentionShape& shape, const Frame& frame, int64_t batch,
                               int64_t head, Range queries) {
  const auto start = [&](size_t input, const ops::AttentionOperand& operand, int64_t row) {
    return frame.input<float>(input) + operand.offset + batch * operand.strides[0] +
           head * operand.strides[1] + row * operand.strides[2];
  };
  const int64_t output_stride = shape.heads * shape.value_depth;
  return {.q = {start(0, shape.q, queries.begin), queries.size(), shape.depth, shape.q.strides[2]},
          .k = {start(1, shape.k, 0), shape.keys, shape.depth, shape.k.strides[2]},
          .v = {start(2, shape.v, 0), shape.keys, shape.value_depth, shape.v.strides[2]},
          .mask = frame.inputs.size() > 3 ? start(3, shape.mask, queries.begin) : nullptr,
          .mask_stride = shape.mask.strides[2],
          .scale = shape.scale,
          .output = frame.output<float>() +
                    (batch * shape.queries + queries.begin) * output_stride +
                    head * shape.value_depth,
          .output_stride = output_stride};
}

}  // namespace

std::optional<Step> bind_attention(const Site& site, const Kernels& kernels) {
  const ops::AttentionShape shape = ops::attention_shape(site);
  const int64_t heads = shape.batch * shape.heads;
  const int64_t to_fill_threads =
      site.threads() > 1 ? divide_up<int64_t>(4 * site.threads(), heads) : 1;
  const Partition queries(shape.queries, kernels::kAttentionRows,
                          std::max(to_fill_threads, divide_up(shape.queries, kMostQueries)));
  const ThreadScratch scratch(
      kernels.attention_scratch_floats(shape.keys, shape.depth, shape.value_depth));
  const bool zeroes_nan_rows = site.attributes().get<int64_t>("zeroes_nan_rows") != 0;
  const auto run = [=, &kernels](const Frame& frame) {
    for_each_product(frame.team, heads * queries.parts(), [&](int64_t task, int thread) {
      const int64_t head = task / queries.parts();
      kernels::AttentionHead work = head_of(shape, frame, head / shape.heads, head % shape.heads,
                                            queries[task % queries.parts()]);
      work.zeroes_nan_rows = zeroes_nan_rows;
      kernels.attend(work, scratch.of(frame.scratch, thread));
    });
  };
  return Step{run, scratch.bytes(site.threads())};
}

}  // namespace sprat::cpu
