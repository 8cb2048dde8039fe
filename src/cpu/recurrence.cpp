// RNN, GRU and LSTM steps with packed recurrent weights and vector activations.
#include "ops/recurrence.h"

#include "cpu/binders.h"
#include "cpu/product.h"
#include "ops/fused.h"

namespace sprat::cpu {

std::optional<Step> bind_recurrence(const Site& site, const Kernels& kernels) {
  if (std::optional<Step> step = bind_lone_lstm(site, kernels)) return step;
  const Shape shape = site.input_shape(0);
  const int64_t squares = shape[2] * shape[3];
  const int64_t hidden = shape[4];
  const int64_t square_floats = kernels.packed_floats(hidden, hidden);
  const auto weights = site.node().input(ops::kWeightsInput)->constant
                           ? pack_weights(site, kernels, {squares, hidden, hidden, 1})
                           : nullptr;
  // A lone sequence leaves nothing to share out but the columns.
  constexpr int64_t kLeastSharedWidth = 256;
  const bool is_shared = shape[1] * shape[2] == 1 && hidden >= kLeastSharedWidth;
  const Partition parts(hidden, 4 * kernels.panel, is_shared ? site.threads() : 1);
  // Weights that are data are packed in each run, and reach the steps in place of the operand.
  const auto multiply = [=, &kernels](const Frame& frame, int64_t gate, const float* h,
                                      int64_t rows, float* y) {
    const float* panels = weights ? weights->group(0) : frame.input<float>(ops::kWeightsInput);
    const auto multiply_columns = [&](Range columns) {
      const os::FloatMode mode(os::FloatMode::Denormals::kFlush);
      kernels.multiply({h, hidden, panels + gate * square_floats + columns.begin * hidden,
                        y + columns.begin, hidden, rows, hidden, columns.size()});
    };
    if (!is_shared) return multiply_columns({0, hidden});
    frame.team.for_each(parts.parts(),
                        [&](int64_t i, int /*thread*/) { multiply_columns(parts[i]); });
  };
  const auto activate = [&kernels](const ops::GateFunction& function, float* x, int64_t count) {
    if (!function.tuned) return ops::activate_plainly(function, x, count);
    kernels.activate(*function.tuned, {x, 1, count, 0}, x);
  };
  Step steps = ops::bind_recurrence<float>(site, {multiply, activate});
  if (weights) {
    steps.held_inputs.set(ops::kWeightsInput);
    return steps;
  }
  const size_t offset = round_up(steps.scratch_bytes, kAlignment);
  const auto pack_and_run = [=, &kernels](const Frame& frame) {
    auto* panels = reinterpret_cast<float*>(frame.scratch + offset);
    frame.team.for_ranges(squares, grain_for(square_floats), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const float* square = frame.input<float>(ops::kWeightsInput) + i * hidden * hidden;
        kernels.pack({square, hidden, hidden, 1, hidden}, panels + i * square_floats);
      }
    });
    std::array<void*, 7> inputs{};
    std::copy(frame.inputs.begin(), frame.inputs.end(), inputs.begin());
    inputs[ops::kWeightsInput] = panels;
    steps.run({inputs, frame.outputs, frame.scratch, frame.team});
  };
  return Step{pack_and_run,
              checked_add(offset, byte_size(DType::kFloat32, Shape{squares, square_floats}))};
}

}  // namespace sprat::cpu
