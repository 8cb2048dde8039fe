#include "cpu/conv.h"
#include "cpu/layer_product.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

// Whether each output pixel's patch is simply the input pixel at its place.
bool is_pointwise(const kernels::Slide& slide) {
  return slide.kernel == 1 && slide.input == slide.output && slide.pad_begin == 0 &&
         (slide.stride == 1 || slide.input == 1);
}

WeightLayout layout_of(const Convolution& conv) {
  return {conv.groups, conv.taps() * (conv.sweep.channels / conv.groups),
          conv.filters / conv.groups, conv.taps()};
}

class DirectConv {
 public:
  DirectConv(const Kernels& kernels, const Convolution& conv, LayerProduct product, Method method,
             int threads)
      : kernels_(&kernels),
        conv_(conv),
        channels_(conv.sweep.channels / conv.groups),
        depth_(conv.taps() * channels_),
        product_(std::move(product)),
        method_(method),
        blocks_(product_.blocks(
            conv.pixels(), static_cast<int>(divide_up<int64_t>(threads, conv.groups)), method)),
        patches_(is_pointwise(conv.sweep.y) && is_pointwise(conv.sweep.x) ? Patches::kInPlace
                 : blocks_.splits_columns() && conv.groups == 1           ? Patches::kShared
                                                                          : Patches::kPerTask),
        patch_floats_(patches_ == Patches::kPerTask ? floats_for(blocks_.most_rows()) : 0),
        shared_floats_(patches_ == Patches::kShared ? floats_for(conv.pixels()) : 0),
        scratch_(patch_floats_ + product_.scratch_floats(Blocks::bound_on_rows(conv.pixels()))) {}

  size_t scratch_bytes(int threads) const {
    return checked_add(scratch_.bytes(threads), byte_size(DType::kFloat32, Shape{shared_floats_}));
  }

  void operator()(const Frame& frame) const {
    if (patches_ == Patches::kShared) {
      frame.team.for_ranges(conv_.pixels(), grain_for(depth_), [&](int64_t begin, int64_t end) {
        kernels_->gather_patches(conv_.sweep, frame.input<float>(0), channels_, {begin, end},
                                 shared_patches(frame) + begin * depth_);
      });
    }
    for_each_product(frame.team, blocks_.count() * conv_.groups, [&](int64_t task, int thread) {
      multiply(frame, task / conv_.groups, task % conv_.groups, scratch_.of(frame.scratch, thread));
    });
  }

 private:
  // Where tasks that share pixels would each gather them again, they are gathered first.
  enum class Patches { kInPlace, kPerTask, kShared };

  int64_t floats_for(int64_t pixels) const {
    return round_up(checked_mul(pixels, depth_), kLineFloats);
  }

  float* shared_patches(const Frame& frame) const {
    return scratch_.of(frame.scratch, frame.team.threads());
  }

  void multiply(const Frame& frame, int64_t block, int64_t group, float* scratch) const {
    const Range pixels = blocks_.rows(block);
    const float* input = frame.input<float>(0) + group * channels_;
    const int64_t offset = pixels.begin * conv_.filters;
    LayerProduct::Rows rows{scratch, depth_, pixels.size(), frame.output<float>() + offset,
                            epilogue_of(frame, conv_.activation).at(offset, 0)};
    if (patches_ == Patches::kPerTask) {
      kernels_->gather_patches(conv_.sweep, input, channels_, pixels, scratch);
    } else if (patches_ == Patches::kShared) {
      rows.a = shared_patches(frame) + pixels.begin * depth_;
    } else {
      rows.a_stride = conv_.sweep.channels;
      rows.a = input + pixels.begin * rows.a_stride;
    }
    product_.multiply(rows, group, blocks_.columns(block), method_, scratch + patch_floats_);
  }

  const Kernels* kernels_;
  Convolution conv_;
  int64_t channels_;  // Of one group.
  int64_t depth_;
  LayerProduct product_;
  Method method_;
  Blocks blocks_;
  Patches patches_;
  int64_t patch_floats_;
  int64_t shared_floats_;
  ThreadScratch scratch_;
};

Step skipping_zeros(const Site& site, const Kernels& kernels, const Convolution& conv,
                    const LayerProduct& product, Step dense, double time) {
  if (!product.can_skip_zeros(conv.pixels())) return dense;
  const DirectConv sparse(kernels, conv, product, Method::kSparse, site.threads());
  const kernels::Sweep& sweep = conv.sweep;
  const auto run = [=, otherwise = std::move(dense.run), pixels = conv.pixels(),
                    rows = conv.images * sweep.y.input * sweep.x.input, channels = sweep.channels,
                    step = sweep.x.stride](const Frame& frame) {
    const kernels::Matrix input{frame.input<float>(0), rows, channels, channels};
    product.should_skip_zeros(pixels, input, step, time) ? sparse(frame) : otherwise(frame);
  };
  return {run, std::max(dense.scratch_bytes, sparse.scratch_bytes(site.threads()))};
}

}  // namespace

Step direct_conv(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const LayerProduct product(site, kernels, layout_of(conv));
  const DirectConv run(kernels, conv, product, product.dense_method(conv.pixels()), site.threads());
  return skipping_zeros(site, kernels, conv, product, {run, run.scratch_bytes(site.threads())},
                        LayerProduct::kPairedTime);
}

Step or_skipping_zeros(const Site& site, const Kernels& kernels, const Convolution& conv,
                       Step dense, double time) {
  const WeightLayout layout = layout_of(conv);
  return skipping_zeros(site, kernels, conv, {kernels, layout, pack_weights(site, kernels, layout)},
                        std::move(dense), time);
}

// For one group.
RowLayer direct_rows(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const int64_t width = conv.sweep.x.output;
  const int64_t depth = conv.taps() * conv.sweep.channels;
  const LayerProduct product(site, kernels, layout_of(conv));
  const bool in_place = is_pointwise(conv.sweep.y) && is_pointwise(conv.sweep.x);
  const int64_t patch_floats = in_place ? 0 : round_up(checked_mul(width, depth), kLineFloats);
  const auto run = [=, &kernels](const RowCall& row) {
    const kernels::Sweep sweep = row.ring(conv.sweep);
    auto* patches = reinterpret_cast<float*>(row.frame.scratch);
    if (!in_place) {
      kernels.gather_patches(sweep, row.input, sweep.channels, {row.y * width, (row.y + 1) * width},
                             patches);
    }
    const float* a = in_place ? row.input + sweep.row_offset(row.y) : patches;
    product.multiply(
        {a, depth, width, row.output, epilogue_of(row.frame, conv.activation).at(row.offset, 0)}, 0,
        {0, conv.filters}, product.method(width, {a, width, depth, depth}), patches + patch_floats);
  };
  return {&site.node(),
          conv.sweep,
          conv.images,
          conv.filters,
          depth,
          run,
          patch_floats + product.scratch_floats(width),
          1 << ops::kWeightsInput};
}

}  // namespace sprat::cpu
