// IntegerLinear and IntegerConvNhwc. Each task gathers the patches that it needs.
#include "cpu/byte_patches.h"
#include "cpu/byte_weights.h"
#include "cpu/conv.h"
#include "cpu/quantised.h"

namespace sprat::cpu {
namespace {

using kernels::ByteScale;
using kernels::Sweep;

// A Linear is a convolution of one row of pixels with a window of one.
Sweep as_sweep(int64_t rows, int64_t depth) {
  return {{1, 1, 1, 1, 1, 0, 0}, {rows, rows, 1, 1, 1, 0, 0}, depth};
}

WeightLayout layout_of(const Site& site, const Sweep& sweep) {
  const int64_t columns = site.output_shape().back();
  if (site.node().is("IntegerLinear"))
    return {1, sweep.channels, columns, site.attributes().get<int64_t>("transposed")};
  const auto groups = site.attributes().get<int64_t>("group");
  const int64_t taps = sweep.y.kernel * sweep.x.kernel;
  return {groups, taps * (sweep.channels / groups), columns / groups, taps};
}

// What becomes of a layer's sums.
class Ending {
 public:
  explicit Ending(const Site& site)
      : columns_(site.output_shape().back()),
        offsets_(per_column(site.node().input(ops::kOffsetsInput), columns_)),
        scale_step_(site.has_input(ops::kScalesInput) &&
                            element_count(site.input_shape(ops::kScalesInput)) > 1
                        ? 1
                        : 0),
        activation_(ops::fused_activation(site.node())),
        quantised_(byte_scale(site, "y")) {}

  // A product that lacks only its operands, for some columns from `row` on.
  kernels::IntegerProduct at(const Frame& frame, int64_t row, Range across) const {
    const int64_t column = across.begin;
    const int64_t offset = row * columns_ + column;
    return {.columns = across.size(),
            .c = frame.output() + offset * (quantised_ ? 1 : sizeof(float)),
            .c_stride = columns_,
            .offsets = offsets_.empty() ? nullptr : &offsets_[column],
            .scales = {frame.input<float>(ops::kScalesInput) + column * scale_step_, scale_step_},
            .epilogue = epilogue_of(frame, activation_).at(offset, column),
            .quantised = quantised_ ? &*quantised_ : nullptr};
  }

 private:
  int64_t columns_;
  std::vector<int32_t> offsets_;
  int64_t scale_step_;
  Activation activation_;
  std::optional<ByteScale> quantised_;
};

uint8_t zero_point_of(const Frame& frame) {
  const auto* given = frame.input<uint8_t>(ops::kZeroPointInput);
  return given != nullptr ? *given : 0;
}

class IntegerLayer {
 public:
  IntegerLayer(const Site& site, const Kernels& kernels)
      : bytes_(quantised(kernels)),
        rows_(element_count(site.output_shape()) / site.output_shape().back()),
        sweep_(site.node().is("IntegerLinear") ? as_sweep(rows_, site.input_shape(0).back())
                                               : sweep_of(site)),
        layout_(layout_of(site, sweep_)),
        depth_(round_up(layout_.depth, kernels::kOctet)),
        weights_(pack_bytes(site, kernels, layout_)),
        blocks_(kernels, rows_, depth_, layout_.columns,
                static_cast<int>(divide_up<int64_t>(site.threads(), layout_.groups))),
        block_bytes_(round_up<int64_t>(checked_mul(blocks_.most_rows(), depth_), kAlignment)),
        scratch_((block_bytes_ + kernels::integer_scratch_bytes(blocks_.most_rows(), depth_)) /
                 kernels::kQuad),
        flip_(site.input_dtype(0) == DType::kInt8 ? 128 : 0),
        ending_(site) {}

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    const uint8_t zero_point = zero_point_of(frame);
    frame.team.for_each(layout_.groups * blocks_.count(), [&](int64_t task, int thread) {
      auto* patches = reinterpret_cast<uint8_t*>(scratch_.of(frame.scratch, thread));
      const int64_t group = task / blocks_.count();
      const Range down = blocks_.rows(task % blocks_.count());
      const Range across = blocks_.columns(task % blocks_.count());
      const int64_t before = group * layout_.columns;
      kernels::IntegerProduct product =
          ending_.at(frame, down.begin, {before + across.begin, before + across.end});
      product.a = gather(frame.input<uint8_t>(0), zero_point, group, down, patches);
      product.depth = depth_;
      product.zero_point = zero_point ^ flip_;
      product.b = weights_->from(group, across.begin);
      product.rows = down.size();
      product.scratch = patches + block_bytes_;
      bytes_.multiply(product);
    });
  }

 private:
  // The rows to multiply, as uint8: in `patches`, unless the input has them as they are.
  const uint8_t* gather(const uint8_t* images, uint8_t zero_point, int64_t group, Range pixels,
                        uint8_t* patches) const {
    const auto is_pointwise = [](const kernels::Slide& slide) {
      return slide.kernel == 1 && slide.stride == 1 && slide.input == slide.output;
    };
    const uint8_t* rows = patches;
    if (depth_ == sweep_.channels && layout_.groups == 1 && is_pointwise(sweep_.y) &&
        is_pointwise(sweep_.x)) {
      rows = images + pixels.begin * depth_;
    } else {
      gather_bytes(sweep_, images + group * (sweep_.channels / layout_.groups),
                   sweep_.channels / layout_.groups, zero_point, pixels, patches, depth_);
    }
    if (flip_ == 0) return rows;
    kernels::flip_top_bits(rows, pixels.size() * depth_, patches);
    return patches;
  }

  const kernels::QuantisedKernels& bytes_;
  int64_t rows_;
  Sweep sweep_;
  WeightLayout layout_;
  int64_t depth_;  // Rounded up to whole octets.
  std::shared_ptr<const ByteWeights> weights_;
  Blocks blocks_;
  int64_t block_bytes_;
  ThreadScratch scratch_;  // A block of patches, and then the product's own.
  uint8_t flip_;           // Makes an int8 a uint8.
  Ending ending_;
};

constexpr size_t kHeld =
    1 << ops::kWeightsInput | 1 << ops::kWeightZerosInput | 1 << ops::kOffsetsInput;

// Its weights take eight times the memory, so they must serve enough tiles, of enough pixels.
bool winograd_pays(const Site& site, const kernels::WinogradTiles& tiles) {
  const Sweep& sweep = tiles.sweep;
  const auto suits = [](const kernels::Slide& slide) {
    return slide.kernel == 3 && slide.stride == 1 && slide.dilation == 1;
  };
  return suits(sweep.y) && suits(sweep.x) && site.attributes().get<int64_t>("group") == 1 &&
         sweep.channels % kernels::kWinogradChannels == 0 && tiles.tiles.size() >= 12 &&
         sweep.output_pixels() >= 9 * tiles.per_image();
}

std::optional<Step> bind_winograd(const Site& site, const Kernels& kernels) {
  using kernels::kWinogradPoints;
  kernels::WinogradTiles all{sweep_of(site), 4, {}};
  all.tiles.end = site.output_shape()[0] * all.per_image();
  if (!winograd_pays(site, all)) return std::nullopt;
  const std::shared_ptr<const Buffer> weights = winograd_bytes(site, kernels.panel);
  if (weights->size() == 0) return std::nullopt;

  // A block's points stay in the cache while the weights stream past.
  const int64_t tile_words = kWinogradPoints * all.sweep.channels;
  const int64_t most_tiles = std::clamp<int64_t>(2 * cache_floats() / tile_words, 16, 28);
  const Partition down(all.tiles.end, 4, divide_up(all.tiles.end, most_tiles));
  const Partition across(site.output_shape().back(), kernels.panel,
                         divide_up<int64_t>(int64_t{2} * site.threads(), down.parts()));
  const int64_t point_floats = down.longest() * tile_words / 2;
  const ThreadScratch scratch(point_floats + down.longest() * kWinogradPoints * kernels.panel);
  const bool is_signed = site.input_dtype(0) == DType::kInt8;
  const auto run = [=, &bytes = quantised(kernels), ending = Ending(site)](const Frame& frame) {
    const uint8_t byte = zero_point_of(frame);
    const ByteScale x{is_signed, is_signed ? static_cast<int8_t>(byte) : byte};
    frame.team.for_each(down.parts() * across.parts(), [&](int64_t task, int thread) {
      const Range columns = across[task % across.parts()];
      float* room = scratch.of(frame.scratch, thread);
      bytes.convolve({{all.sweep, all.size, down[task / across.parts()]},
                      frame.input<uint8_t>(0),
                      x,
                      weights->data<int16_t>() + columns.begin * tile_words,
                      reinterpret_cast<int16_t*>(room),
                      reinterpret_cast<int32_t*>(room + point_floats)},
                     ending.at(frame, 0, columns));
    });
  };
  return Step{run, scratch.bytes(site.threads()), kHeld};
}

}  // namespace

std::optional<Step> bind_integer_product(const Site& site, const Kernels& kernels) {
  if (site.node().is("IntegerConvNhwc")) {
    if (std::optional<Step> step = bind_winograd(site, kernels)) return step;
  }
  IntegerLayer layer(site, kernels);
  const size_t scratch_bytes = layer.scratch_bytes(site.threads());
  return Step{std::move(layer), scratch_bytes, kHeld};
}

}  // namespace sprat::cpu
