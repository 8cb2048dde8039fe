// The exact product of bytes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_integers.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "core/os.h"
#include "kernels/byte_tiles-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX2

// Some rows of inputs, in a form whose sums in 16 bits are exact whatever the weights. The few
// octets that are too large for that are left out, and their products added in 32 bits.
class BoundedInputs {
 public:
  BoundedInputs(const IntegerProduct& product, Range rows)
      : given_(product.a + rows.begin * product.depth),
        a_(given_),
        depth_(product.depth),
        rows_(rows.size()),
        zero_point_(product.zero_point) {
    if (product.b.bounded == Bounded::kWeights) return;
    if (zero_point_ < kMostZeroPoint && find_large<Form::kAsGiven>()) {
      if (count_ == 0) return;
      std::copy_n(given_, rows_ * depth_, product.scratch);
      leave_out_large(product.scratch);
      return;
    }
    // Further steps would need the zero point taken off too.
    const int64_t strips = round_up(product.columns, kPanel) / kLanes;
    const bool can_centre = zero_point_ > 0 && product.b.starts[strips] - product.b.starts[0] ==
                                                   strips * depth_ / kQuad;
    if (can_centre && find_large<Form::kCentred>()) {
      centre(product.scratch);
    } else {
      widen_all(product.scratch);
    }
  }

  // From each input, before it is multiplied.
  int32_t subtracted() const { return form_ == Form::kCentred ? zero_point_ : 0; }

  void multiply(Tile tile) const {
    tile.a = a_;
    tile.origins = origins_.data();
    static constexpr std::array kByForm{
        std::array{sum_panel<Form::kAsGiven, false>, sum_panel<Form::kAsGiven, true>},
        std::array{sum_panel<Form::kCentred, false>, sum_panel<Form::kCentred, true>}};
    if (words_ != nullptr) return multiply_widened(tile);
    kByForm[form_ == Form::kCentred ? 1 : 0][joins_ ? 1 : 0](tile, given_, rows_);
    const Integers zero_point = splat_integer(subtracted() * 0x10001);
    for (const auto [row, k] : std::span(large_).first(count_)) {
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        int32_t* sums = tile.sums + row * kPanel + v * kLanes;
        Integers total = load_lanes(sums);
        SPRAT_UNROLL for (int64_t quad = 0; quad < kOctet; quad += kQuad) {
          const Integers x = splat_lane(given_ + row * depth_ + k + quad);
          const Integers weights =
              load_lanes(tile.b.weights + tile.b.starts[v] * kStepBytes + (k + quad) * kLanes);
          SPRAT_UNROLL for (int half = 0; half < 2; ++half) {
            const auto centred =
                hn::BitCast(kWordTag, widen<uint8_t>(x, half)) - hn::BitCast(kWordTag, zero_point);
            total +=
                multiply_pairs(hn::BitCast(kIntegerTag, centred), widen<int8_t>(weights, half));
          }
        }
        hn::StoreU(total, kIntegerTag, sums);
      }
    }
  }

 private:
  static constexpr hn::ScalableTag<uint8_t> kByteTag{};
  static constexpr hn::ScalableTag<int16_t> kWordTag{};
  using Bytes = hn::Vec<hn::ScalableTag<uint8_t>>;

  // Four inputs at a larger one would fill half of kMostInputSum.
  static constexpr int32_t kMostZeroPoint = 32;

  // Against weights of up to 255, either way. It is also what an int8 can hold.
  static constexpr int kMostCentredSum = 127;

  static constexpr int64_t kMostCount = 2048;

  // Calls visit(place, bytes) for each vector of the rows; zero points fill out the last.
  template <class Visit>
  HWY_INLINE bool for_each_vector(const Visit& visit) const {
    const int64_t count = rows_ * depth_;
    for (int64_t at = 0; at + kStepBytes <= count; at += kStepBytes) {
      if (!visit(at, hn::LoadU(kByteTag, given_ + at))) return false;
    }
    std::array<uint8_t, kStepBytes> last;
    last.fill(static_cast<uint8_t>(zero_point_));
    std::copy_n(given_ + count - count % kStepBytes, count % kStepBytes, last.data());
    return count % kStepBytes == 0 ||
           visit(count - count % kStepBytes, hn::LoadU(kByteTag, last.data()));
  }

  // The sums in 16 bits that these bytes would make with weights of 1, in each quad.
  HWY_INLINE Integers sums_of(Bytes bytes) const {
    const Integers x = hn::BitCast(kIntegerTag, bytes);
    const Integers pairs = widen<uint8_t>(x, 0) + widen<uint8_t>(x, 1);
    return joins_ ? pairs + hn::Shuffle2301(pairs) : pairs;
  }

  // Returns whether they are so few that this beats widening them all. Quads taken alone are a
  // fifth slower, but have room for inputs twice as large.
  template <Form kForm>
  bool find_large() {
    joins_ = true;
    if (find_large<kForm>(20)) return true;
    joins_ = false;
    return find_large<kForm>(12);
  }

  // Gives up at one octet in `rarity`.
  template <Form kForm>
  bool find_large(int64_t rarity) {
    const int64_t most = std::min(kMostCount, rows_ * depth_ / kOctet / rarity);
    const Bytes zero_point = hn::Set(kByteTag, static_cast<uint8_t>(zero_point_));
    count_ = 0;
    return for_each_vector([&](int64_t at, Bytes x) SPRAT_LAMBDA {
      // Each bound is one less than a power of two.
      const Integers excess = kForm == Form::kCentred
                                  ? hn::AndNot(splat_integer(kMostCentredSum * 0x10001),
                                               hn::Or(sums_of(hn::SaturatedSub(x, zero_point)),
                                                      sums_of(hn::SaturatedSub(zero_point, x))))
                                  : hn::AndNot(splat_integer(kMostInputSum * 0x10001), sums_of(x));
      uint8_t quads = 0;
      hn::StoreMaskBits(kIntegerTag, hn::Gt(excess, hn::Zero(kIntegerTag)), &quads);
      for (unsigned octets = (quads | quads >> 1) & 0x55U; octets != 0; octets &= octets - 1) {
        if (count_ == most) return false;
        const int64_t place = at + std::countr_zero(octets) * kQuad;
        large_[count_++] = {static_cast<int32_t>(place / depth_),
                            static_cast<int32_t>(place % depth_)};
      }
      return true;
    });
  }

  void leave_out_large(uint8_t* copy) {
    for (const auto [row, k] : std::span(large_).first(count_))
      std::fill_n(copy + row * depth_ + k, kOctet, 0);
    a_ = copy;
  }

  void centre(uint8_t* copy) {
    form_ = Form::kCentred;
    const Bytes zero_point = hn::Set(kByteTag, static_cast<uint8_t>(zero_point_));
    for_each_vector([&](int64_t at, Bytes x) SPRAT_LAMBDA {
      hn::StoreU(x - zero_point, kByteTag, copy + at);
      return true;
    });
    leave_out_large(copy);
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t sum = sum_bytes(copy + row * depth_, depth_, 128) - 128 * depth_;
      origins_[row] = static_cast<int32_t>(-128 * sum);
    }
  }

  void widen_all(uint8_t* copy) {
    for_each_vector([&](int64_t at, Bytes x) SPRAT_LAMBDA {
      const Integers quads = hn::BitCast(kIntegerTag, x);
      hn::StoreInterleaved2(widen<uint8_t>(quads, 0), widen<uint8_t>(quads, 1), kIntegerTag,
                            reinterpret_cast<int32_t*>(copy + 2 * at));
      return true;
    });
    words_ = reinterpret_cast<int16_t*>(copy);
  }

  // Each quad of the depth is its even pair and then its odd one.
  void multiply_widened(const Tile& tile) const {
    int16_t* weights = words_ + round_up(rows_ * depth_, kStepBytes);
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      for (int64_t step = tile.b.starts[v], k = 0; step < tile.b.starts[v + 1];
           ++step, k += kQuad) {
        const Integers quads = load_lanes(tile.b.weights + step * kStepBytes);
        int16_t* place = weights + (k < depth_ ? k : tile.b.rows[step]) * kPanel + 2 * v * kLanes;
        SPRAT_UNROLL for (int half = 0; half < 2; ++half, place += 2 * kPanel) {
          const auto words = hn::BitCast(kWordTag, widen<int8_t>(quads, half));
          hn::StoreU(k < depth_ ? words : words + hn::LoadU(kWordTag, place), kWordTag, place);
        }
      }
    }
    multiply_words(words_, rows_, depth_, weights, tile.sums, tile.ahead, depth_ * kPanel);
  }

  struct Octet {
    int32_t row;
    int32_t k;
  };

  const uint8_t* given_;
  const uint8_t* a_;
  int64_t depth_;
  int64_t rows_;
  int32_t zero_point_;
  Form form_ = Form::kAsGiven;
  bool joins_ = true;
  int16_t* words_ = nullptr;  // If too many are large, all are widened to these.
  std::array<int32_t, kStripRows> origins_;
  std::array<Octet, kMostCount> large_;
  int64_t count_ = 0;
};

#else

// Other targets sum in 32 bits, so any inputs will do.
class BoundedInputs {
 public:
  BoundedInputs(const IntegerProduct& product, Range rows) : rows_(rows.size()) {
    if (!kMayHaveDots || !os::has_dot_products()) return;
    const uint8_t* given = product.a + rows.begin * product.depth;
    flip_top_bits(given, rows_ * product.depth, product.scratch);
    signed_ = product.scratch;
  }

  int32_t subtracted() const { return signed_ != nullptr ? 128 : 0; }

  void multiply(Tile tile) const {
    if (signed_ == nullptr) return sum_panel<Form::kAsGiven, true>(tile, tile.a, rows_);
    tile.a = signed_;
    sum_panel<kMayHaveDots ? Form::kSigned : Form::kAsGiven, !kMayHaveDots>(tile, signed_, rows_);
  }

 private:
  static constexpr bool kMayHaveDots = HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64;

  int64_t rows_;
  const uint8_t* signed_ = nullptr;
};

#endif

void multiply_rows(IntegerProduct product, Range rows) {
  const BoundedInputs inputs(product, rows);
  product.zero_point -= inputs.subtracted();
  const int64_t turns = divide_up<int64_t>(rows.size(), kQuadTileRows) * product.depth / kOctet;
  HWY_ALIGN int32_t sums[kStripRows * kPanel];
  QuadStrips b = product.b;
  for (int64_t column = 0; column < product.columns; column += kPanel, b.starts += kPanelVectors) {
    const int64_t bytes = (b.starts[kPanelVectors] - b.starts[0]) * kStepBytes;
    inputs.multiply({product.a + rows.begin * product.depth, product.depth, b, sums,
                     b.weights + b.starts[kPanelVectors] * kStepBytes, divide_up(bytes, turns)});
    rescale(product, rows, column, sums);
  }
}

}  // namespace

void multiply_integers(const IntegerProduct& product) {
  for (int64_t row = 0; row < product.rows; row += kStripRows) {
    const Range rows{row, std::min(product.rows, row + kStripRows)};
    multiply_rows(product, rows);
    if (product.quantised != nullptr) continue;
    finish_activation(product.epilogue.activation,
                      static_cast<float*>(product.c) + row * product.c_stride, rows.size(),
                      product.columns, product.c_stride);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
