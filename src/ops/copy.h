#pragma once

#include "core/strided.h"
#include "core/team.h"

namespace sprat::ops {

// A copy between two strided layouts of one shape. Offsets and strides are in elements.
class StridedCopy {
 public:
  struct Layout {
    int64_t offset;
    Shape strides;
  };

  StridedCopy(const Shape& shape, DType dtype, const Layout& target, const Layout& source)
      : width_(size_of(dtype)),
        target_offset_(target.offset),
        source_offset_(source.offset),
        loop_(copy_loop(shape, width_, target.strides, source.strides)) {
    if (loop_.axes().size() > limits::kRank) {
      fail(Fault::kLimit, "a copy has more than {} axes", limits::kRank);
    }
  }

  void run(Team& team, std::byte* target, const std::byte* source) const {
    team.for_ranges(loop_.count(), kGrain, [&](int64_t begin, int64_t end) {
      copy_strided(loop_, width_, target + target_offset_ * width_,
                   source + source_offset_ * width_, begin, end);
    });
  }

 private:
  static constexpr int64_t kGrain = 1 << 15;

  size_t width_;
  int64_t target_offset_;
  int64_t source_offset_;
  StridedLoop<2> loop_;
};

}  // namespace sprat::ops
