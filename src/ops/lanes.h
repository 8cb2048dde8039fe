#pragma once

#include <algorithm>
#include <span>

#include "core/shape.h"
#include "core/team.h"

namespace sprat::ops {

// A tensor seen as [outer, length, inner]. A lane is the `length` elements, `inner` apart, that
// differ only in the middle index.
struct Lanes {
  // The middle is axes [first, end) of the shape.
  Lanes(std::span<const int64_t> shape, size_t first, size_t end)
      : outer(element_count(shape.first(first))),
        length(element_count(shape.subspan(first, end - first))),
        inner(element_count(shape.subspan(end))) {}

  Lanes(std::span<const int64_t> shape, size_t axis) : Lanes(shape, axis, axis + 1) {}

  // Calls body(lane, offset of its first element) for every lane.
  template <class Body>
  void for_each(Team& team, const Body& body) const {
    constexpr int64_t kGrain = 1 << 14;
    team.for_ranges(outer * inner, kGrain / std::max<int64_t>(length, 1),
                    [&](int64_t begin, int64_t end) {
                      for (int64_t lane = begin; lane < end; ++lane) {
                        body(lane, lane / inner * length * inner + lane % inner);
                      }
                    });
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace sprat::ops
