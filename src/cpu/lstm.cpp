// An LSTM on one sequence. Each step is a product with one row, which goes at the speed of reading
// the weights, so each thread keeps its share of them in its own cache and they meet once a step.
#include <atomic>
#include <thread>

#include "cpu/tensor_binders.h"
#include "cpu/work.h"
#include "kernels/signals.h"
#include "ops/recurrence.h"
#include "ops/rules.h"

namespace sprat::cpu {
namespace {

enum Input : size_t { kProjected, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

constexpr int64_t kGates = 4;

// From [direction][gate][unit][k] to [direction][block][k][gate][unit of the block], or back.
struct Blocking {
  int64_t directions;
  int64_t hidden;
  int64_t units;
  Allocator allocator;

  int64_t blocks() const { return divide_up(hidden, units); }
  int64_t block_floats() const { return hidden * kGates * units; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int64_t row = 0; row < directions * kGates * hidden; ++row) {
      const int64_t block = row / hidden / kGates * blocks() + row % hidden / units;
      const int64_t first =
          block * block_floats() + row / hidden % kGates * units + row % hidden % units;
      for (int64_t k = 0; k < hidden; ++k) visit(row * hidden + k, first + k * kGates * units);
    }
  }

  Tensor pack(const Tensor& tensor) const {
    Tensor packed(DType::kFloat32, {directions, blocks(), block_floats()}, allocator,
                  "the weights");
    std::fill_n(packed.data<float>(), packed.count(), 0);
    for_each(
        [&](int64_t from, int64_t to) { packed.data<float>()[to] = tensor.data<float>()[from]; });
    return packed;
  }

  Tensor operator()(const Tensor& packed) const {
    Tensor tensor(DType::kFloat32, {directions, kGates * hidden, hidden}, allocator, "the weights");
    for_each(
        [&](int64_t to, int64_t from) { tensor.data<float>()[to] = packed.data<float>()[from]; });
    return tensor;
  }
};

// How many steps of one share have been begun, and how many are done.
struct Progress {
  alignas(kAlignment) std::atomic<int64_t> begun = 0;
  alignas(kAlignment) std::atomic<int64_t> done = 0;
};

// Calls work(step, share) for every step and share, each step after the whole of the one before. A
// team may have fewer threads than shares, so each caller also does any share that is not begun.
template <class Work>
void in_lockstep(std::span<Progress> shares, size_t own, int64_t steps, const Work& work) {
  constexpr int kPatience = 64;
  bool helps = false;
  for (int64_t step = 0; step < steps; ++step) {
    const auto take = [&](size_t share) {
      int64_t next = step;
      if (shares[share].begun != step ||
          !shares[share].begun.compare_exchange_strong(next, step + 1))
        return false;
      work(step, share);
      shares[share].done.store(step + 1, std::memory_order_release);
      return true;
    };
    take(own);
    const bool was_helping = std::exchange(helps, false);
    for (size_t share = 0; share < shares.size(); ++share) {
      for (int64_t waits = 0; shares[share].done.load(std::memory_order_acquire) <= step; ++waits) {
        if ((was_helping || waits >= kPatience) && take(share)) {
          helps = true;
        } else {
          waits < kPatience* kPatience ? os::relax() : std::this_thread::yield();
        }
      }
    }
  }
}

struct Lstm {
  const kernels::SignalKernels* kernels;
  Blocking blocking;
  std::shared_ptr<const Tensor> weights;
  int64_t steps;
  bool is_reverse;
  Partition shares;  // Of one direction's blocks.

  int64_t tasks() const { return blocking.directions * shares.parts(); }

  // Each direction has its cell and two states in turn.
  int64_t state_floats() const {
    return round_up<int64_t>(blocking.hidden, kAlignment / sizeof(float));
  }
  size_t scratch_bytes() const {
    return tasks() * sizeof(Progress) + 3 * blocking.directions * state_floats() * sizeof(float);
  }
  float* state(const Frame& frame, int64_t direction, int64_t which) const {
    return reinterpret_cast<float*>(frame.scratch + tasks() * sizeof(Progress)) +
           (3 * direction + which) * state_floats();
  }

  void operator()(const Frame& frame) const {
    const int64_t hidden = blocking.hidden;
    const std::span progress(reinterpret_cast<Progress*>(frame.scratch), tasks());
    std::uninitialized_default_construct(progress.begin(), progress.end());
    for (int64_t direction = 0; direction < blocking.directions; ++direction) {
      for (const Input input : {kInitialH, kInitialC}) {
        const auto* given = frame.input<float>(input);
        float* start = state(frame, direction, input == kInitialH ? 0 : 2);
        given != nullptr ? std::copy_n(given + direction * hidden, hidden, start)
                         : std::fill_n(start, hidden, 0);
      }
    }
    for_each_product(frame.team, tasks(), [&](int64_t task, int /*thread*/) {
      const int64_t direction = task / shares.parts();
      in_lockstep(progress.subspan(direction * shares.parts(), shares.parts()),
                  task % shares.parts(), steps, [&](int64_t step, int64_t share) {
                    advance(frame, direction, step, shares[share]);
                  });
    });
    for (int64_t direction = 0; direction < blocking.directions; ++direction) {
      std::copy_n(state(frame, direction, steps % 2), hidden,
                  frame.output<float>(1) + direction * hidden);
      std::copy_n(state(frame, direction, 2), hidden, frame.output<float>(2) + direction * hidden);
    }
  }

  void advance(const Frame& frame, int64_t direction, int64_t step, Range blocks) const {
    const int64_t hidden = blocking.hidden;
    const int64_t time = is_reverse || direction == 1 ? steps - 1 - step : step;
    const int64_t row = time * blocking.directions + direction;
    const auto* biases = frame.input<float>(kBias);
    float* next = state(frame, direction, (step + 1) % 2);
    for (int64_t i = 0; i < blocks.size(); ++i) {
      // Back and forth, so that the weights read last are still in the first-level cache.
      const int64_t block = step % 2 == 0 ? blocks.begin + i : blocks.end - 1 - i;
      const int64_t unit = block * blocking.units;
      const int64_t count = std::min(blocking.units, hidden - unit);
      kernels->step_lstm(
          {state(frame, direction, step % 2), hidden,
           weights->data<float>() +
               (direction * blocking.blocks() + block) * blocking.block_floats(),
           frame.input<float>(kProjected) + row * kGates * hidden + unit,
           biases != nullptr ? biases + direction * 2 * kGates * hidden + unit : nullptr, count,
           state(frame, direction, 2) + unit, next + unit});
      std::copy_n(next + unit, count, frame.output<float>() + row * hidden + unit);
    }
  }
};

bool has_usual_gates(const Attributes& attributes, int64_t directions) {
  const std::vector<ops::GateFunction> functions =
      ops::gate_functions(attributes, kGates, directions);
  for (size_t i = 0; i < functions.size(); ++i) {
    const auto usual = i % 3 == 0 ? Activation::Kind::kSigmoid : Activation::Kind::kTanh;
    if (functions[i].tuned.value_or(Activation{}).kind != usual) return false;
  }
  return !attributes.has("clip") && !ops::flag(attributes, "input_forget");
}

}  // namespace

std::optional<Step> bind_lone_lstm(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(kProjected);
  const auto& recurrent = site.node().input(kR)->constant;
  if (shape[0] == 0 || shape[1] != 1 || shape[3] != kGates || !recurrent ||
      site.has_input(kLengths) || site.has_input(kPeepholes) ||
      !has_usual_gates(site.attributes(), shape[2])) {
    return std::nullopt;
  }
  const kernels::SignalKernels& signals = signal_kernels(kernels);
  const Blocking blocking{shape[2], shape[4], signals.lstm_units, site.allocator()};
  // A meeting takes as long as reading a few thousand weights, and gathering the threads far more.
  const int64_t floats = blocking.blocks() * blocking.block_floats();
  const int64_t shares =
      std::min({site.threads() / blocking.directions, floats / (2 * kLeastFloats),
                shape[0] * floats / kLeastMultiplies});
  const Lstm lstm{&signals,
                  blocking,
                  recurrent->packed(
                      fmt::format("LSTM blocks {}", blocking.units),
                      [&](const Tensor& tensor) { return blocking.pack(tensor); }, blocking),
                  shape[0],
                  ops::direction_of(site.attributes()) == ops::Direction::kReverse,
                  {blocking.blocks(), 1, shares}};
  return Step{lstm, lstm.scratch_bytes(), 1 << kR};
}

}  // namespace sprat::cpu
