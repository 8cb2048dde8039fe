#include "ops/elementwise.h"

#include <cstring>

#include "core/strided.h"

namespace sprat::ops {
namespace {

// Elements that are worth handing to another thread.
constexpr int64_t kGrain = 1 << 15;

// One application of a row function to whole tensors.
class Pass {
 public:
  struct Operand {
    Shape shape;
    size_t width = 0;
  };
  using Inputs = std::array<Operand, Row::kMostInputs>;

  Pass(const Operand& output, const Inputs& inputs)
      : loop_(output.shape, strides(inputs, output.shape)),
        widths_{inputs[0].width, inputs[1].width, inputs[2].width, output.width} {}

  void run(const RowFunction& function, const Frame& frame,
           const std::array<const std::byte*, Row::kMostInputs>& inputs) const {
    frame.team.for_ranges(loop_.count(), kGrain, [&](int64_t begin, int64_t end) {
      loop_.for_each_row(begin, end, [&](const Loop::Offsets& at, int64_t length) {
        Row row{frame.output() + at.back() * widths_.back(), length, {}, {}};
        for (size_t k = 0; k < inputs.size(); ++k) {
          row.inputs[k] = inputs[k] + at[k] * widths_[k];
          row.steps[k] = loop_.row().strides[k];
        }
        function(row);
      });
    });
  }

 private:
  // The inputs, and then the output.
  using Loop = StridedLoop<Row::kMostInputs + 1>;

  static std::array<Shape, Row::kMostInputs + 1> strides(const Inputs& inputs, const Shape& shape) {
    const auto of = [&](size_t k) { return broadcast_strides(inputs[k].shape, shape.size()); };
    return {of(0), of(1), of(2), dense_strides(shape)};
  }

  Loop loop_;
  std::array<size_t, Row::kMostInputs + 1> widths_;
};

Pass::Operand input_of(const Site& site, size_t index) {
  if (!site.has_input(index)) return {};
  Shape shape = site.input_shape(index);
  // One element broadcasts to anything, so Clip's bounds may have more axes than its result.
  if (element_count(shape) == 1) shape.clear();
  return {std::move(shape), size_of(site.input_dtype(index))};
}

Pass::Operand output_of(const Site& site) {
  return {site.output_shape(), size_of(site.output_dtype())};
}

}  // namespace

Step bind_rows(const Site& site, size_t inputs, RowFunction function) {
  Pass::Inputs operands;
  for (size_t k = 0; k < inputs; ++k) operands[k] = input_of(site, k);
  return {
      [pass = Pass(output_of(site), operands), function = std::move(function)](const Frame& frame) {
        pass.run(function, frame, {frame.input(0), frame.input(1), frame.input(2)});
      }};
}

Step bind_fold(const Site& site, RowFunction function) {
  const Pass::Operand output = output_of(site);
  if (site.node().inputs.size() == 1) {
    return {[bytes = byte_size(site.output_dtype(), output.shape)](const Frame& frame) {
      std::memcpy(frame.output(), frame.input(0), bytes);
    }};
  }
  std::vector<Pass> passes;
  for (size_t k = 1; k < site.node().inputs.size(); ++k) {
    passes.emplace_back(output,
                        Pass::Inputs{k == 1 ? input_of(site, 0) : output, input_of(site, k)});
  }
  return {[passes = std::move(passes), function = std::move(function)](const Frame& frame) {
    const std::byte* left = frame.input(0);
    for (size_t k = 0; k < passes.size(); ++k, left = frame.output()) {
      passes[k].run(function, frame, {left, frame.input(k + 1)});
    }
  }};
}

Dims broadcast_inputs(const Node& node) {
  Dims shape;
  for (const Value* input : node.inputs) shape = broadcast(shape, input->shape);
  return shape;
}

}  // namespace sprat::ops
