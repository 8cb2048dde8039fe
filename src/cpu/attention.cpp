#include "cpu/binders.h"
#include "cpu/live_tokens.h"
#include "cpu/work.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

// Each task packs its head's keys and values, so it should have many queries; but a long sequence
// is still cut up, so that a run can be stopped.
constexpr int64_t kMostQueries = 1024;

// One sequence's operands, each as a batch of one.
ops::AttentionShape sequence_of(ops::AttentionShape shape, int64_t sequence, const int64_t* live) {
  shape.mask.offset += sequence * shape.mask.strides[0];
  if (live == nullptr) {
    for (auto* x : {&shape.q, &shape.k, &shape.v}) x->offset += sequence * x->strides[0];
    return shape;
  }
  const ops::LiveRun& run = live_runs(live)[sequence];
  for (auto* x : {&shape.q, &shape.k, &shape.v}) x->offset += run.packed_at * x->strides[2];
  shape.mask.offset += run.first * (shape.mask.strides[2] + shape.mask.strides[3]);
  shape.queries = shape.keys = run.count;
  return shape;
}

// `first_row` is where the sequence starts in the output.
kernels::AttentionHead head_of(const ops::AttentionShape& shape, const Frame& frame, int64_t head,
                               Range queries, int64_t first_row) {
  const auto start = [&](size_t input, const ops::AttentionOperand& operand, int64_t row) {
    return frame.input<float>(input) + operand.offset + head * operand.strides[1] +
           row * operand.strides[2];
  };
  const int64_t output_stride = shape.heads * shape.value_depth;
  return {.q = {start(0, shape.q, queries.begin), queries.size(), shape.depth, shape.q.strides[2]},
          .k = {start(1, shape.k, 0), shape.keys, shape.depth, shape.k.strides[2]},
          .v = {start(2, shape.v, 0), shape.keys, shape.value_depth, shape.v.strides[2]},
          .mask = frame.input(3) != nullptr ? start(3, shape.mask, queries.begin) : nullptr,
          .mask_stride = shape.mask.strides[2],
          .scale = shape.scale,
          .output = frame.output<float>() + (first_row + queries.begin) * output_stride +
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
  const bool mask_replaces = site.attributes().has("mask_replaces");
  const auto run = [=, &kernels](const Frame& frame) {
    for_each_product(frame.team, heads * queries.parts(), [&](int64_t task, int thread) {
      const int64_t head = task / queries.parts();
      const int64_t sequence = head / shape.heads;
      const auto* live = frame.input<int64_t>(ops::kLiveInput);
      const ops::AttentionShape one = sequence_of(shape, sequence, live);
      Range rows = queries[task % queries.parts()];
      rows.end = std::min(rows.end, one.queries);
      if (rows.size() <= 0) return;
      kernels::AttentionHead work =
          head_of(one, frame, head % shape.heads, rows,
                  live != nullptr ? live_runs(live)[sequence].packed_at : sequence * shape.queries);
      work.zeroes_nan_rows = zeroes_nan_rows;
      work.mask_replaces = mask_replaces;
      kernels.attend(work, scratch.of(frame.scratch, thread));
    });
  };
  return Step{run, scratch.bytes(site.threads())};
}

}  // namespace sprat::cpu
