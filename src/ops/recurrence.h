// What is left of an RNN, a GRU or an LSTM once its input has been multiplied by its weights:
//
// Recurrence(projected [steps, batch, directions, gates, hidden], R, B?, sequence_lens?,
//            initial_h?, initial_c?, P?)
//   Operands, results and attributes are ONNX's for layout 0. There are 1, 3 or 4 gates.
#pragma once

#include <functional>

#include "graph/step.h"

namespace sprat::ops {

// A gate's activation.
struct GateFunction {
  double (*formula)(double x, double alpha, double beta);
  double alpha;
  double beta;
  std::optional<Activation> tuned;  // The same, if the kernels have it.
};

// The two costly parts of a step.
template <class T>
struct CellArithmetic {
  // y = h R', for `rows` rows and the gate's square of R. Gates are numbered on through the
  // directions. With one direction and one item in the batch, it may use the frame's team.
  std::function<void(const Frame& frame, int64_t gate, const T* h, int64_t rows, T* y)> multiply;
  std::function<void(const GateFunction& function, T* x, int64_t count)> activate;
};

template <class T>
void activate_plainly(const GateFunction& function, T* x, int64_t count) {
  for (T& element : std::span(x, count)) {
    element = static_cast<T>(function.formula(element, function.alpha, function.beta));
  }
}

// Those of one direction after another. A model error if the attributes do not name them well.
std::vector<GateFunction> gate_functions(const Attributes& attributes, int64_t gates,
                                         int64_t directions);

enum class Direction { kForward, kReverse, kBoth };

Direction direction_of(const Attributes& attributes);

// For float and double.
template <class T>
Step bind_recurrence(const Site& site, CellArithmetic<T> arithmetic);

}  // namespace sprat::ops
