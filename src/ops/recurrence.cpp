// The steps of an RNN, a GRU or an LSTM through time.
#include "ops/recurrence.h"

#include <algorithm>

#include "ops/numbers.h"
#include "ops/pace.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

enum Input : size_t { kProjected, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

template <class T>
struct Layer {
  CellArithmetic<T> arithmetic;
  std::vector<GateFunction> functions;
  int64_t steps;
  int64_t batch;
  int64_t directions;
  int64_t gates;
  int64_t hidden;
  bool is_reverse;
  bool couples_gates;
  bool is_linear_before_reset;
  T clip;

  // The state, the cell, a spare and the gates.
  int64_t planes() const { return 3 + gates; }
};

// Some neighbouring items of the batch, in one direction. Each has a row in every plane. An item
// goes through its own steps, so a reverse pass starts at the end of each, and what is computed
// for one that has ended is not used.
template <class T>
class Pass {
 public:
  Pass(const Layer<T>& layer, const Frame& frame, int64_t direction, int64_t first, int64_t rows)
      : layer_(layer),
        frame_(frame),
        direction_(direction),
        first_(first),
        rows_(rows),
        hidden_(layer.hidden),
        size_(rows * hidden_),
        state_offset_((direction * layer.batch + first) * hidden_),
        h_(reinterpret_cast<T*>(frame.scratch) + state_offset_ * layer.planes()),
        c_(h_ + size_),
        spare_(c_ + size_) {}

  void run() {
    start(kInitialH, h_);
    start(kInitialC, c_);
    int64_t longest = 0;
    for (int64_t row = 0; row < rows_; ++row) longest = std::max(longest, clear_unreached(row));
    Pace pace(frame_.team);
    for (step_ = 0; step_ < longest; ++step_) {
      pace.spend(size_ * hidden_);
      if (layer_.gates == 1) step_rnn();
      if (layer_.gates == 3) step_gru();
      if (layer_.gates == 4) step_lstm();
      for (int64_t row = 0; row < rows_; ++row) {
        if (step_ < length(row)) write(0, y_offset(row, time(row)), h_ + row * hidden_);
        if (step_ + 1 != length(row)) continue;
        write(1, state_offset_ + row * hidden_, h_ + row * hidden_);
        write(2, state_offset_ + row * hidden_, c_ + row * hidden_);
      }
    }
  }

 private:
  int64_t length(int64_t row) const {
    const auto* lengths = frame_.input<int32_t>(kLengths);
    return lengths != nullptr ? lengths[first_ + row] : layer_.steps;
  }

  int64_t time(int64_t row) const {
    return layer_.is_reverse || direction_ == 1 ? length(row) - 1 - step_ : step_;
  }

  int64_t y_offset(int64_t row, int64_t time) const {
    return time * layer_.directions * layer_.batch * hidden_ + state_offset_ + row * hidden_;
  }

  void start(Input input, T* plane) const {
    const T* given = frame_.input<T>(input);
    for (int64_t i = 0; i < size_; ++i) plane[i] = given != nullptr ? given[state_offset_ + i] : 0;
  }

  // Null writes zeros.
  void write(size_t output, int64_t offset, const T* row) const {
    T* y = frame_.output<T>(output);
    if (y == nullptr) return;
    row != nullptr ? std::copy_n(row, hidden_, y + offset) : std::fill_n(y + offset, hidden_, 0);
  }

  // Results past an item's end are zero, and so is the last state of an empty item.
  int64_t clear_unreached(int64_t row) const {
    const int64_t end = length(row);
    if (end < 0 || end > layer_.steps) {
      fail(Fault::kInput, "a sequence has length {}, but there are {} steps", end, layer_.steps);
    }
    for (int64_t t = end; t < layer_.steps; ++t) write(0, y_offset(row, t), nullptr);
    for (size_t k = 1; end == 0 && k <= 2; ++k) write(k, state_offset_ + row * hidden_, nullptr);
    return end;
  }

  T* gate(int64_t index) const { return spare_ + (1 + index) * size_; }

  void add_bias(T* plane, int64_t index) const {
    const T* bias = frame_.input<T>(kBias);
    if (bias == nullptr) return;
    bias += (direction_ * 2 * layer_.gates + index) * hidden_;
    for (T* y = plane; y < plane + size_; y += hidden_) {
      for (int64_t i = 0; i < hidden_; ++i) y[i] += bias[i];
    }
  }

  // A gate's share from the state, and then that from the input, each with its bias.
  T* recur(int64_t index, const T* h) const {
    layer_.arithmetic.multiply(frame_, direction_ * layer_.gates + index, h, rows_, gate(index));
    add_bias(gate(index), layer_.gates + index);
    return gate(index);
  }

  void add_input(int64_t index) const {
    for (int64_t row = 0; row < rows_; ++row) {
      if (step_ >= length(row)) continue;
      const int64_t item = time(row) * layer_.batch + first_ + row;
      const T* x = frame_.input<T>(kProjected) +
                   ((item * layer_.directions + direction_) * layer_.gates + index) * hidden_;
      T* y = gate(index) + row * hidden_;
      for (int64_t i = 0; i < hidden_; ++i) y[i] += x[i];
    }
    add_bias(gate(index), index);
  }

  void add_peephole(int64_t index) const {
    const T* weights = frame_.input<T>(kPeepholes);
    if (weights == nullptr) return;
    weights += (direction_ * 3 + index) * hidden_;
    for (int64_t start = 0; start < size_; start += hidden_) {
      for (int64_t i = 0; i < hidden_; ++i) gate(index)[start + i] += weights[i] * c_[start + i];
    }
  }

  void apply(size_t function, T* plane) const {
    const size_t each = layer_.functions.size() / layer_.directions;
    layer_.arithmetic.activate(layer_.functions[direction_ * each + function], plane, size_);
  }

  T* open(int64_t index, size_t function) const {
    T* y = gate(index);
    const T clip = layer_.clip;
    if (clip < kHighest<T>) {
      for (int64_t i = 0; i < size_; ++i) y[i] = std::clamp(y[i], -clip, clip);
    }
    apply(function, y);
    return y;
  }

  void sum_gates(int64_t count) const {
    for (int64_t index = 0; index < count; ++index) {
      recur(index, h_);
      add_input(index);
    }
  }

  void step_rnn() const {
    sum_gates(1);
    std::copy_n(open(0, 0), size_, h_);
  }

  void step_gru() const {
    sum_gates(2);
    const T* update = open(0, 0);
    const T* reset = open(1, 0);
    if (layer_.is_linear_before_reset) {
      T* y = recur(2, h_);
      for (int64_t i = 0; i < size_; ++i) y[i] *= reset[i];
    } else {
      for (int64_t i = 0; i < size_; ++i) spare_[i] = reset[i] * h_[i];
      recur(2, spare_);
    }
    add_input(2);
    const T* fresh = open(2, 1);
    for (int64_t i = 0; i < size_; ++i) h_[i] = (1 - update[i]) * fresh[i] + update[i] * h_[i];
  }

  void step_lstm() const {
    sum_gates(4);
    add_peephole(0);
    add_peephole(2);
    const T* input = open(0, 0);
    T* forget = open(2, 0);
    const T* fresh = open(3, 1);
    for (int64_t i = 0; layer_.couples_gates && i < size_; ++i) forget[i] = 1 - input[i];
    for (int64_t i = 0; i < size_; ++i) c_[i] = forget[i] * c_[i] + input[i] * fresh[i];
    add_peephole(1);
    const T* output = open(1, 0);
    std::copy_n(c_, size_, h_);
    apply(2, h_);
    for (int64_t i = 0; i < size_; ++i) h_[i] *= output[i];
  }

  const Layer<T>& layer_;
  const Frame& frame_;
  int64_t direction_;
  int64_t first_;
  int64_t rows_;
  int64_t hidden_;
  int64_t size_;  // Of a plane.
  int64_t state_offset_;
  T* h_;
  T* c_;
  T* spare_;
  int64_t step_ = 0;
};

}  // namespace

template <class T>
Step bind_recurrence(const Site& site, CellArithmetic<T> arithmetic) {
  const Attributes& attributes = site.attributes();
  const Shape shape = site.input_shape(kProjected);
  const Layer<T> layer{.arithmetic = std::move(arithmetic),
                       .functions = gate_functions(attributes, shape[3], shape[2]),
                       .steps = shape[0],
                       .batch = shape[1],
                       .directions = shape[2],
                       .gates = shape[3],
                       .hidden = shape[4],
                       .is_reverse = direction_of(attributes) == Direction::kReverse,
                       .couples_gates = flag(attributes, "input_forget"),
                       .is_linear_before_reset = flag(attributes, "linear_before_reset"),
                       .clip = attributes.get<float>("clip", kHighest<float>)};
  // Items do not affect each other, so how they are shared out changes no result.
  const int64_t rows = divide_up(layer.batch, divide_up<int64_t>(site.threads(), layer.directions));
  const int64_t blocks = divide_up(layer.batch, rows);
  const auto run = [=](const Frame& frame) {
    if (layer.directions * layer.batch == 1) return Pass<T>(layer, frame, 0, 0, 1).run();
    frame.team.for_each(layer.directions * blocks, [&](int64_t task, int /*thread*/) {
      const int64_t first = task % blocks * rows;
      Pass<T>(layer, frame, task / blocks, first, std::min(rows, layer.batch - first)).run();
    });
  };
  return {run, byte_size(kDTypeOf<T>,
                         Shape{layer.planes(), layer.directions, layer.batch, layer.hidden})};
}

template Step bind_recurrence(const Site& site, CellArithmetic<float> arithmetic);
template Step bind_recurrence(const Site& site, CellArithmetic<double> arithmetic);

}  // namespace sprat::ops
