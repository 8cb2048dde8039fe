// ONNX Runtime's DynamicQuantizeLSTM, as an LSTM on the dequantised weights. The inputs and the
// state stay in float32, where ONNX Runtime rounds them to 8 bits at every step.
#include "ops/definition.h"
#include "ops/quantise.h"
#include "ops/table.h"

namespace sprat::ops {
namespace {

constexpr size_t kFirstScale = 8;

// From [directions, depth, gates] to LSTM's [directions, gates, depth].
Tensor dequantise(const Tensor& weights, const Tensor& scale, const Tensor& zero_point,
                  const Allocator& allocator) {
  const Shape& shape = weights.shape();
  const std::vector<float> codes = weights.to_vector<float>();
  const std::vector<float> zero_points = zero_point.to_vector<float>();
  Tensor result(DType::kFloat32, {shape[0], shape[2], shape[1]}, allocator, "the weights");
  auto* next = result.data<float>();
  for (int64_t row = 0; !codes.empty() && row < shape[0] * shape[2]; ++row) {
    const int64_t direction = row / shape[2];
    const int64_t at = scale.shape().size() == 1 ? direction : row;
    for (int64_t k = 0; k < shape[1]; ++k) {
      *next++ = (codes[(direction * shape[1] + k) * shape[2] + row % shape[2]] - zero_points[at]) *
                scale.data<float>()[at];
    }
  }
  return result;
}

// The float weights are derived from the quantised ones, so that all programs share them.
Value* float_weights(const Definition& f, size_t index) {
  const Value& weights = *f.with_rank(index, 3);
  const Value& scale = *f.required(kFirstScale + 2 * (index - 1));
  const Value& zero_point = *f.required(kFirstScale + 2 * (index - 1) + 1);
  if (!weights.constant || !scale.constant || !zero_point.constant) {
    fail(Fault::kModel, "the weights, their scales and their zero points must be constant");
  }
  expect_type<ByteTypes>(weights);
  expect_type<Types<float>>(scale);
  expect_same_type(weights, &zero_point);
  if (scale.shape != zero_point.shape ||
      (scale.shape != Dims{weights.shape[0]} &&
       scale.shape != Dims{weights.shape[0], weights.shape[2]})) {
    fail(Fault::kModel,
         "a scale of shape {} and a zero point of shape {} do not fit weights of shape {}",
         to_string(scale.shape), to_string(zero_point.shape), to_string(weights.shape));
  }
  const std::array parameters{scale.constant->tensor(), zero_point.constant->tensor()};
  std::string key = "LSTM weights";
  for (const Tensor& parameter : parameters) key.append(parameter.data<char>(), parameter.bytes());
  return f.graph().add_constant(weights.constant->derived(key, [&](const Tensor& codes) {
    return Constant(dequantise(codes, parameters[0], parameters[1], f.graph().allocator()));
  }));
}

Values dynamic_quantize_lstm(const Definition& f) {
  Values inputs = f.node().inputs;
  inputs.resize(kFirstScale);
  inputs[1] = float_weights(f, 1);
  inputs[2] = float_weights(f, 2);
  return f.several("LSTM", std::move(inputs), f.attributes(), f.node().outputs.size());
}

constexpr std::array kOperators{[] {
  Operator op = defined<dynamic_quantize_lstm>(
      kMicrosoft, "DynamicQuantizeLSTM", {3, 12},
      "activation_alpha activation_beta activations clip direction hidden_size input_forget");
  op.outputs = {0, 3};
  op.check = [](const Attributes& attributes) {
    builtin_operators().builtin("LSTM").check(attributes);
  };
  return op;
}()};

}  // namespace

std::span<const Operator> quantised_lstm_operators() { return kOperators; }

}  // namespace sprat::ops
