#include "gpu/steps/routines.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checked.h"
#include "gpu/steps/tail.h"
#include "ops/fused.h"

namespace sprat::gpu {
namespace {

// As measured on an H100. Without TF32, cuDNN is at best level with the tiled kernel, and so is
// cuBLASLt on a product that is too small to fill the device but has the rows to fill a tile.
bool is_faster_in_library(const Problem& problem, const HostFacts& facts) {
  constexpr int64_t kRowsOfTile = 64;
  constexpr int64_t kWorkToFillUnit = int64_t{1} << 22;
  const auto* product = std::get_if<Product>(&problem);
  if (product == nullptr) return std::get<Convolution>(problem).dtype == DType::kFloat16;
  return product->dtype == DType::kFloat16 || product->rows < kRowsOfTile ||
         product->batch * product->rows * product->columns * product->depth >=
             kWorkToFillUnit * facts.compute_units;
}

bool has_library(Device& device, const Problem& problem) {
  const bool is_product = std::holds_alternative<Product>(problem);
  const std::string cause = device.host().missing_library(
      is_product ? Host::Library::kProducts : Host::Library::kConvolutions);
  if (!cause.empty()) {
    device.report({"library", is_product ? "cuBLASLt" : "cuDNN",
                   cause + "; until then slower kernels stand in"});
  }
  return cause.empty();
}

bool is_relu(const Activation& activation) {
  return activation.kind == Activation::Kind::kClamp && activation.alpha == 0 &&
         std::isinf(activation.beta);
}

std::optional<Routine> plan(Host& host, const Problem& problem, const Tail& tail) {
  const Address bias{tail.bias ? tail.bias->fixed.get() : nullptr};
  return std::visit(
      [&](auto with_tail) {
        with_tail.epilogue = {tail.residual.has_value(), is_relu(tail.activation)};
        return host.plan(with_tail, bias);
      },
      problem);
}

// The Relu of some of cuBLASLt's kernels makes a zero of a NaN, and nothing says which they are. So
// a routine that has one is run once on NaNs.
bool keeps_nan(const Builder& builder, const Routine& routine, const Operand& weights,
               bool has_residual) {
  const DType dtype = builder.output().dtype;
  const size_t y_bytes = byte_size(dtype, builder.site().output_shape());
  const size_t span = round_up(std::max(y_bytes, byte_size(dtype, builder.site().input_shape(0))),
                               kDeviceAlignment);
  const Address nans = builder.device().trial_memory(2 * span + routine.scratch_bytes);
  const Address y = nans + span;
  Queue& queue = builder.device().setup_queue();
  queue.fill(nans, 0xFF, span);  // A NaN in either type.
  routine.run(queue, {nans, {weights.fixed.get()}, has_residual ? nans : Address{}, y, y + span});

  // A kernel may treat the edge of its output apart.
  const size_t width = size_of(dtype);
  std::array<uint32_t, 2> ends{};
  queue.download(&ends.front(), y, width);
  queue.download(&ends.back(), y + (y_bytes - width), width);
  queue.finish();
  const auto is_nan = [&](uint32_t bits) {
    return dtype == DType::kFloat16 ? (bits & 0x7FFF) > 0x7C00 : (bits & 0x7FFFFFFF) > 0x7F800000;
  };
  return std::all_of(ends.begin(), ends.end(), is_nan);
}

}  // namespace

bool add_routine(Builder& builder, const Problem& problem,
                 const std::function<Operand()>& weights) {
  Host& host = builder.device().host();
  if (!host.facts().has_libraries || element_count(builder.site().input_shape(0)) == 0 ||
      !is_faster_in_library(problem, host.facts()) || !has_library(builder.device(), problem)) {
    return false;
  }

  const Tail whole = tail_of(builder);
  Tail taken = whole;
  if (taken.bias) {
    taken.bias = builder.rearranged(ops::kBiasInput, builder.output().dtype,
                                    builder.site().input_shape(ops::kBiasInput), {1});
  }
  Tail left;
  std::optional<Routine> routine;
  if (is_relu(whole.activation)) routine = plan(host, problem, taken);
  if (!routine || !keeps_nan(builder, *routine, weights(), taken.residual.has_value())) {
    std::swap(taken.activation, left.activation);
    routine = plan(host, problem, taken);
  }
  if (!routine) {
    taken = {};
    left = whole;
    routine = plan(host, problem, taken);
  }
  if (!routine) return false;

  const Operand scratch = builder.scratch(DType::kUint8, routine->scratch_bytes);
  builder.step().tasks.emplace_back([run = std::move(routine->run), x = builder.input(0),
                                     w = weights(), taken, y = builder.output(),
                                     scratch](const Frame& frame) {
    const Address residual = taken.residual ? taken.residual->in(frame) : Address{};
    run(frame.queue, {x.in(frame), w.in(frame), residual, y.in(frame), scratch.in(frame)});
  });
  if (left.bias || left.residual || left.activation.kind != Activation::Kind::kNone) {
    add_epilogue(builder, left);
  }
  return true;
}

}  // namespace sprat::gpu
