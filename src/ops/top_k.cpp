#include <algorithm>

#include "ops/checks.h"
#include "ops/lanes.h"
#include "ops/ordering.h"

namespace sprat::ops {
namespace {

void infer_top_k(Node& node) {
  const Value& x = *node.input(0);
  expect_type<NumberTypes>(x);
  const int64_t axis = settle_axis(node, -1);
  Dims shape = x.shape;
  shape[axis] = known_count(*node.input(1), 0);
  if (shape[axis] > x.shape[axis]) {
    fail(Fault::kInput, "cannot take {} elements from axis {} of shape {}", shape[axis].example(),
         axis, to_string(x.shape));
  }
  node.output(0)->set_type(x.dtype, shape);
  if (node.output(1) != nullptr) node.output(1)->set_type(DType::kInt64, shape);
}

// Candidates are gathered until there is no room, and then cut down to the best k, whose worst is
// the bar for the rest. That takes linear time, and most elements fail one comparison. If k is
// small, the best are kept in order instead.
struct TopK {
  Lanes lanes;
  int64_t k;
  int64_t room;
  bool seeks_largest;

  static constexpr int64_t kFew = 16;
  static constexpr int64_t kStretch = 32;

  // A bit for each element of a stretch that is not plainly worse than `bar`. With no branch on the
  // elements, a whole stretch takes a few vector instructions.
  template <class T>
  uint32_t find_rivals(const T* x, int64_t first, T bar) const {
    static constexpr auto kBits = [] {
      std::array<uint32_t, kStretch> bits{};
      for (int i = 0; i < kStretch; ++i) bits[i] = 1U << i;
      return bits;
    }();
    const auto find = [&](auto is_worse, int64_t count, int64_t step) {
      uint32_t rivals = 0;
      for (int64_t i = 0; i < count; ++i) {
        rivals |= kBits[i] & (static_cast<uint32_t>(is_worse(x[(first + i) * step], bar)) - 1);
      }
      return rivals;
    };
    const auto find_by = [&](auto is_worse) {
      const int64_t count = std::min(kStretch, lanes.length - first);
      return count == kStretch && lanes.inner == 1 ? find(is_worse, kStretch, 1)
                                                   : find(is_worse, count, lanes.inner);
    };
    return seeks_largest ? find_by(std::less<T>()) : find_by(std::greater<T>());
  }

  // A value that at least k elements reach, and usually few more: the kth best of the best at each
  // place in a stretch. Without it, most of the time goes in ranking elements that are later
  // beaten.
  template <class T, class Reaches>
  T find_floor(const T* x, Reaches reaches, T floor) const {
    if (lanes.inner != 1 || lanes.length < 4 * kStretch) return floor;
    std::array<T, kStretch> bests;
    std::copy_n(x, kStretch, bests.begin());
    for (int64_t first = kStretch; first + kStretch <= lanes.length; first += kStretch) {
      for (int64_t i = 0; i < kStretch; ++i) {
        bests[i] = reaches(bests[i], x[first + i]) ? bests[i] : x[first + i];
      }
    }
    for (const T candidate : bests) {
      int32_t count = 0;
      for (const T other : bests) count += reaches(other, candidate) ? 1 : 0;
      const T choice = count >= k ? candidate : floor;
      floor = reaches(choice, floor) ? choice : floor;
    }
    return floor;
  }

  template <class T>
  void pick(const Frame& frame, int64_t lane, Ranked* best) const {
    const int64_t step = lanes.inner;
    const T* x = frame.input<T>(0) + lane / step * lanes.length * step + lane % step;
    const auto ranked = [&](int64_t i) {
      return Ranked{seeks_largest ? order_key(x[i * step]) : ~order_key(x[i * step]), i};
    };
    int64_t next = 0;
    int64_t count = 0;
    if (k <= kFew) {
      const T floor = seeks_largest ? find_floor(x, std::greater_equal<T>(), kLowest<T>)
                                    : find_floor(x, std::less_equal<T>(), kHighest<T>);
      for (; next < lanes.length; next += kStretch) {
        const T bar = count < k ? floor : x[best[k - 1].index * step];
        for (uint32_t rivals = find_rivals(x, next, bar); rivals != 0; rivals &= rivals - 1) {
          const Ranked rival = ranked(next + std::countr_zero(rivals));
          if (count == k && !(rival < best[k - 1])) continue;
          count = std::min(count + 1, k);
          Ranked* place = best + count - 1;
          for (; place > best && rival < place[-1]; --place) *place = place[-1];
          *place = rival;
        }
      }
    }
    for (; next < room; ++next) best[count++] = ranked(next);
    while (next < lanes.length) {
      std::nth_element(best, best + k - 1, best + count);
      const T bar = x[best[k - 1].index * step];
      for (count = k; count < room; ++next) {
        next = next_rival(x, next, lanes, bar, seeks_largest);
        if (next == lanes.length) break;
        if (x[next * step] != bar) best[count++] = ranked(next);
      }
    }
    if (k > kFew) {
      std::nth_element(best, best + k - 1, best + count);
      std::sort(best, best + k);
    }
    const int64_t start = lane / step * k * step + lane % step;
    for (int64_t i = 0; i < k; ++i) {
      frame.output<T>(0)[start + i * step] = x[best[i].index * step];
      if (auto* indices = frame.output<int64_t>(1)) indices[start + i * step] = best[i].index;
    }
  }
};

// The result is sorted whatever "sorted" says.
Step bind_top_k(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  const Lanes lanes(site.input_shape(0), axis);
  const int64_t k = site.output_shape()[axis];
  const TopK top{lanes, k, k <= TopK::kFew ? k : std::min(lanes.length, 2 * k),
                 flag(site.attributes(), "largest", true)};
  const auto pick =
      NumberTypes::dispatch(site.output_dtype(), []<class T>(T) { return &TopK::pick<T>; });
  constexpr int64_t kGrain = 1 << 12;
  const int64_t count = lanes.outer * lanes.inner;
  const int64_t per_task = divide_up(kGrain, lanes.length);
  const auto run = [=](const Frame& frame) {
    frame.team.for_each(divide_up(count, per_task), [&](int64_t task, int thread) {
      for (int64_t lane = task * per_task; lane < std::min(count, (task + 1) * per_task); ++lane) {
        (top.*pick)(frame, lane, reinterpret_cast<Ranked*>(frame.scratch) + thread * top.room);
      }
    });
  };
  return {run, checked_mul<size_t>(top.room, site.threads() * sizeof(Ranked))};
}

constexpr std::array kOperators{
    Operator{.name = "TopK",
             .inputs = {2, 2},
             .outputs = {1, 2},
             .attributes = "axis largest sorted",
             .infer = infer_top_k,
             .bind = bind_top_k,
             .result_type = later_types_are<DType::kInt64>},
};

}  // namespace

std::span<const Operator> top_k_operators() { return kOperators; }

}  // namespace sprat::ops
