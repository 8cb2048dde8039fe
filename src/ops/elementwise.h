// The loop beneath every elementwise operator. Only the innermost row is compiled for each type.
#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "ops/numbers.h"
#include "ops/rules.h"

namespace sprat::ops {

// Neighbouring elements of the output, and the inputs' elements that they come from.
struct Row {
  static constexpr size_t kMostInputs = 3;

  void* output;
  int64_t length;
  std::array<const void*, kMostInputs> inputs;
  std::array<int64_t, kMostInputs> steps;  // 1, or 0 where an input is broadcast.
};

using RowFunction = std::function<void(const Row&)>;

// Applies `function` to the node's first `inputs` inputs, broadcast to the output. The row of an
// absent input is null.
Step bind_rows(const Site& site, size_t inputs, RowFunction function);

// Combines any number of inputs from left to right, by a function of two.
Step bind_fold(const Site& site, RowFunction function);

// Compilers turn a loop of a fixed length over dense operands into vector instructions.
inline constexpr int64_t kRowBlock = 32;

// GCC does not put bools in vectors, but it does bytes.
template <class T>
using InVector = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

// One input of a row, a block at a time.
template <class T>
class RowBlocks {
 public:
  RowBlocks(const void* data, int64_t step)
      : data_(static_cast<const InVector<T>*>(data)), step_(step) {
    if (step != 0) return;
    repeated_.fill(*data_);
    data_ = repeated_.data();
  }
  RowBlocks(const RowBlocks&) = delete;
  RowBlocks& operator=(const RowBlocks&) = delete;

  T at(int64_t first, int64_t i) const { return (data_ + first * step_)[i]; }

 private:
  const InVector<T>* data_;
  int64_t step_;
  std::array<InVector<T>, kRowBlock> repeated_;
};

// Returns how many elements it has written.
template <class Function, class Out, class... In>
int64_t each_block(Function function, int64_t length, Out* output, const RowBlocks<In>&... inputs) {
  int64_t done = 0;
  for (; done + kRowBlock <= length; done += kRowBlock) {
    std::array<InVector<Out>, kRowBlock> block;
    for (int64_t i = 0; i < kRowBlock; ++i) block[i] = function(inputs.at(done, i)...);
    std::memcpy(output + done, block.data(), sizeof(block));
  }
  return done;
}

// The row function that gives function(In...) for each element.
template <class... In, class Function>
RowFunction each_element(Function function) {
  return [function](const Row& given) {
    [&]<size_t... k>(const Row row, std::index_sequence<k...>) {
      auto* output = static_cast<std::invoke_result_t<Function, In...>*>(row.output);
      int64_t i = row.length < kRowBlock
                      ? 0
                      : each_block(function, row.length, output,
                                   RowBlocks<In>(row.inputs[k], row.steps[k])...);
      for (; i < row.length; ++i) {
        output[i] = function(static_cast<const In*>(row.inputs[k])[i * row.steps[k]]...);
      }
    }
    (given, std::index_sequence_for<In...>());
  };
}

template <class Allowed, class Function>
Step bind_unary(const Site& site, Function function) {
  return bind_rows(site, 1, Allowed::dispatch(site.input_dtype(0), [&]<class T>(T) {
                     return each_element<T>(function);
                   }));
}

// For inputs of one type.
template <class Allowed, class Function>
Step bind_binary(const Site& site) {
  return bind_fold(site, Allowed::dispatch(site.input_dtype(0), []<class T>(T) {
                     return each_element<T, T>(Function{});
                   }));
}

// The shape to which all of a node's inputs broadcast.
Dims broadcast_inputs(const Node& node);

// The rule for inputs of one type. The result has that type too, unless kResult names another.
template <class Allowed, DType kResult = DType::kUndefined>
void infer_broadcast(Node& node) {
  const Value& first = *node.input(0);
  expect_type<Allowed>(first);
  for (const Value* input : node.inputs) expect_same_type(first, input);
  node.output()->set_type(kResult == DType::kUndefined ? first.dtype : kResult,
                          broadcast_inputs(node));
}

using OnSizes = decltype(Operator::on_sizes);
using Operands = std::span<const Dim>;
using MaybeDim = std::optional<Dim>;

// Operators that apply a function object with no state to each element.
template <class Allowed, DType kResult = DType::kUndefined, class Function>
constexpr Operator unary(std::string_view name, Function /*function*/, OnSizes on_sizes = nullptr) {
  return {.name = name,
          .flow = Flow::kElementwise,
          .infer = infer_broadcast<Allowed, kResult>,
          .bind = [](const Site& site) { return bind_unary<Allowed>(site, Function{}); },
          .on_sizes = on_sizes};
}

template <class Allowed, DType kResult = DType::kUndefined, class Function>
constexpr Operator binary(std::string_view name, Function /*function*/, OnSizes on_sizes = nullptr,
                          Arity inputs = {2, 2}) {
  return {.name = name,
          .inputs = inputs,
          .flow = Flow::kElementwise,
          .infer = infer_broadcast<Allowed, kResult>,
          .bind = bind_binary<Allowed, Function>,
          .on_sizes = on_sizes};
}

}  // namespace sprat::ops
