// ONNX Runtime's fused activations, normalisations and products, spelt out again. Rewrites then
// fuse them in Sprat's own way.
#include "ops/attribute_checks.h"
#include "ops/definition.h"

namespace sprat::ops {
namespace {

Values gelu(const Definition& f) { return {f("Gelu", {f.sum(f.input(0), f.input(1))})}; }

Values fast_gelu(const Definition& f) {
  return {f("Gelu", {f.sum(f.input(0), f.input(1))}, {{"approximate", "tanh"}})};
}

Values quick_gelu(const Definition& f) {
  return {f("Swish", {f.input(0)}, {{"alpha", f.attributes().get<float>("alpha", 1.702F)}})};
}

Attributes with_epsilon(const Definition& f) {
  return {{"epsilon", f.attributes().get<float>("epsilon", 1e-12F)}};
}

Values skip_layer_norm(const Definition& f) {
  Value* sum = f.sum(f.sum(f.input(0), f.input(4)), f.input(1));
  Values results = f.several("LayerNormalization", {sum, f.input(2), f.input(3)}, with_epsilon(f),
                             f.is_used(1) || f.is_used(2) ? 3 : 1);
  results.resize(3);
  results.push_back(sum);
  return results;
}

DType skip_types(const Node& /*node*/, size_t output, InputTypes inputs) {
  return output == 1 || output == 2 ? DType::kFloat32 : inputs[0];
}

Values skip_simplified_layer_norm(const Definition& f) {
  f.refuse_output(1, "mean");
  f.refuse_output(2, "inv_std_var");
  Value* sum = f.sum(f.sum(f.input(0), f.input(3)), f.input(1));
  return {f("RMSNormalization", {sum, f.input(2)}, with_epsilon(f)), nullptr, nullptr, sum};
}

Values simplified_layer_norm(const Definition& f) {
  f.refuse_output(1, "inv_std_var");
  return {f("RMSNormalization", f.node().inputs, f.attributes())};
}

Values embed_layer_norm(const Definition& f) {
  Value* ids = f.with_rank(0, 2);
  Value* positions = f.input(8) != nullptr ? f.input(8) : f.indices(ids->shape[1]);
  Value* sum = f.sum(f("Gather", {f.required(2), ids}), f("Gather", {f.required(3), positions}));
  if (f.input(1) != nullptr) sum = f.sum(sum, f("Gather", {f.required(4), f.input(1)}));
  Value* zero = f.scalar(0, DType::kInt32);
  Value* lengths =
      f.input(7) == nullptr
          ? f("Expand", {zero, f.sizes({ids->shape[0]})})
          : f("ReduceSum",
              {f.cast(f("Equal", {f.input(7), f.scalar(1, DType::kInt32)}), DType::kInt32),
               f.sizes({1})},
              {{"keepdims", int64_t{0}}});
  return {f("LayerNormalization", {sum, f.required(5), f.required(6)}, with_epsilon(f)), lengths,
          sum};
}

DType embed_types(const Node& node, size_t output, InputTypes inputs) {
  return output == 1 || node.input(2) == nullptr ? DType::kInt32 : inputs[2];
}

Value* oriented(const Definition& f, size_t operand, std::string_view swap,
                std::string_view rotate) {
  Value* x = f.input(operand);
  const bool swaps = flag(f.attributes(), swap);
  const bool rotates = flag(f.attributes(), rotate);
  if (x->rank() < 2 || (!swaps && !rotates)) return x;
  Ints axes = axes_between(0, x->rank());
  // The matrices' rows are then the first axis.
  if (rotates) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  if (swaps) std::swap(axes.back(), axes.end()[-2]);
  return f.transpose(x, std::move(axes));
}

Values fused_matmul(const Definition& f) {
  Value* a = oriented(f, 0, "transA", "transBatchA");
  Value* b = f.input(1);
  if (b->rank() == 2 && a->rank() > 0) {
    // Gemm reads transposed weights where they are.
    Value* y =
        f("Gemm", {f("Flatten", {a}, {{"axis", int64_t{-1}}}), b}, f.only({"alpha", "transB"}));
    Dims shape = a->shape;
    shape.back() = y->shape.back();
    return {f.reshape(y, std::move(shape))};
  }
  Value* y = f("MatMul", {a, oriented(f, 1, "transB", "transBatchB")});
  const auto alpha = f.attributes().get<float>("alpha", 1);
  return {alpha == 1 ? y : f("Mul", {y, f.scalar(alpha, y->dtype)})};
}

void check_fused_conv(const Attributes& attributes) {
  auto_pad_of(attributes);
  choice_index(attributes, "activation",
               {"Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip"});
}

Values fused_conv(const Definition& f) {
  Value* y = f("Conv", {f.input(0), f.input(1), f.input(2)},
               f.only({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
  y = f.sum(y, f.input(3));
  if (!f.attributes().has("activation")) return {y};
  const auto& name = f.attributes().get<std::string>("activation");
  const auto parameter = [&](size_t index) {
    const auto& given = f.attributes().get<std::vector<float>>("activation_params");
    if (index >= given.size()) fail(Fault::kModel, "activation_params is too short for {}", name);
    return given[index];
  };
  if (name == "Clip")
    return {f(name, {y, f.scalar(parameter(0), y->dtype), f.scalar(parameter(1), y->dtype)})};
  Attributes attributes;
  if (name == "LeakyRelu" || name == "HardSigmoid") attributes.set("alpha", parameter(0));
  if (name == "HardSigmoid") attributes.set("beta", parameter(1));
  return {f(name, {y}, std::move(attributes))};
}

constexpr std::array kOperators{
    defined<gelu>(kMicrosoft, "Gelu", {1, 1}),
    defined<gelu>(kMicrosoft, "BiasGelu", {2, 2}),
    defined<fast_gelu>(kMicrosoft, "FastGelu", {1, 2}),
    defined<quick_gelu>(kMicrosoft, "QuickGelu", {1, 1}, "alpha"),
    defined<skip_layer_norm>(kMicrosoft, "SkipLayerNormalization", {3, 5}, "epsilon", skip_types,
                             4),
    defined<skip_simplified_layer_norm>(kMicrosoft, "SkipSimplifiedLayerNormalization", {3, 4},
                                        "epsilon", skip_types, 4),
    // ONNX Runtime puts this one in ONNX's own domain.
    defined<simplified_layer_norm>("", "SimplifiedLayerNormalization", {2, 2},
                                   "axis epsilon stash_type", type_of_input<1>, 2),
    defined<embed_layer_norm>(kMicrosoft, "EmbedLayerNormalization", {1, 9},
                              "epsilon mask_index_type", embed_types, 3),
    defined<fused_matmul>(kMicrosoft, "FusedMatMul", {2, 2},
                          "alpha transA transB transBatchA transBatchB"),
    checked(check_fused_conv,
            defined<fused_conv>(
                kMicrosoft, "FusedConv", {2, 4},
                "activation activation_params auto_pad dilations group kernel_shape pads strides")),
};

}  // namespace

std::span<const Operator> microsoft_layer_operators() { return kOperators; }

}  // namespace sprat::ops
