#include "cpu/live_tokens.h"

#include <cmath>
#include <cstring>

#include "cpu/work.h"

namespace sprat::cpu {
namespace {

using ops::TokenUse;

// A key whose mask is this far below another's gets a weight of exactly 0, whatever their scores. A
// fill such as -10000 is not enough: a score could make up for it.
constexpr float kSilence = 1e30F;

// Squares of larger numbers could overflow.
constexpr float kMostInRow = 1e15F;

struct Operand {
  TokenUse use;
  int64_t width;  // Of a token's row.
  Shape mask;
};

// The shortest run that holds every token that has been included.
struct Hull {
  int64_t length;
  int64_t begin = length;
  int64_t end = 0;

  void include(int64_t token) {
    begin = std::min(begin, token);
    end = std::max(end, token + 1);
  }

  // Asks only about tokens that are outside the run, from the ends inward.
  template <class Test>
  void include_if(const Test& is_live) {
    for (int64_t token = 0; token < begin; ++token) {
      if (is_live(token)) include(token);
    }
    for (int64_t token = length - 1; token >= std::max(begin, end); --token) {
      if (is_live(token)) include(token);
    }
  }
};

void include_visible(Hull& hull, const float* row) {
  float largest = -INFINITY;
  bool is_usable = true;
  for (const float term : std::span(row, hull.length)) {
    largest = std::max(largest, term);
    is_usable &= term < INFINITY;
  }
  hull.include_if([&](int64_t key) { return !is_usable || !(row[key] < largest - kSilence); });
}

void include_mask(Hull& hull, const Shape& mask, const float* data, int64_t sequence) {
  const float* seen = nullptr;
  for (int64_t head = 0; head < (mask[4] == 0 ? 1 : mask[0]); ++head) {
    for (int64_t query = 0; query < (mask[5] == 0 ? 1 : mask[1]); ++query) {
      if (hull.end - hull.begin == hull.length) return;
      const float* row = data + mask[2] + sequence * mask[3] + head * mask[4] + query * mask[5];
      // Most masks have one row, written out for every query.
      if (seen != nullptr && std::memcmp(row, seen, hull.length * sizeof(float)) == 0) continue;
      include_visible(hull, seen = row);
    }
  }
}

void include(Hull& hull, const Operand& operand, const float* data, int64_t sequence) {
  if (operand.use == TokenUse::kMask) return include_mask(hull, operand.mask, data, sequence);
  const float most = operand.use == TokenUse::kRows ? kMostInRow : 0;
  hull.include_if([&](int64_t token) {
    const float* row = data + (sequence * hull.length + token) * operand.width;
    return std::count_if(row, row + operand.width,
                         [most](float x) { return std::abs(x) <= most; }) < operand.width;
  });
}

}  // namespace

std::optional<Step> bind_live_tokens(const Site& site, const Kernels& /*kernels*/) {
  const Shape tokens = site.sizes("tokens");
  const Shape masks = site.sizes("masks");
  std::vector<Operand> operands;
  auto mask = masks.begin();
  for (const int64_t use : site.attributes().get<Ints>("uses")) {
    const int64_t width = element_count(site.input_shape(operands.size())) / element_count(tokens);
    Operand& operand = operands.emplace_back(Operand{static_cast<TokenUse>(use), width, {}});
    if (operand.use != TokenUse::kMask) continue;
    operand.mask.assign(mask, mask + ops::kMaskSizes);
    mask += ops::kMaskSizes;
  }
  return Step{[=, kept = site.sizes("kept")](const Frame& frame) {
    auto* total = frame.output<int64_t>();
    auto* runs = reinterpret_cast<ops::LiveRun*>(total + 1);
    frame.team.for_each(tokens[0], [&](int64_t sequence, int /*thread*/) {
      Hull hull{tokens[1]};
      for (const int64_t token : kept) hull.include(token);
      for (size_t i = 0; i < operands.size(); ++i) {
        include(hull, operands[i], frame.input<float>(i), sequence);
      }
      if (hull.end == 0) hull.include(0);
      runs[sequence] = {hull.begin, hull.end - hull.begin, 0};
    });
    *total = 0;
    for (ops::LiveRun& run : std::span(runs, tokens[0])) {
      run.packed_at = std::exchange(*total, *total + run.count);
    }
  }};
}

std::optional<Step> bind_pack_tokens(const Site& site, const Kernels& /*kernels*/) {
  const Shape tokens = site.sizes("tokens");
  const int64_t width = element_count(site.output_shape()) / element_count(tokens);
  return Step{[=, packs = site.node().is("PackTokens")](const Frame& frame) {
    frame.team.for_each(tokens[0], [&](int64_t sequence, int /*thread*/) {
      const ops::LiveRun& run = live_runs(frame.input<int64_t>(1))[sequence];
      const int64_t start = sequence * tokens[1] * width;
      const int64_t in_place = start + run.first * width;
      const int64_t packed = run.packed_at * width;
      float* output = frame.output<float>();
      float* end = std::copy_n(frame.input<float>(0) + (packs ? in_place : packed),
                               run.count * width, output + (packs ? packed : in_place));
      if (packs) return;
      std::fill(output + start, output + in_place, 0.0F);
      std::fill(end, output + start + tokens[1] * width, 0.0F);
    });
  }};
}

}  // namespace sprat::cpu
