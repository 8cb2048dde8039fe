// Layers that make an image one row at a time. Several in a row run depth first: each keeps only
// the few rows that the next is reading, so a tensor too large for the cache is never written.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cpu/binders.h"

namespace sprat::cpu {

inline constexpr size_t kMostRowLayers = 8;

// One row of a layer's result.
struct RowCall {
  Frame frame;         // For the layer's other inputs, and its scratch space.
  const float* input;  // The image, or the ring that holds some of its rows.
  int64_t row_mask;
  int64_t image;
  int64_t y;
  int64_t offset;  // Of the row in the whole result, as a residual is laid out.
  float* output;

  kernels::Sweep ring(kernels::Sweep sweep) const {
    sweep.row_mask = row_mask;
    return sweep;
  }
};

// Makes a row of windows in stretches, between which a run can stop.
class Stretches {
 public:
  explicit Stretches(const kernels::Sweep& sweep);

  // Calls body(sweep, offset) for each. The sweep has only the stretch's outputs, which start
  // `offset` floats into the row.
  template <class Body>
  void for_each(const RowCall& row, const Body& body) const {
    kernels::Sweep part = row.ring(sweep_);
    for (int64_t x = 0; x < sweep_.x.output; x += pixels_) {
      row.frame.team.poll_stop();
      part.x.output = std::min(pixels_, sweep_.x.output - x);
      part.x.pad_begin = sweep_.x.pad_begin - x * sweep_.x.stride;
      body(part, x * sweep_.channels);
    }
  }

 private:
  kernels::Sweep sweep_;
  int64_t pixels_;
};

struct RowLayer {
  const Node* node;
  kernels::Sweep sweep;
  int64_t images;
  int64_t output_channels;
  int64_t multiplies;  // For each output.
  std::function<void(const RowCall&)> run;
  int64_t scratch_floats = 0;
  std::bitset<8> held_inputs = {};
  size_t image_input = 0;
  bool reads_whole_images = false;  // If so, it can only start a chain.

  // Only a chain's ends may be bytes. RowCall's pointers are then to those.
  int64_t input_bytes = sizeof(float);
  int64_t output_bytes = sizeof(float);

  int64_t row_floats() const { return sweep.x.output * output_channels; }
};

using RowBinder = std::optional<RowLayer>(const Site& site, const Kernels& kernels);

// Each declines, before it packs anything, where whole images would go faster.
RowBinder conv_rows;
RowBinder pool_rows;
RowBinder elementwise_rows;
RowBinder concat_rows;
RowBinder channels_last_rows;
RowBinder resize_rows;
RowBinder dequantise_rows;
RowBinder quantise_rows;

// All but `run` for a layer whose window is one pixel, of `channels`.
RowLayer pixel_by_pixel(const Site& site, int64_t channels);

// Rows of its input that a layer needs at hand.
int64_t ring_rows(const RowLayer& layer);

// Each layer's image is the result of the one before. The step's inputs are those of every layer
// in turn, and its output is the last one's.
Step run_by_rows(std::vector<RowLayer> layers, int threads);

template <RowBinder* kRows>
std::optional<Step> bind_by_rows(const Site& site, const Kernels& kernels) {
  const std::optional<RowLayer> layer = kRows(site, kernels);
  return layer ? std::optional(run_by_rows({*layer}, site.threads())) : std::nullopt;
}

}  // namespace sprat::cpu
