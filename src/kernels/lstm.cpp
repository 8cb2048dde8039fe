#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lstm.cpp"
#include "kernels/lstm.h"

#include <hwy/foreach_target.h>

#include "kernels/beside.h"
#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// With four gates, that makes enough sums to keep two FMA units with a latency of four busy.
constexpr int kUnitVectors = 2;
constexpr int64_t kUnits = kUnitVectors * kLanes;

HWY_INLINE void add_up(const LstmTerms& terms, float* totals) {
  Vector sums[4 * kUnitVectors];
  SPRAT_UNROLL for (Vector& total : sums) total = zeros();
  const float* weights = terms.weights;
  for (const float h : terms.h) {
    SPRAT_UNROLL for (Vector& total : sums) {
      total = hn::MulAdd(splat(h), Whole::load(weights), total);
      weights += kLanes;
    }
  }
  SPRAT_UNROLL for (int v = 0; v < 4 * kUnitVectors; ++v)
      Whole::store(sums[v], totals + v * kLanes);
}

void sum(const LstmTerms& terms, float* sums) { add_up(terms, sums); }

void step(const LstmTerms& terms, const LstmUnits& units) {
  const int64_t hidden = units.hidden;
  HWY_ALIGN float gates[4 * kUnits];
  add_up(terms, gates);
  for_vectors(units.count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const auto gate = [&](int64_t index) SPRAT_LAMBDA {
      const int64_t at = index * hidden + i;
      Vector given = lanes.load(units.projected + at);
      if (units.biases != nullptr) {
        given += lanes.load(units.biases + at) + lanes.load(units.biases + 4 * hidden + at);
      }
      const int64_t own = index * kUnits + i;
      return given + (Whole::load(gates + own) + Whole::load(units.sums + own));
    };
    const Vector c = gated(lanes.load(units.c + i), gate(2), 1) + gated(tanh(gate(3)), gate(0), 1);
    lanes.store(c, units.c + i);
    lanes.store(gated(tanh(c), gate(1), 1), units.next_h + i);
  });
}

}  // namespace

const LstmKernels* lstm_table() {
  static constexpr LstmKernels kOwn{kUnits, sum, step};
  return &kOwn;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const LstmKernels& lstm_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, lstm_table);
}

}  // namespace sprat::kernels
#endif
