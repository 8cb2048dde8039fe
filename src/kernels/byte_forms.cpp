// The forms in which the integer kernels take their operands.
#include <cstring>

#include "kernels/quantised.h"

namespace sprat::kernels {
namespace {

// What one 16-bit sum can still take.
class Room {
 public:
  explicit Room(int most) : above_(most), below_(most) {}

  // Moves as much of `rest` into the sum as fits.
  int8_t take(int16_t& rest) {
    const int taken = std::clamp<int>(rest, -std::min(below_, 128), std::min(above_, 127));
    above_ -= std::max(taken, 0);
    below_ += std::min(taken, 0);
    rest = static_cast<int16_t>(rest - taken);
    return static_cast<int8_t>(taken);
  }

 private:
  int above_;
  int below_;
};

// Fills `quads` neighbouring steps of `size` weights, whose pairs are summed together.
void take_steps(int16_t* rest, size_t size, size_t quads, int most, int8_t* steps) {
  for (size_t pair = 0; pair < size; pair += 2) {
    Room room(most);
    for (size_t i = pair; i < quads * size; i += size) {
      steps[i] = room.take(rest[i]);
      steps[i + 1] = room.take(rest[i + 1]);
    }
  }
}

// Lavin's G times 24, but for the last row, which would outgrow 16 bits and has only 6.
std::array<int32_t, 6> filter_points(int32_t a, int32_t b, int32_t c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

}  // namespace

void flip_top_bits(const uint8_t* x, int64_t count, uint8_t* y) {
  for (int64_t i = 0; i < count; i += kOctet) {
    uint64_t octet;
    std::memcpy(&octet, x + i, sizeof(octet));
    octet ^= 0x8080808080808080;
    std::memcpy(y + i, &octet, sizeof(octet));
  }
}

void take_strip(std::span<int16_t> rest, int64_t columns, Bounded bounded,
                std::vector<int32_t>& rows, std::vector<int8_t>& weights) {
  const size_t size = columns * kQuad;
  const auto add_steps = [&](size_t first, size_t quads, int most) {
    for (size_t i = 0; i < quads; ++i)
      rows.push_back(static_cast<int32_t>((first / size + i) * kQuad));
    weights.resize(rows.size() * size);
    take_steps(&rest[first], size, quads, most, &weights[weights.size() - quads * size]);
  };
  for (size_t first = 0; first < rest.size(); first += 2 * size) {
    add_steps(first, 2, bounded == Bounded::kWeights ? kMostWeightSum : kQuad * 128);
  }
  for (size_t first = 0; first < rest.size(); first += size) {
    const std::span<int16_t> quad = rest.subspan(first, size);
    while (std::any_of(quad.begin(), quad.end(), [](int16_t left) { return left != 0; })) {
      add_steps(first, 1, kMostWeightSum);
    }
  }
}

std::array<int16_t, kWinogradPoints> winograd_points(const std::array<int32_t, 9>& taps) {
  const std::array rows{filter_points(taps[0], taps[1], taps[2]),
                        filter_points(taps[3], taps[4], taps[5]),
                        filter_points(taps[6], taps[7], taps[8])};
  std::array<int16_t, kWinogradPoints> points{};
  for (size_t x = 0; x < 6; ++x) {
    const std::array<int32_t, 6> column = filter_points(rows[0][x], rows[1][x], rows[2][x]);
    for (size_t y = 0; y < 6; ++y) points[6 * y + x] = static_cast<int16_t>(column[y]);
  }
  return points;
}

}  // namespace sprat::kernels
