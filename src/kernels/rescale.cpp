// Turns the sums of a product of bytes into its result.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rescale.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "kernels/bytes-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// The result's scale then joins the columns' own, which spares each sum a division. A number
// that is half way between two bytes may then round the other way.
HWY_INLINE bool goes_straight_to_bytes(const IntegerProduct& product) {
  return product.quantised != nullptr && std::isnormal(product.quantised->scale) &&
         product.epilogue.residual == nullptr &&
         product.epilogue.activation.kind == Activation::Kind::kNone;
}

// What a vector of columns adds to its sums, and then multiplies them by and adds to them.
struct Columns {
  Integers offsets;
  Vector scales;
  Vector bias;
};

template <class Lanes>
HWY_INLINE Columns columns_at(const IntegerProduct& product, Lanes lanes, int64_t column) {
  Columns at{hn::Zero(kIntegerTag), zeros(), bias_at(product.epilogue, lanes, column)};
  if (product.zero_point != 0) {
    at.offsets =
        splat_integer(-product.zero_point) * load_integers(Whole{}, product.b.sums + column);
  }
  if (product.offsets != nullptr) at.offsets += load_integers(lanes, product.offsets + column);
  if (const float* scales = product.scales.data) {
    at.scales = product.scales.step == 0 ? splat(*scales) : lanes.load(scales + column);
  }
  if (goes_straight_to_bytes(product)) {
    at.scales = keep_finite(at.scales / splat(product.quantised->scale));
    at.bias = keep_finite(at.bias / splat(product.quantised->scale));
  }
  return at;
}

// Rounding twice gives floats the bits of the nodes that this stands for.
HWY_INLINE Vector scaled(const Columns& at, const int32_t* sums) {
  return hn::ConvertTo(kTag, load_integers(Whole{}, sums) + at.offsets) * at.scales + at.bias;
}

// For one vector of columns. The loops work on copies, since a store of bytes could be taken to
// change the product.
template <class Lanes>
HWY_INLINE void finish(const IntegerProduct& product, Lanes lanes, Range rows, int64_t column,
                       const int32_t* sums) {
  const Columns at = columns_at(product, lanes, column);
  const auto each_row = [&, stride = product.c_stride](const auto store) SPRAT_LAMBDA {
    for (int64_t i = 0, place = rows.begin * stride + column; i < rows.size();
         ++i, place += stride) {
      store(sums + i * kPanel, place);
    }
  };
  auto* const floats = static_cast<float*>(product.c);
  if (product.scales.data == nullptr) {
    return each_row([=](const int32_t* row, int64_t place) SPRAT_LAMBDA {
      lanes.store(hn::BitCast(kTag, load_integers(Whole{}, row) + at.offsets), floats + place);
    });
  }
  const Epilogue epilogue = product.epilogue;
  if (product.quantised == nullptr) {
    return each_row([=](const int32_t* row, int64_t place) SPRAT_LAMBDA {
      store_result(epilogue, lanes, scaled(at, row), floats, place);
    });
  }
  auto* const bytes = static_cast<uint8_t*>(product.c);
  const Quantiser quantiser(*product.quantised);
  const bool is_plain = goes_straight_to_bytes(product);
  const Vector step = splat(product.quantised->scale);
  each_row([=](const int32_t* row, int64_t place) SPRAT_LAMBDA {
    Vector result = scaled(at, row);
    if (epilogue.residual != nullptr) result += lanes.load(epilogue.residual + place);
    store_bytes(lanes, quantiser(is_plain ? result : clamped(result, epilogue.activation) / step),
                bytes + place);
  });
}

// The usual case: bytes for a whole panel, four vectors at a time. Returns the rows that are left.
HWY_INLINE Range finish_in_fours(const IntegerProduct& product, Range rows, int64_t column,
                                 const int32_t*& sums) {
  constexpr int kRows = 4 / kPanelVectors;
  const auto of = [&](int i) SPRAT_LAMBDA {
    return columns_at(product, Whole{}, column + i % kPanelVectors * kLanes);
  };
  const Columns at[] = {of(0), of(1), of(2), of(3)};
  const Quantiser quantiser(*product.quantised);
  const int64_t stride = product.c_stride;
  uint8_t* bytes = static_cast<uint8_t*>(product.c) + rows.begin * stride + column;
  const int32_t* next = sums;
  for (; rows.size() >= kRows; rows.begin += kRows, next += kRows * kPanel) {
    std::array<uint8_t, 4 * kLanes> four;
    quantiser.store_four([&](int i) SPRAT_LAMBDA { return scaled(at[i], next + i * kLanes); },
                         four.data());
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row, bytes += stride) {
      std::memcpy(bytes, &four[row * kPanel], kPanel);
    }
  }
  sums = next;
  return rows;
}

}  // namespace

void rescale(const IntegerProduct& product, Range rows, int64_t column, const int32_t* sums) {
  const int64_t width = std::min(kPanel, product.columns - column);
  if (width == kPanel && goes_straight_to_bytes(product)) {
    rows = finish_in_fours(product, rows, column, sums);
    if (rows.size() == 0) return;
  }
  for_vectors(width, [&](auto lanes, int64_t i)
                         SPRAT_LAMBDA { finish(product, lanes, rows, column + i, sums + i); });
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
