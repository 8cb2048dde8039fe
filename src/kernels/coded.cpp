// Weights of a few bits, turned into floats only as they are used.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/coded.cpp"
#include <hwy/foreach_target.h>

#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// A product keeps this many sums for each column, so that no addition waits for the one before.
constexpr int kRun = 4;

// Entries of a table of 16. Where it fits in two vectors, shuffles are far quicker than a gather.
HWY_INLINE Vector look_up(const float* table, Integers codes) {
#if HWY_TARGET == HWY_AVX2
  const auto lanes = hn::IndicesFromVec(kTag, hn::And(codes, splat_integer(7)));
  return hn::IfThenElse(hn::RebindMask(kTag, hn::Gt(codes, splat_integer(7))),
                        hn::TableLookupLanes(Whole::load(table + 8), lanes),
                        hn::TableLookupLanes(Whole::load(table), lanes));
#else
  return hn::GatherIndex(kTag, table, codes);
#endif
}

// Calls use(row, row % kRun, vector, numbers) for one block's weights, before they are scaled.
template <int kBits, bool kHasTable, class Use>
HWY_INLINE void for_each_code(const CodedPanel& panel, int64_t block, const Use& use) {
  constexpr int kPerByte = 8 / kBits;
  Vector zero_points[kPanelVectors];
  SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    zero_points[v] = panel.zero_points != nullptr
                         ? Whole::load(panel.zero_points + block * kPanel + v * kLanes)
                         : splat(1 << (kBits - 1));
  }
  const int64_t end = (block + 1) * panel.block;
  const uint8_t* codes = panel.codes + block * panel.block / kPerByte * kPanel;
  // The next panel comes from memory meanwhile.
  const int64_t panel_bytes = panel.blocks * panel.block / kPerByte * kPanel;
  __builtin_prefetch(panel.scales + (panel.blocks + block) * kPanel);
  for (int64_t row = block * panel.block; row < end;
       row += kRun, codes += kRun / kPerByte * kPanel) {
    SPRAT_UNROLL for (int64_t line = 0; line < kRun / kPerByte * kPanel; line += 64) {
      __builtin_prefetch(codes + panel_bytes + line);
    }
    SPRAT_UNROLL for (int byte = 0; byte < kRun / kPerByte; ++byte) {
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        Integers rest = load_integers(Whole{}, codes + byte * kPanel + v * kLanes);
        SPRAT_UNROLL for (int i = 0; i < kPerByte; ++i, rest = hn::ShiftRight<kBits>(rest)) {
          const Integers code =
              i + 1 < kPerByte ? hn::And(rest, splat_integer((1 << kBits) - 1)) : rest;
          const int place = byte * kPerByte + i;
          use(row + place, place, v,
              kHasTable ? look_up(panel.table, code) : hn::ConvertTo(kTag, code) - zero_points[v]);
        }
      }
    }
  }
}

template <int kBits, bool kHasTable>
void decode(const CodedPanel panel, float* weights) {
  for (int64_t block = 0; block < panel.blocks; ++block) {
    Vector scales[kPanelVectors];
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      scales[v] = Whole::load(panel.scales + block * kPanel + v * kLanes);
      if (panel.factors == nullptr) continue;
      const Vector factors = Whole::load(panel.factors + v * kLanes);
      scales[v] =
          hn::IfThenElse(hn::IsFinite(scales[v]), keep_finite(scales[v] * factors), scales[v]);
    }
    for_each_code<kBits, kHasTable>(
        panel, block, [&](int64_t row, int /*place*/, int v, Vector numbers) SPRAT_LAMBDA {
          Whole::store(numbers * scales[v], weights + row * kPanel + v * kLanes);
        });
  }
}

template <int kBits, bool kHasTable>
void multiply_row(const float* a, const CodedPanel panel, float* result) {
  std::fill_n(result, kPanel, 0);
  for (int64_t block = 0; block < panel.blocks; ++block) {
    Vector sums[kPanelVectors][kRun];
    SPRAT_UNROLL for (auto& run : sums) { SPRAT_UNROLL for (Vector& sum : run) sum = zeros(); }
    for_each_code<kBits, kHasTable>(
        panel, block, [&](int64_t row, int place, int v, Vector numbers) SPRAT_LAMBDA {
          sums[v][place] = hn::MulAdd(splat(a[row]), numbers, sums[v][place]);
        });
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Vector sum = (sums[v][0] + sums[v][1]) + (sums[v][2] + sums[v][3]);
      const Vector scale = Whole::load(panel.scales + block * kPanel + v * kLanes);
      Whole::store(hn::MulAdd(sum, scale, Whole::load(result + v * kLanes)), result + v * kLanes);
    }
  }
}

}  // namespace

void decode_panel(const CodedPanel& panel, float* weights) {
  if (panel.table != nullptr) return decode<4, true>(panel, weights);
  if (panel.bits == 2) return decode<2, false>(panel, weights);
  if (panel.bits == 4) return decode<4, false>(panel, weights);
  decode<8, false>(panel, weights);
}

void multiply_coded(const float* a, const CodedPanel& panel, float* sums) {
  if (panel.table != nullptr) return multiply_row<4, true>(a, panel, sums);
  if (panel.bits == 2) return multiply_row<2, false>(a, panel, sums);
  if (panel.bits == 4) return multiply_row<4, false>(a, panel, sums);
  multiply_row<8, false>(a, panel, sums);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
