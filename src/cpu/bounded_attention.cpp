// The mask is written for a few queries at a time, and never for all.
#include <limits>

#include "cpu/binders.h"
#include "cpu/work.h"

namespace sprat::cpu {
namespace {

using kernels::kAttentionRows;

enum Input : size_t { kQ, kK, kV, kFirstKeys, kKeyEnds, kTerms };

constexpr float kNever = -std::numeric_limits<float>::infinity();

class BoundedAttention {
 public:
  BoundedAttention(const Site& site, const Kernels& kernels)
      : kernels_(&kernels),
        q_(site.input_shape(kQ)),
        v_(site.input_shape(kV)),
        terms_(site.has_input(kTerms) ? site.input_shape(kTerms) : Shape()),
        scale_(site.attributes().get<float>("scale")),
        cap_(site.attributes().get<float>("softcap")),
        hidden_(site.attributes().get<float>("hidden")),
        queries_(q_[2], kAttentionRows, divide_up<int64_t>(4 * site.threads(), q_[0] * q_[1])),
        mask_floats_(round_up(checked_mul(kAttentionRows, keys()), kLineFloats)),
        scratch_(
            checked_add(mask_floats_, kernels.attention_scratch_floats(keys(), q_[3], v_[3]))) {}

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    for_each_product(frame.team, q_[0] * q_[1] * queries_.parts(), [&](int64_t task, int thread) {
      const Range all = queries_[task % queries_.parts()];
      for (int64_t first = all.begin; first < all.end; first += kAttentionRows) {
        frame.team.poll_stop();
        attend(frame, task / queries_.parts(), {first, std::min(first + kAttentionRows, all.end)},
               /*is_packed=*/first > all.begin, scratch_.of(frame.scratch, thread));
      }
    });
  }

 private:
  int64_t keys() const { return v_[2]; }

  // Heads are numbered on through the batch.
  void attend(const Frame& frame, int64_t head, Range queries, bool is_packed, float* mask) const {
    std::array<bool, kAttentionRows> is_blind{};
    for (int64_t i = 0; i < queries.size(); ++i) {
      is_blind[i] = write_mask(frame, head, queries.begin + i, mask + i * keys());
    }
    const auto rows = [&](Input input, int64_t first, int64_t count, int64_t depth) {
      return kernels::Matrix{frame.input<float>(input) + first * depth, count, depth, depth};
    };
    const int64_t first_query = head * q_[2] + queries.begin;
    const int64_t first_key = head / (q_[1] / v_[1]) * keys();
    const int64_t output_stride = q_[1] * v_[3];
    float* output = frame.output<float>() + (head / q_[1] * q_[2] + queries.begin) * output_stride +
                    head % q_[1] * v_[3];
    kernels_->attend({.q = rows(kQ, first_query, queries.size(), q_[3]),
                      .k = rows(kK, first_key, keys(), q_[3]),
                      .v = rows(kV, first_key, keys(), v_[3]),
                      .mask = mask,
                      .mask_stride = keys(),
                      .scale = scale_,
                      .output = output,
                      .output_stride = output_stride,
                      .cap = cap_,
                      .is_packed = is_packed},
                     mask + mask_floats_);
    for (int64_t i = 0; i < queries.size(); ++i) {
      if (is_blind[i]) std::fill_n(output + i * output_stride, v_[3], 0.0F);
    }
  }

  // Returns whether the query sees no key.
  bool write_mask(const Frame& frame, int64_t head, int64_t query, float* row) const {
    const int64_t sequence = head / q_[1];
    const auto bound = [&](Input input, int64_t least) {
      return std::clamp(frame.input<int64_t>(input)[sequence * q_[2] + query], least, keys());
    };
    const int64_t first = bound(kFirstKeys, 0);
    const int64_t end = bound(kKeyEnds, first);
    std::fill(row, row + first, hidden_);
    std::fill(row + end, row + keys(), hidden_);
    if (const auto* terms = frame.input<float>(kTerms)) {
      const int64_t plane = sequence % terms_[0] * terms_[1] + head % terms_[1];
      terms += (plane * terms_[2] + query % terms_[2]) * keys();
      std::copy(terms + first, terms + end, row + first);
    } else {
      std::fill(row + first, row + end, 0.0F);
    }
    return (hidden_ == kNever || end - first == keys()) &&
           std::all_of(row + first, row + end, [](float term) { return term == kNever; });
  }

  const Kernels* kernels_;
  Shape q_;
  Shape v_;
  Shape terms_;
  float scale_;
  float cap_;
  float hidden_;
  Partition queries_;
  int64_t mask_floats_;
  ThreadScratch scratch_;
};

}  // namespace

std::optional<Step> bind_bounded_attention(const Site& site, const Kernels& kernels) {
  const BoundedAttention run(site, kernels);
  return Step{run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
