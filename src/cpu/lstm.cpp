// An LSTM on one sequence. Each step is a product with one row, which goes at the speed of reading
// the weights, so each thread keeps its share of them in its own cache and they meet once a step.
#include <algorithm>
#include <cmath>

#include "cpu/binders.h"
#include "cpu/lockstep.h"
#include "cpu/work.h"
#include "kernels/lstm.h"
#include "ops/recurrence.h"
#include "ops/rules.h"

namespace sprat::cpu {
namespace {

enum Input : size_t { kProjected, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

constexpr int64_t kGates = 4;
constexpr int64_t kPageFloats = 4096 / sizeof(float);

struct Blocked {
  Tensor weights;
  bool are_finite;
  std::vector<float> zeros;  // The state where none is given.
};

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

  Blocked pack(const Tensor& tensor) const {
    Tensor packed(DType::kFloat32, {directions, blocks(), block_floats()}, allocator,
                  "the weights");
    std::fill_n(packed.data<float>(), packed.count(), 0);
    for_each(
        [&](int64_t from, int64_t to) { packed.data<float>()[to] = tensor.data<float>()[from]; });
    const std::span<const float> all = tensor.elements<float>();
    return {packed, std::all_of(all.begin(), all.end(), [](float x) { return std::isfinite(x); }),
            std::vector<float>(hidden)};
  }

  Tensor operator()(const Blocked& blocked) const {
    const Tensor& packed = blocked.weights;
    Tensor tensor(DType::kFloat32, {directions, kGates * hidden, hidden}, allocator, "the weights");
    for_each(
        [&](int64_t to, int64_t from) { tensor.data<float>()[to] = packed.data<float>()[from]; });
    return tensor;
  }
};

void prefetch(const float* x, int64_t count) {
  for (int64_t i = 0; i < count; i += kLineFloats) __builtin_prefetch(x + i);
}

struct Lstm {
  const kernels::LstmKernels* kernels;
  Blocking blocking;
  std::shared_ptr<const Blocked> blocked;
  int64_t steps;
  bool is_reverse;
  Partition shares;  // Of one direction's blocks.

  int64_t tasks() const { return blocking.directions * shares.parts(); }

  // Each task has its cell and its gates' sums on pages of their own. Any nearer, and one core's
  // prefetcher would take the lines that another is writing.
  int64_t cell_floats() const { return round_up(shares.longest() * blocking.units, kLineFloats); }
  int64_t task_floats() const {
    return (1 + kGates) * cell_floats() + (tasks() > 1 ? kPageFloats : 0);
  }
  size_t scratch_bytes() const {
    return tasks() * (sizeof(Progress) + task_floats() * sizeof(float));
  }

  void operator()(const Frame& frame) const;
};

// One direction in one run. Each sum is taken over the two halves of the state apart. A thread
// starts on the half that it made itself, while the other is on its way from another core.
class Sweep {
 public:
  Sweep(const Lstm& lstm, const Frame& frame, int64_t direction)
      : lstm_(lstm),
        hidden_(lstm.blocking.hidden),
        units_(lstm.blocking.units),
        middle_(lstm.blocking.blocks() / 2),
        progress_(reinterpret_cast<Progress*>(frame.scratch) + direction * lstm.shares.parts(),
                  lstm.shares.parts()),
        cells_(reinterpret_cast<float*>(frame.scratch + lstm.tasks() * sizeof(Progress)) +
               direction * lstm.shares.parts() * lstm.task_floats()),
        weights_(lstm.blocked->weights.data<float>() +
                 direction * lstm.blocking.blocks() * lstm.blocking.block_floats()) {
    const auto own = [&](Input input, int64_t floats) {
      const auto* all = frame.input<float>(input);
      return all != nullptr ? all + direction * floats : nullptr;
    };
    biases_ = own(kBias, 2 * kGates * hidden_);
    first_c_ = own(kInitialC, hidden_);
    first_h_ = own(kInitialH, hidden_);
    if (first_h_ == nullptr) first_h_ = lstm.blocked->zeros.data();
    const bool goes_back = lstm.is_reverse || direction == 1;
    const int64_t row = (goes_back ? lstm.steps - 1 : 0) * lstm.blocking.directions + direction;
    stride_ = (goes_back ? -1 : 1) * lstm.blocking.directions * hidden_;
    projected_ = frame.input<float>(kProjected) + row * kGates * hidden_;
    y_ = frame.output<float>() + row * hidden_;
  }

  void start() const {
    std::uninitialized_default_construct(progress_.begin(), progress_.end());
    for (int64_t share = 0; share < lstm_.shares.parts(); ++share) {
      const Range own = units_of(lstm_.shares[share]);
      first_c_ != nullptr ? std::copy_n(first_c_ + own.begin, own.size(), cell_of(share))
                          : std::fill_n(cell_of(share), own.size(), 0);
    }
  }

  void run(Team& team, size_t own) const {
    in_lockstep(team, progress_, own, lstm_.steps,
                [&](int64_t step, size_t share) { advance(step, static_cast<int64_t>(share)); });
  }

  void finish(float* last_h, float* last_c) const {
    std::copy_n(state_before(lstm_.steps), hidden_, last_h);
    for (int64_t share = 0; share < lstm_.shares.parts(); ++share) {
      const Range own = units_of(lstm_.shares[share]);
      std::copy_n(cell_of(share), own.size(), last_c + own.begin);
    }
  }

 private:
  float* cell_of(int64_t share) const { return cells_ + share * lstm_.task_floats(); }
  Range units_of(Range blocks) const {
    return {blocks.begin * units_, std::min(blocks.end * units_, hidden_)};
  }
  const float* state_before(int64_t step) const {
    return step > 0 ? y_ + (step - 1) * stride_ : first_h_;
  }

  // A sequence usually starts from zeros, and then its first step need not read the weights.
  bool adds_nothing(int64_t step) const {
    return step == 0 && lstm_.blocked->are_finite &&
           std::all_of(first_h_, first_h_ + hidden_, [](float x) { return x == 0; });
  }

  // The units of a half, once the step before has made them.
  Range await_half(int64_t step, bool is_second) const {
    const Range blocks = is_second ? Range{middle_, lstm_.blocking.blocks()} : Range{0, middle_};
    for (int64_t share = 0; progress_.size() > 1 && share < std::ssize(progress_); ++share) {
      const Range made = lstm_.shares[share];
      if (made.begin < blocks.end && made.end > blocks.begin) progress_[share].await(step);
    }
    return units_of(blocks);
  }

  void advance(int64_t step, int64_t share) const {
    const Range blocks = lstm_.shares[share];
    float* cell = cell_of(share);
    float* sums = cell + lstm_.cell_floats();
    const float* h = state_before(step);
    const bool is_idle = adds_nothing(step);
    const auto terms = [&](int64_t block, Range half) -> kernels::LstmTerms {
      return {std::span(h + half.begin, is_idle ? 0 : half.size()),
              weights_ + (block * hidden_ + half.begin) * kGates * units_};
    };
    // Alone, it goes back and forth, so that the weights read last are still in the nearest cache.
    const bool goes_down = progress_.size() == 1 && step % 2 == 1;
    const auto nth = [&](int64_t i) { return goes_down ? blocks.end - 1 - i : blocks.begin + i; };
    const bool starts_on_second = goes_down || (progress_.size() > 1 && blocks.begin >= middle_);
    const float* projected = projected_ + step * kGates * stride_;
    float* next_h = y_ + step * stride_;

    const Range first = await_half(step, starts_on_second);
    for (int64_t i = 0; i < blocks.size(); ++i) {
      if (i + 1 == blocks.size() && progress_.size() > 1) {
        prefetch(h, hidden_);
        for (const Progress& other : progress_) __builtin_prefetch(&other.done);
      }
      lstm_.kernels->sum(terms(nth(i), first), sums + kGates * (nth(i) - blocks.begin) * units_);
    }
    const Range second = await_half(step, !starts_on_second);
    prefetch(h + second.begin, second.size());
    const Range own = units_of(blocks);
    for (int64_t gate = 0; gate < kGates && step + 1 < lstm_.steps; ++gate) {
      prefetch(projected + kGates * stride_ + gate * hidden_ + own.begin, own.size());
    }
    for (int64_t i = 0; i < blocks.size(); ++i) {
      const int64_t unit = nth(i) * units_;
      lstm_.kernels->step(
          terms(nth(i), second),
          {sums + kGates * (unit - own.begin), hidden_, projected + unit,
           biases_ != nullptr ? biases_ + unit : nullptr, std::min(units_, hidden_ - unit),
           cell + unit - own.begin, next_h + unit});
    }
  }

  const Lstm& lstm_;
  int64_t hidden_;
  int64_t units_;
  int64_t middle_;  // The first block of the second half.
  std::span<Progress> progress_;
  float* cells_;
  const float* weights_;
  const float* biases_;
  const float* first_c_;
  const float* first_h_;

  // These two are at the first step, and the states are `stride_` apart.
  const float* projected_;
  float* y_;
  int64_t stride_;
};

void Lstm::operator()(const Frame& frame) const {
  for (int64_t i = 0; i < blocking.directions; ++i) Sweep(*this, frame, i).start();
  for_each_product(frame.team, tasks(), [&](int64_t task, int /*thread*/) {
    Sweep(*this, frame, task / shares.parts()).run(frame.team, task % shares.parts());
  });
  for (int64_t i = 0; i < blocking.directions; ++i) {
    Sweep(*this, frame, i)
        .finish(frame.output<float>(1) + i * blocking.hidden,
                frame.output<float>(2) + i * blocking.hidden);
  }
}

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
  const kernels::LstmKernels& own = lstm_kernels(kernels);
  const Blocking blocking{shape[2], shape[4], own.units, site.allocator()};
  // A meeting takes as long as reading a few thousand weights, and gathering the threads far more.
  const int64_t floats = blocking.blocks() * blocking.block_floats();
  const int64_t shares =
      std::min({site.threads() / blocking.directions, floats / (2 * kLeastFloats),
                shape[0] * floats / kLeastMultiplies});
  const Lstm lstm{&own,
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
