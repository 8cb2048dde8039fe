// The exact product of bytes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_integers.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "kernels/bytes-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Four rows keep AVX2's multipliers as busy as six, and leave registers for the other operands.
constexpr int kQuadTileRows = 4;

// Rows whose sums are gathered before they are rescaled; they stay in the first-level cache.
constexpr int64_t kStripRows = 8 * kTileRows;

constexpr int64_t kStepBytes = kLanes * kQuad;

// How a product's inputs meet its weights.
enum class Form {
  kAsGiven,
  kCentred,  // As int8, less their zero point. The weights are then the uint8, and 128 too large.
  kWidened,  // In 32 bits, which takes twice as long.
};

// Some rows of a panel.
struct Tile {
  const uint8_t* a;
  int64_t depth;
  QuadStrips b;           // From the panel's first strip.
  int32_t* sums;          // [row][kPanel]
  const int32_t* starts;  // What each row's sums start from, if it is centred.

  // Weights come from memory, so each tile fetches its share of the next panel's.
  const int8_t* ahead;
  int64_t ahead_step;
};

// With kJoins, the two quads share their sums in 16 bits.
template <Form kForm, bool kJoins, int kRows>
HWY_INLINE void add_octet(Sums (&sums)[kPanelVectors][kRows], const uint8_t* const (&rows)[kRows],
                          const int8_t* const (&strips)[kPanelVectors], int64_t k) {
  if constexpr (kForm == Form::kWidened) {
    _Pragma("GCC unroll 1") for (int64_t quad = k; quad < k + kOctet; quad += kQuad) {
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Integers weights = load_lanes(strips[v] + quad * kLanes);
        SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
          add_to(sums[v][row], multiply_any_quads(splat_lane(rows[row] + quad), weights));
        }
      }
    }
  } else {
    const Integers flip =
        splat_integer(kForm == Form::kCentred ? static_cast<int32_t>(0x80808080) : 0);
    Integers first[kPanelVectors];
    Integers second[kPanelVectors];
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      first[v] = hn::Xor(load_lanes(strips[v] + k * kLanes), flip);
      second[v] = hn::Xor(load_lanes(strips[v] + k * kLanes + kStepBytes), flip);
    }
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
      const Integers low = splat_lane(rows[row] + k);
      const Integers high = splat_lane(rows[row] + k + kQuad);
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const bool swaps = kForm == Form::kCentred;
        const Integers a[] = {swaps ? first[v] : low, swaps ? second[v] : high};
        const Integers b[] = {swaps ? low : first[v], swaps ? high : second[v]};
        if constexpr (kJoins) {
          add_to(sums[v][row], multiply_octets(a[0], b[0], a[1], b[1]));
        } else {
          add_to(sums[v][row], multiply_quads(a[0], b[0]));
          add_to(sums[v][row], multiply_quads(a[1], b[1]));
        }
      }
    }
  }
}

// Computes `count` tiles down the panel, and leaves `tile` at the row after them. Further steps
// read the inputs from `given`.
template <Form kForm, bool kJoins, int kRows>
HWY_NOINLINE void sum_tiles(Tile& tile, const uint8_t*& given, int64_t count) {
  const int64_t depth = tile.depth;
  const int64_t ahead_step = tile.ahead_step;
  const int64_t* starts = tile.b.starts;
  for (; count > 0; --count, tile.a += kRows * depth, given += kRows * depth,
                    tile.sums += kRows * kPanel, tile.starts += kRows) {
    Sums sums[kPanelVectors][kRows];
    const int8_t* strips[kPanelVectors];
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      strips[v] = tile.b.weights + starts[v] * kStepBytes;
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        sums[v][row] =
            Sums{} + static_cast<uint32_t>(kForm == Form::kCentred ? tile.starts[row] : 0);
      }
    }
    const uint8_t* rows[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = tile.a + row * depth;
    const int8_t* ahead = tile.ahead;
    for (int64_t k = 0; k < depth; k += kOctet) {
      __builtin_prefetch(ahead += ahead_step, 0, 2);
      add_octet<kForm, kJoins>(sums, rows, strips, k);
    }
    tile.ahead = ahead;
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      for (int64_t step = starts[v] + depth / kQuad; step < starts[v + 1]; ++step) {
        const Integers weights = load_lanes(tile.b.weights + step * kStepBytes);
        const uint8_t* quad = given + tile.b.rows[step];
        SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
          add_to(sums[v][row], multiply_quads(splat_lane(quad + row * depth), weights));
        }
      }
    }
    int32_t* const result = tile.sums;
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        store_sums(sums[v][row], result + row * kPanel + v * kLanes);
      }
    }
  }
}

template <Form kForm, bool kJoins>
void sum_panel(Tile tile, const uint8_t* given, int64_t rows) {
  static constexpr std::array kByHeight{sum_tiles<kForm, kJoins, 1>, sum_tiles<kForm, kJoins, 2>,
                                        sum_tiles<kForm, kJoins, 3>};
  sum_tiles<kForm, kJoins, kQuadTileRows>(tile, given, rows / kQuadTileRows);
  if (const int64_t left = rows % kQuadTileRows) kByHeight[left - 1](tile, given, 1);
}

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
      if (count_ > 0)
        leave_out_large(std::copy_n(given_, rows_ * depth_, product.scratch) - rows_ * depth_);
      return;
    }
    // Further steps would need the zero point taken off too.
    const int64_t strips = round_up(product.columns, kPanel) / kLanes;
    const bool can_centre = zero_point_ > 0 && product.b.starts[strips] - product.b.starts[0] ==
                                                   strips * depth_ / kQuad;
    form_ = can_centre && find_large<Form::kCentred>() ? Form::kCentred : Form::kWidened;
    if (form_ == Form::kCentred) centre(product.scratch);
  }

  // Whether the sums are already those of the inputs less their zero point.
  bool is_centred() const { return form_ == Form::kCentred; }

  void multiply(Tile tile) const {
    tile.a = a_;
    tile.starts = starts_.data();
    static constexpr std::array kByForm{
        std::array{sum_panel<Form::kAsGiven, false>, sum_panel<Form::kAsGiven, true>},
        std::array{sum_panel<Form::kCentred, false>, sum_panel<Form::kCentred, true>}};
    if (form_ == Form::kWidened) return sum_panel<Form::kWidened, false>(tile, given_, rows_);
    kByForm[is_centred() ? 1 : 0][joins_ ? 1 : 0](tile, given_, rows_);
    const Words zero_point =
        hn::Set(kWordTag, static_cast<int16_t>(is_centred() ? zero_point_ : 0));
    for (const auto [row, k] : std::span(large_).first(count_)) {
      for (int64_t quad = k; quad < k + kOctet; quad += kQuad) {
        const auto x = hn::BitCast(hn::RebindToUnsigned<decltype(kWordTag)>(),
                                   splat_lane(given_ + row * depth_ + quad));
        const Integers even =
            lanes_of(hn::And(hn::BitCast(kWordTag, x), hn::Set(kWordTag, 0xFF)) - zero_point);
        const Integers odd = lanes_of(hn::BitCast(kWordTag, hn::ShiftRight<8>(x)) - zero_point);
        SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Words weights = hn::BitCast(
              kWordTag, load_lanes(tile.b.weights + tile.b.starts[v] * kStepBytes + quad * kLanes));
          int32_t* sums = tile.sums + row * kPanel + v * kLanes;
          hn::StoreU(
              load_lanes(sums) +
                  multiply_pairs(even, lanes_of(hn::ShiftRight<8>(hn::ShiftLeft<8>(weights)))) +
                  multiply_pairs(odd, lanes_of(hn::ShiftRight<8>(weights))),
              kIntegerTag, sums);
        }
      }
    }
  }

 private:
  static constexpr hn::ScalableTag<uint8_t> kByteTag{};
  static constexpr hn::ScalableTag<int16_t> kWordTag{};
  using Bytes = hn::Vec<hn::ScalableTag<uint8_t>>;
  using Words = hn::Vec<hn::ScalableTag<int16_t>>;
  static constexpr int64_t kBytes = kLanes * kQuad;

  // Four inputs at a larger one would fill half of kMostInputSum.
  static constexpr int32_t kMostZeroPoint = 32;

  // Against weights of up to 255, either way. It is also what an int8 can hold.
  static constexpr int kMostCentredSum = 127;

  static constexpr int64_t kMostCount = 2048;

  static HWY_INLINE Integers lanes_of(Words x) { return hn::BitCast(kIntegerTag, x); }

  // Calls visit(place, bytes) for each vector of the rows; zero points fill out the last.
  template <class Visit>
  HWY_INLINE bool for_each_vector(const Visit& visit) const {
    const int64_t count = rows_ * depth_;
    for (int64_t at = 0; at + kBytes <= count; at += kBytes) {
      if (!visit(at, hn::LoadU(kByteTag, given_ + at))) return false;
    }
    std::array<uint8_t, kBytes> last;
    last.fill(static_cast<uint8_t>(zero_point_));
    std::copy_n(given_ + count - count % kBytes, count % kBytes, last.data());
    return count % kBytes == 0 || visit(count - count % kBytes, hn::LoadU(kByteTag, last.data()));
  }

  // The sums in 16 bits that these bytes would make with weights of 1, in each quad.
  HWY_INLINE Integers sums_of(Bytes bytes) const {
    const Integers x = hn::BitCast(kIntegerTag, bytes);
    const Integers low = splat_integer(0x00FF00FF);
    const Integers pairs = hn::And(x, low) + hn::And(hn::ShiftRight<8>(x), low);
    return joins_ ? pairs + hn::Shuffle2301(pairs) : pairs;
  }

  // Returns whether they are so few that this beats widening them all. Quads taken alone are a
  // fifth slower, but have room for inputs twice as large.
  template <Form kForm>
  bool find_large() {
    joins_ = true;
    if (find_large<kForm>(20)) return true;
    joins_ = false;
    return find_large<kForm>(7);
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
    const Bytes zero_point = hn::Set(kByteTag, static_cast<uint8_t>(zero_point_));
    for_each_vector([&](int64_t at, Bytes x) SPRAT_LAMBDA {
      hn::StoreU(x - zero_point, kByteTag, copy + at);
      return true;
    });
    leave_out_large(copy);
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t sum = sum_bytes(copy + row * depth_, depth_, 128) - 128 * depth_;
      starts_[row] = static_cast<int32_t>(-128 * sum);
    }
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
  std::array<int32_t, kStripRows> starts_;
  std::array<Octet, kMostCount> large_;
  int64_t count_ = 0;
};

#else

// Other targets sum in 32 bits.
struct BoundedInputs {
  BoundedInputs(const IntegerProduct& /*product*/, Range range) : rows(range.size()) {}

  static bool is_centred() { return false; }
  void multiply(const Tile& tile) const { sum_panel<Form::kAsGiven, true>(tile, tile.a, rows); }

  int64_t rows;
};

#endif

void multiply_rows(IntegerProduct product, Range rows) {
  const BoundedInputs inputs(product, rows);
  if (inputs.is_centred()) product.zero_point = 0;
  const int64_t turns = divide_up<int64_t>(rows.size(), kQuadTileRows) * product.depth / kOctet;
  HWY_ALIGN int32_t sums[kStripRows * kPanel];
  QuadStrips b = product.b;
  for (int64_t column = 0; column < product.columns; column += kPanel, b.starts += kPanelVectors) {
    const int64_t bytes = (b.starts[kPanelVectors] - b.starts[0]) * kStepBytes;
    inputs.multiply({product.a + rows.begin * product.depth, product.depth, b, sums, sums,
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
