#include "cpu/rows.h"

#include <bit>

#include "cpu/work.h"

namespace sprat::cpu {
namespace {

class RowRunner {
 public:
  RowRunner(std::vector<RowLayer> layers, int threads)
      : layers_(std::move(layers)), height_(layers_.back().sweep.y.output) {
    double multiplies = 0;
    int64_t floats = round_up<int64_t>(sizeof(Progress) / sizeof(float), kLineFloats);
    int64_t layer_scratch = 0;
    size_t input = 0;
    for (const RowLayer& layer : layers_) {
      multiplies += static_cast<double>(layer.images * layer.sweep.y.output * layer.row_floats()) *
                    static_cast<double>(layer.multiplies);
      const int64_t rows = places_.empty() ? 0 : ring_rows(layer);
      places_.push_back({input, floats, rows - 1});
      floats += round_up(rows * layer.sweep.x.input * layer.sweep.channels, kLineFloats);
      input += layer.node->inputs.size();
      layer_scratch = std::max(layer_scratch, layer.scratch_floats);
    }
    layer_scratch_ = floats;
    scratch_ = ThreadScratch(checked_add(floats, layer_scratch));
    rows_ = Partition(layers_.back().images * height_, 1, task_count(multiplies, threads));
  }

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    for (int thread = 0; thread < frame.team.threads(); ++thread) {
      new (scratch_.of(frame.scratch, thread)) Progress;
    }
    frame.team.for_each(rows_.parts(), [&](int64_t task, int thread) {
      float* scratch = scratch_.of(frame.scratch, thread);
      Progress& progress = *std::launder(reinterpret_cast<Progress*>(scratch));
      for (int64_t row = rows_[task].begin, end = rows_[task].end; row < end; ++row) {
        // A thread's tasks mostly follow on from each other, and then its rings are still good.
        if (row != progress.next_row || row % height_ == 0) progress = {};
        progress.next_row = row + 1;
        make_row(frame, scratch, progress, layers_.size() - 1, row / height_, row % height_);
      }
    });
  }

 private:
  struct Progress {
    int64_t next_row = -1;
    std::array<int64_t, kMostRowLayers> rows_made = {};  // Of each layer's input.
  };

  struct Place {
    size_t first_input;
    int64_t ring;  // Where the layer's input is, in a thread's scratch space.
    int64_t row_mask;
  };

  void make_row(const Frame& frame, float* scratch, Progress& progress, size_t index, int64_t image,
                int64_t y) const {
    const RowLayer& layer = layers_[index];
    const kernels::Slide& slide = layer.sweep.y;
    if (index > 0) {
      const int64_t end = std::min(slide.position(y, slide.kernel - 1) + 1, slide.input);
      int64_t& made = progress.rows_made[index];
      for (made = std::max(made, slide.position(y, 0)); made < end; ++made) {
        make_row(frame, scratch, progress, index - 1, image, made);
      }
    }
    const Place& place = places_[index];
    const Frame own{frame.inputs.subspan(place.first_input, layer.node->inputs.size()),
                    {},
                    reinterpret_cast<std::byte*>(scratch + layer_scratch_),
                    frame.team};
    const float* input =
        index > 0
            ? scratch + place.ring
            : reinterpret_cast<const float*>(own.input(layer.image_input) +
                                             image * layer.sweep.input_image() * layer.input_bytes);
    const int64_t offset = (image * slide.output + y) * layer.row_floats();
    auto* output = reinterpret_cast<float*>(frame.output() + offset * layer.output_bytes);
    if (index + 1 < layers_.size()) {
      const Place& next = places_[index + 1];
      output = scratch + next.ring + (y & next.row_mask) * layer.row_floats();
    }
    const bool is_product = layer.held_inputs.any();
    const os::FloatMode mode(is_product ? os::FloatMode::Denormals::kFlush
                                        : os::FloatMode::Denormals::kKeep);
    layer.run({own, input, place.row_mask, image, y, offset, output});
  }

  std::vector<RowLayer> layers_;
  int64_t height_;
  std::vector<Place> places_;
  int64_t layer_scratch_ = 0;
  ThreadScratch scratch_{0};
  Partition rows_{1, 1, 1};
};

}  // namespace

Stretches::Stretches(const kernels::Sweep& sweep) : sweep_(sweep) {
  constexpr int64_t kMostTaps = 1 << 24;  // Some milliseconds, even without vectors.
  pixels_ = std::max<int64_t>(1, kMostTaps / sweep.y.kernel / sweep.x.kernel / sweep.channels);
}

RowLayer pixel_by_pixel(const Site& site, int64_t channels) {
  // Moving a float takes about as long as this many multiply-adds.
  constexpr int64_t kCost = 4;
  const Shape shape = site.output_shape();
  const auto along = [](int64_t size) { return kernels::Slide{size, size, 1, 1, 1, 0, 0}; };
  return {&site.node(), {along(shape[1]), along(shape[2]), channels}, shape[0], shape[3], kCost,
          nullptr};
}

int64_t ring_rows(const RowLayer& layer) {
  const kernels::Slide& slide = layer.sweep.y;
  const int64_t extent = std::min((slide.kernel - 1) * slide.dilation + 1, slide.input);
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent)));
}

Step run_by_rows(std::vector<RowLayer> layers, int threads) {
  const std::bitset<8> held_inputs = layers.front().held_inputs;
  RowRunner runner(std::move(layers), threads);
  const size_t scratch_bytes = runner.scratch_bytes(threads);
  return {std::move(runner), scratch_bytes, held_inputs};
}

}  // namespace sprat::cpu
