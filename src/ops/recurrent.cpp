// RNN, GRU and LSTM: one product of all the steps' inputs, and then a Recurrence.
#include "ops/formula.h"
#include "ops/numbers.h"
#include "ops/pace.h"
#include "ops/recurrence.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

void infer_recurrence(Node& node) {
  const Value& x = *node.input(0);
  const Dims state{x.shape[2], x.shape[1], x.shape[4]};
  node.output(0)->set_type(x.dtype, {x.shape[0], state[0], state[1], state[2]});
  for (Value* last : std::span(node.outputs).subspan(1)) last->set_type(x.dtype, state);
}

Step bind_plain_recurrence(const Site& site) {
  const int64_t hidden = site.input_shape(0).back();
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    const auto multiply = [=](const Frame& frame, int64_t gate, const T* h, int64_t rows, T* y) {
      Pace pace(frame.team);
      for (; rows > 0; --rows, h += hidden) {
        pace.spend(hidden * hidden);
        const T* weight = frame.input<T>(1) + gate * hidden * hidden;
        for (int64_t column = 0; column < hidden; ++column) {
          double sum = 0;
          for (int64_t k = 0; k < hidden; ++k) sum += static_cast<double>(h[k]) * *weight++;
          *y++ = static_cast<T>(sum);
        }
      }
    };
    return bind_recurrence<T>(site, {multiply, activate_plainly<T>});
  });
}

constexpr Operator kRecurrence{.domain = kFusedDomain,
                               .name = "Recurrence",
                               .inputs = {2, 7},
                               .outputs = {1, 3},
                               .infer = infer_recurrence,
                               .bind = bind_plain_recurrence,
                               .work = quadratic_work};

enum Input : size_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

template <int64_t kGates>
void check_attributes(const Attributes& attributes) {
  gate_functions(attributes, kGates, direction_of(attributes) == Direction::kBoth ? 2 : 1);
  if (!(attributes.get<float>("clip", 1) > 0)) fail(Fault::kModel, "clip must be above 0");
}

// Checks the operands, and returns the shape of the projected input.
Dims check_layer(const Formula& f, int64_t gates, bool is_batch_first) {
  expect_floats(f.node(), {kLengths});
  expect_rank(f.input(kX), 3);
  expect_rank(f.input(kR), 3);
  const Dims& x = f.input(kX)->shape;
  const Dim batch = x[is_batch_first ? 0 : 1];
  const Dim hidden = f.attributes().has("hidden_size")
                         ? count_attribute(f.attributes(), "hidden_size")
                         : f.input(kR)->shape[2];
  const int64_t directions = direction_of(f.attributes()) == Direction::kBoth ? 2 : 1;
  expect_shape(f.input(kW), {directions, hidden * gates, x[2]});
  expect_shape(f.input(kR), {directions, hidden * gates, hidden});
  expect_shape(f.input(kBias), {directions, hidden * (2 * gates)});
  expect_shape(f.input(kPeepholes), {directions, hidden * 3});
  expect_shape(f.input(kLengths), {batch});
  if (f.input(kLengths) != nullptr) expect_type<Types<int32_t>>(*f.input(kLengths));
  for (const Value* state : {f.input(kInitialH), f.input(kInitialC)}) {
    expect_shape(
        state, is_batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden});
  }
  return {x[is_batch_first ? 1 : 0], batch, directions, gates, hidden};
}

template <int64_t kGates>
Values expand_layer(Expansion& expansion) {
  const Formula f(expansion);
  const bool is_batch_first = flag(f.attributes(), "layout");
  const Dims shape = check_layer(f, kGates, is_batch_first);
  const auto swapped = [&](Value* x) {
    return is_batch_first && x != nullptr ? f.transpose(x, {1, 0, 2}) : x;
  };
  const Dim width = f.input(kW)->shape[2];
  Value* projected = f("Gemm",
                       {f.reshape(swapped(f.input(kX)), {shape[0] * shape[1], width}),
                        f.reshape(f.input(kW), {shape[2] * kGates * shape[4], width})},
                       {{"transB", int64_t{1}}});
  Values results = expansion.emit(
      kRecurrence,
      {f.reshape(projected, shape), f.input(kR), f.input(kBias), f.input(kLengths),
       swapped(f.input(kInitialH)), swapped(f.input(kInitialC)), f.input(kPeepholes)},
      f.attributes(), kGates == 4 ? 3 : 2);
  if (is_batch_first) results[0] = f.transpose(results[0], {2, 0, 1, 3});
  for (Value*& last : std::span(results).subspan(1)) last = swapped(last);
  return results;
}

constexpr std::array kOperators{
    Operator{.name = "RNN",
             .inputs = {3, 6},
             .outputs = {0, 2},
             .attributes =
                 "activation_alpha activation_beta activations clip direction hidden_size layout",
             .expand = expand_layer<1>,
             .check = check_attributes<1>},
    Operator{.name = "GRU",
             .inputs = {3, 6},
             .outputs = {0, 2},
             .attributes = "activation_alpha activation_beta activations clip direction "
                           "hidden_size layout linear_before_reset",
             .expand = expand_layer<3>,
             .check = check_attributes<3>},
    Operator{.name = "LSTM",
             .inputs = {3, 8},
             .outputs = {0, 3},
             .attributes = "activation_alpha activation_beta activations clip direction "
                           "hidden_size input_forget layout",
             .expand = expand_layer<4>,
             .check = check_attributes<4>},
};

}  // namespace

std::span<const Operator> recurrent_operators() { return kOperators; }

}  // namespace sprat::ops
