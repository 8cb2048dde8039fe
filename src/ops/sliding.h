// What the rules and the plain implementations of convolution and pooling share.
#pragma once

#include "ops/window.h"

namespace sprat::ops {

// Leaves the window on the node, as ops/window.h describes, and returns the output's shape: the
// first input's with each spatial size replaced.
Dims settle_window(Node& node, const Ints& kernel);

// Where each tap of a window falls in a plane (the spatial axes) of the first input.
class Taps {
 public:
  static constexpr int64_t kPadding = -1;
  static constexpr int64_t kBeyond = -2;  // Past even the padding, as ceil_mode allows.

  // Output positions that one task covers.
  static constexpr int64_t kRun = 32;

  explicit Taps(const Site& site);

  int64_t count() const { return count_; }
  int64_t input_plane() const { return input_plane_; }
  int64_t output_plane() const { return output_plane_; }
  size_t scratch_bytes() const { return scratch_bytes_; }

  // Neighbouring output positions of one image. offsets[i * count() + tap] is for position
  // first + i, and is an offset into an input plane, kPadding or kBeyond.
  struct Run {
    int64_t image;
    int64_t first;
    int64_t length;
    const int64_t* offsets;
  };

  // Calls body(run) for runs that cover every image. Uses the frame's scratch space.
  template <class Body>
  void for_each_run(const Frame& frame, const Body& body) const {
    const int64_t runs = divide_up(output_plane_, kRun);
    frame.team.for_each(images_ * runs, [&](int64_t task, int thread) {
      int64_t* offsets = reinterpret_cast<int64_t*>(frame.scratch) + thread * kRun * count_;
      const int64_t first = task % runs * kRun;
      const int64_t length = std::min(kRun, output_plane_ - first);
      for (int64_t i = 0; i < length; ++i) locate(first + i, offsets + i * count_);
      body(Run{task / runs, first, length, offsets});
    });
  }

 private:
  void locate(int64_t position, int64_t* offsets) const;

  Window window_;
  Shape input_;
  Shape output_strides_;
  int64_t images_;
  int64_t count_;
  int64_t input_plane_;
  int64_t output_plane_;
  size_t scratch_bytes_;
};

}  // namespace sprat::ops
