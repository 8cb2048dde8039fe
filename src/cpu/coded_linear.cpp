// CodedLinear. The weights stay at their few bits; a task turns one panel at a time into floats.
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "cpu/product.h"
#include "cpu/quantised.h"
#include "ops/coded_weights.h"

namespace sprat::cpu {
namespace {

using ops::CodedWeights;

// Turns [column][item] into [panel][item][column], or back.
struct Panels {
  int64_t panel;
  int64_t columns;
  int64_t items;
  Allocator allocator;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t start = column / panel * panel * items + column % panel;
      for (int64_t item = 0; item < items; ++item) visit(column, item, start + item * panel);
    }
  }

  template <class Read>
  Buffer pack(const Read& read) const {
    using T = decltype(read(0, 0));
    Buffer packed = allocator.allocate(
        byte_size(kDTypeOf<T>, Shape{round_up(columns, panel), items}), "the weights");
    std::memset(packed.data(), 0, packed.size());
    for_each([&](int64_t column, int64_t item, int64_t at) {
      packed.data<T>()[at] = read(column, item);
    });
    return packed;
  }
};

// A constant of [column][item] as panels, which take its place. `change` is its own inverse.
template <class T, class Change>
std::shared_ptr<const Buffer> as_panels(const Constant& constant, const Panels& panels,
                                        const std::string& key, Change change) {
  return constant.packed(
      key,
      [&](const Tensor& tensor) {
        return panels.pack([&, items = tensor.data<T>()](int64_t column, int64_t item) -> T {
          return change(items[column * panels.items + item]);
        });
      },
      [panels, change, shape = constant.shape()](const Buffer& packed) {
        Tensor tensor(kDTypeOf<T>, shape, panels.allocator, "the weights");
        panels.for_each([&](int64_t column, int64_t item, int64_t at) {
          tensor.data<T>()[column * panels.items + item] = change(packed.data<T>()[at]);
        });
        return tensor;
      });
}

class CodedPanels {
 public:
  CodedPanels(const Site& site, int64_t panel)
      : form_(CodedWeights::of(site.attributes())), blocks_(form_.blocks_per_column()) {
    const Node& node = site.node();
    const bool swaps = form_.table != nullptr;
    const std::string key =
        fmt::format("coded panels {} {} {} {}", panel, form_.columns, form_.bits, swaps);
    const Panels by_block{panel, form_.columns, blocks_, site.allocator()};
    codes_ =
        as_panels<uint8_t>(*node.input(ops::kWeightsInput)->constant,
                           {panel, form_.columns, column_bytes(), site.allocator()}, key,
                           [swaps](uint8_t byte) { return swaps ? std::rotl(byte, 4) : byte; });
    scales_ = as_panels<float>(*node.input(ops::kCodeScalesInput)->constant, by_block, key,
                               std::identity());
    if (const Value* zero_points = node.input(ops::kCodeZerosInput)) {
      zero_points_ = zero_points->constant->derived(
          fmt::format("{} of {} zero points", key, blocks_), [&](const Tensor& tensor) {
            return by_block.pack([&](int64_t column, int64_t block) {
              return form_.zero_point(tensor.data(), tensor.dtype(), column, block);
            });
          });
    }
  }

  // Tells these weights from others that share their scales.
  std::string key() const {
    return fmt::format("{} {} {} {}", fmt::ptr(codes_.get()), fmt::ptr(zero_points_.get()),
                       fmt::ptr(form_.table), form_.block);
  }

  // Rounded up to whole blocks.
  int64_t depth() const { return blocks_ * form_.block; }

  kernels::CodedPanel from(int64_t column) const {
    return {codes_->data<uint8_t>() + column * column_bytes(),
            scales_->data<float>() + column * blocks_,
            zero_points_ ? zero_points_->data<float>() + column * blocks_ : nullptr,
            form_.table,
            form_.bits,
            form_.block,
            blocks_};
  }

 private:
  int64_t column_bytes() const { return depth() * form_.bits / 8; }

  CodedWeights form_;
  int64_t blocks_;
  std::shared_ptr<const Buffer> codes_;
  std::shared_ptr<const Buffer> scales_;
  std::shared_ptr<const Buffer> zero_points_;
};

// What pairs need to know of the weights is found out on a passing copy of them as floats, which
// may have this many.
constexpr int64_t kMostBalanced = 1 << 22;

struct CodedBalance {
  PackedWeights notes;
  Buffer factors;
  CodedPanels weights;  // Keeps the addresses in their key from being used again.
};

std::shared_ptr<const CodedBalance> balance_of(const Site& site, const Kernels& kernels,
                                               const CodedPanels& weights,
                                               const WeightLayout& layout) {
  const auto make = [&](const Tensor& /*scales*/) {
    const int64_t columns = round_up(layout.columns, kernels.panel);
    const auto floats = [&](int64_t rows) {
      return site.allocator().allocate(byte_size(DType::kFloat32, Shape{rows, columns}),
                                       "the weights");
    };
    CodedBalance made{{floats(layout.depth), 0}, floats(1), weights};
    for (int64_t column = 0; column < columns; column += kernels.panel) {
      quantised(kernels).decode_panel(weights.from(column),
                                      made.notes.buffer.data<float>() + column * layout.depth);
    }
    balance(site, kernels, layout, made.notes);
    made.notes.buffer = {};
    if (const std::optional<kernels::Balance>& found = made.notes.balance) {
      std::transform(found->scales, found->scales + columns, made.factors.data<float>(),
                     [](float scale) { return scale == 0 ? 1 : 1 / scale; });
    }
    return made;
  };
  return site.node()
      .input(ops::kCodeScalesInput)
      ->constant->derived(weights.key() + " balance", make);
}

// Applies the epilogue to one row of sums.
void finish_row(const Kernels& kernels, const kernels::Epilogue& epilogue, float* sums,
                int64_t count, float* y) {
  for (const float* term : {epilogue.bias, epilogue.residual}) {
    if (term != nullptr)
      kernels.combine(kernels::Arithmetic::kAdd, {sums, 1}, {term, 1}, count, sums);
  }
  kernels.activate(epilogue.activation, {sums, 1, count, count}, y);
}

}  // namespace

std::optional<Step> bind_coded_linear(const Site& site, const Kernels& kernels) {
  const CodedPanels weights(site, kernels.panel);
  const int64_t depth = site.input_shape(0).back();
  const int64_t columns = site.output_shape().back();
  const int64_t rows = element_count(site.output_shape()) / columns;
  const WeightLayout layout{1, depth, columns, 0};
  std::shared_ptr<const CodedBalance> pairs;
  if (depth * columns <= kMostBalanced && gains_from_pairs(kernels, layout) &&
      has_rows_for_pairs(rows) && depth == weights.depth()) {
    pairs = balance_of(site, kernels, weights, layout);
    if (!pairs->notes.balance) pairs = nullptr;
  }
  const Blocks blocks(kernels, rows, depth, columns, site.threads(),
                      pairs ? Method::kPaired : Method::kDirect, Weights::kCoded);
  const int64_t panel_floats = checked_mul(weights.depth(), kernels.panel);
  const ThreadScratch scratch(panel_floats +
                              (pairs ? kernels::balanced_floats(blocks.most_rows(), depth) : 0));
  const bool has_few_rows = rows <= 2 && depth == weights.depth();
  const auto run_task = [=, &kernels, &coded = quantised(kernels),
                         activation = ops::fused_activation(site.node())](
                            const Frame& frame, int64_t task, int thread) {
    const Range height = blocks.rows(task);
    const Range width = blocks.columns(task);
    float* floats = scratch.of(frame.scratch, thread);
    const float* a = frame.input<float>(0) + height.begin * depth;
    const kernels::Balance* balance = pairs ? &pairs->notes.balance.value() : nullptr;
    if (balance != nullptr)
      kernels.balance_rows({a, height.size(), depth, depth}, *balance, floats + panel_floats);
    for (int64_t column = width.begin; column < width.end; column += kernels.panel) {
      const int64_t count = std::min(kernels.panel, width.end - column);
      const int64_t offset = height.begin * columns + column;
      const kernels::Epilogue epilogue = epilogue_of(frame, activation).at(offset, column);
      float* y = frame.output<float>() + offset;
      if (has_few_rows) {
        for (int64_t row = 0; row < height.size(); ++row) {
          coded.multiply_coded(a + row * depth, weights.from(column), floats);
          finish_row(kernels, epilogue.at(row * columns, 0), floats, count, y + row * columns);
        }
      } else {
        kernels::CodedPanel panel = weights.from(column);
        kernels::Product product{a,     depth, floats,  y, columns, height.size(),
                                 depth, count, epilogue};
        product.is_scratch = true;
        if (balance != nullptr) {
          panel.factors = pairs->factors.data<float>() + column;
          product.use(*balance, column, floats + panel_floats);
        }
        coded.decode_panel(panel, floats);
        kernels.multiply(product);
      }
    }
  };
  return Step{[=](const Frame& frame) {
                for_each_product(frame.team, blocks.count(),
                                 [&](int64_t task, int thread) { run_task(frame, task, thread); });
              },
              scratch.bytes(site.threads()),
              1 << ops::kWeightsInput | 1 << ops::kCodeScalesInput | 1 << ops::kCodeZerosInput};
}

}  // namespace sprat::cpu
