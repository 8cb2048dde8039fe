#include "cpu/conv.h"
#include "cpu/product.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

// Whether each output pixel's patch is simply the input pixel at its place.
bool is_pointwise(const kernels::Slide& slide) {
  return slide.kernel == 1 && slide.input == slide.output && slide.pad_begin == 0 &&
         (slide.stride == 1 || slide.input == 1);
}

class DirectConv {
 public:
  DirectConv(const Site& site, const Kernels& kernels, const Convolution& conv)
      : kernels_(&kernels),
        conv_(conv),
        channels_(conv.sweep.channels / conv.groups),
        filters_(conv.filters / conv.groups),
        depth_(conv.taps() * channels_),
        weights_(pack_weights(site, kernels, {conv.groups, depth_, filters_, conv.taps()})),
        blocks_(kernels, conv.pixels(), depth_, filters_,
                static_cast<int>(divide_up<int64_t>(site.threads(), conv.groups))),
        patches_(is_pointwise(conv.sweep.y) && is_pointwise(conv.sweep.x) ? Patches::kInPlace
                 : blocks_.splits_columns() && conv.groups == 1           ? Patches::kShared
                                                                          : Patches::kPerTask),
        scratch_(patches_ == Patches::kPerTask ? checked_mul(blocks_.most_rows(), depth_) : 0) {}

  size_t scratch_bytes(int threads) const {
    return patches_ == Patches::kShared ? byte_size(DType::kFloat32, Shape{conv_.pixels(), depth_})
                                        : scratch_.bytes(threads);
  }

  void operator()(const Frame& frame) const {
    if (patches_ == Patches::kShared) {
      frame.team.for_ranges(conv_.pixels(), grain_for(depth_), [&](int64_t begin, int64_t end) {
        kernels_->gather_patches(conv_.sweep, frame.input<float>(0), channels_, {begin, end},
                                 scratch_.of(frame.scratch, 0) + begin * depth_);
      });
    }
    for_each_product(frame.team, blocks_.count() * conv_.groups, [&](int64_t task, int thread) {
      multiply(frame, task / conv_.groups, task % conv_.groups, thread);
    });
  }

 private:
  // Where tasks that share pixels would each gather them again, they are gathered first.
  enum class Patches { kInPlace, kPerTask, kShared };

  void multiply(const Frame& frame, int64_t block, int64_t group, int thread) const {
    const float* input = frame.input<float>(0) + group * channels_;
    const int64_t filter = group * filters_;
    const bool is_shared = patches_ == Patches::kShared;
    kernels::Product product =
        blocks_.block({.a = is_shared ? scratch_.of(frame.scratch, 0) : input,
                       .a_stride = is_shared ? depth_ : conv_.sweep.channels,
                       .panels = weights_->group(group),
                       .c = frame.output<float>() + filter,
                       .c_stride = conv_.filters,
                       .rows = conv_.pixels(),
                       .depth = depth_,
                       .columns = filters_,
                       .epilogue = epilogue_of(frame, conv_.activation).at(filter, filter)},
                      block);
    if (patches_ == Patches::kPerTask) {
      float* patches = scratch_.of(frame.scratch, thread);
      kernels_->gather_patches(conv_.sweep, input, channels_, blocks_.rows(block), patches);
      product.a = patches;
      product.a_stride = depth_;
    }
    kernels_->multiply(product);
  }

  const Kernels* kernels_;
  Convolution conv_;
  int64_t channels_;  // These two are for one group.
  int64_t filters_;
  int64_t depth_;
  std::shared_ptr<const PackedWeights> weights_;
  Blocks blocks_;
  Patches patches_;
  ThreadScratch scratch_;
};

}  // namespace

Step direct_conv(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const DirectConv run(site, kernels, conv);
  return {run, run.scratch_bytes(site.threads())};
}

// For one group.
RowLayer direct_rows(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const int64_t width = conv.sweep.x.output;
  const int64_t depth = conv.taps() * conv.sweep.channels;
  const auto weights = pack_weights(site, kernels, {1, depth, conv.filters, conv.taps()});
  const bool in_place = is_pointwise(conv.sweep.y) && is_pointwise(conv.sweep.x);
  const auto run = [=, &kernels](const RowCall& row) {
    const kernels::Sweep sweep = row.ring(conv.sweep);
    auto* patches = reinterpret_cast<float*>(row.frame.scratch);
    if (!in_place) {
      kernels.gather_patches(sweep, row.input, sweep.channels, {row.y * width, (row.y + 1) * width},
                             patches);
    }
    kernels.multiply({in_place ? row.input + sweep.row_offset(row.y) : patches, depth,
                      weights->group(0), row.output, conv.filters, width, depth, conv.filters,
                      epilogue_of(row.frame, conv.activation).at(row.offset, 0)});
  };
  return {&site.node(),
          conv.sweep,
          conv.images,
          conv.filters,
          depth,
          run,
          in_place ? 0 : checked_mul(width, depth),
          1 << ops::kWeightsInput};
}

}  // namespace sprat::cpu
