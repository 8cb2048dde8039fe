// Operators on quantised tensors. Products sum integers and then rescale; the rest dequantise,
// apply the float operator and quantise.
#include "ops/definition.h"
#include "ops/quantise.h"

namespace sprat::ops {
namespace {

// A scale of one element must not add axes to what it multiplies.
Value* scale_as(const Definition& f, Value* scale, const Dims& shape) {
  if (is_per_tensor(scale)) return scale->rank() == 0 ? scale : f.reshape(scale, {});
  return shape.size() == scale->rank() ? scale : f.reshape(scale, shape);
}

Value* product_scale(const Definition& f, Value* a_scale, Value* b_scale) {
  return f("Mul",
           {scale_as(f, a_scale, per_row(a_scale->shape)), scale_as(f, b_scale, b_scale->shape)});
}

Value* rescale(const Definition& f, Value* sums, Value* scale) {
  return f("Mul", {f.cast(sums, DType::kFloat32), scale});
}

// As in ONNX's reference, the scales are combined before any sum meets them.
Value* requantise(const Definition& f, Value* sums, Value* scale, Value* y_scale,
                  Value* y_zero_point) {
  Value* factor = f("Div", {scale, scale_as(f, y_scale, per_row(y_scale->shape))});
  expect_one_element(y_zero_point);
  return f("QuantizeLinear", {rescale(f, sums, factor), f.number(1), y_zero_point});
}

Ints channels_to(size_t place, size_t rank) {
  Ints axes = axes_between(0, rank);
  if (rank > 2)
    std::rotate(axes.begin() + 1, place == 1 ? axes.end() - 1 : axes.begin() + 2, axes.end());
  return axes;
}

Value* channels_first(const Definition& f, Value* x) {
  return flag(f.attributes(), "channels_last") ? f.transpose(x, channels_to(1, x->rank())) : x;
}

Value* channels_as_given(const Definition& f, Value* y) {
  return flag(f.attributes(), "channels_last")
             ? f.transpose(y, channels_to(y->rank() - 1, y->rank()))
             : y;
}

Values qlinear_matmul(const Definition& f) {
  Value* sums = f("MatMulInteger", {f.input(0), f.input(3), f.input(2), f.input(5)});
  return {requantise(f, sums, product_scale(f, f.input(1), f.input(4)), f.input(6), f.input(7))};
}

Values qlinear_conv(const Definition& f) {
  Value* sums =
      f("ConvInteger", {channels_first(f, f.input(0)), f.input(3), f.input(2), f.input(5)},
        f.only({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
  Dims per_filter{sums->shape[1]};
  per_filter.resize(sums->rank() - 1, 1);
  if (f.input(8) != nullptr) sums = f.sum(sums, f.reshape(f.input(8), per_filter));
  expect_one_element(f.input(1));
  expect_one_element(f.input(6));
  Value* scale = product_scale(f, f.input(1), scale_as(f, f.input(4), per_filter));
  return {channels_as_given(f, requantise(f, sums, scale, f.input(6), f.input(7)))};
}

Values qgemm(const Definition& f) {
  Value* a = f.with_rank(0, 2);
  if (flag(f.attributes(), "transA")) a = f.transpose(a, {1, 0});
  Value* sums =
      f.sum(f("MatMulInteger", {a, f.with_rank(3, 2), f.input(2), f.input(5)}, f.only({"transB"})),
            f.input(6));
  Value* alpha = f.number(f.attributes().get<float>("alpha", 1));
  Value* scale = product_scale(f, f("Mul", {alpha, f.input(1)}), f.input(4));
  if (f.input(7) == nullptr) return {rescale(f, sums, scale)};
  return {requantise(f, sums, scale, f.input(7), f.required(8))};
}

DType qgemm_type(const Node& node, size_t /*output*/, InputTypes inputs) {
  return node.input(8) != nullptr ? inputs[8] : DType::kFloat32;
}

Values matmul_integer_to_float(const Definition& f) {
  Value* sums = f("MatMulInteger", {f.input(0), f.input(1), f.input(4), f.input(5)});
  return {f.sum(rescale(f, sums, product_scale(f, f.input(2), f.input(3))), f.input(6))};
}

Values dynamic_quantize_matmul(const Definition& f) {
  const Values a = f.several("DynamicQuantizeLinear", {f.input(0)}, {}, 3);
  Value* sums = f("MatMulInteger", {a[0], f.input(1), a[2], f.input(3)});
  return {f.sum(rescale(f, sums, product_scale(f, a[1], f.input(2))), f.input(4))};
}

// Inputs `first` to `first + 2` are a tensor, its scale and its zero point.
Value* dequantised(const Definition& f, size_t first) {
  return f("DequantizeLinear", {f.required(first), f.required(first + 1), f.input(first + 2)});
}

// Inputs `scale` and `scale + 1` are the scale and the zero point; the type is input `like`'s.
Values quantised(const Definition& f, Value* y, size_t scale, size_t like = 0) {
  Value* zero_point = f.input(scale + 1);
  expect_type<ByteTypes>(*f.input(like));
  return {f("QuantizeLinear",
            {y, f.required(scale),
             zero_point != nullptr ? zero_point : f.scalar(0, f.input(like)->dtype)})};
}

// For QLinearAdd, this is Add.
std::string_view float_name(const Definition& f) {
  return f.node().op->name.substr(std::string_view("QLinear").size());
}

Values qlinear_unary(const Definition& f) {
  const Attributes attributes = f.only(
      {"alpha", "auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"});
  Value* y = f(float_name(f), {channels_first(f, dequantised(f, 0))}, attributes);
  return quantised(f, channels_as_given(f, y), 3);
}

Values qlinear_binary(const Definition& f) {
  return quantised(f, f(float_name(f), {dequantised(f, 0), dequantised(f, 3)}), 6);
}

Values qlinear_softmax(const Definition& f) {
  Value* x = dequantised(f, 0);
  const int64_t axis = normalise_axis(f.attributes().get<int64_t>("axis", -1), x->rank());
  if (f.attributes().get<int64_t>("opset") >= 13)
    return quantised(f, f("Softmax", {x}, {{"axis", axis}}), 3);
  return quantised(f, f.reshape(f("Softmax", {f("Flatten", {x}, {{"axis", axis}})}), x->shape), 3);
}

Values qlinear_reduce_mean(const Definition& f) {
  Value* axes = f.sizes(to_dims(f.attributes().get<Ints>("axes")));
  return quantised(f, f("ReduceMean", {dequantised(f, 0), axes}, f.only({"keepdims"})), 3);
}

Values qlinear_where(const Definition& f) {
  return quantised(f, f("Where", {f.input(0), dequantised(f, 1), dequantised(f, 4)}), 7, 1);
}

Values qlinear_concat(const Definition& f) {
  Values parts;
  for (size_t first = 2; first < f.node().inputs.size(); first += 3)
    parts.push_back(dequantised(f, first));
  return quantised(f, f("Concat", std::move(parts), f.only({"axis"})), 0, 2);
}

constexpr std::array kOperators{
    defined<qlinear_matmul>("", "QLinearMatMul", {8, 8}, "", type_of_input<7>),
    defined<qlinear_conv>("", "QLinearConv", {8, 9},
                          "auto_pad dilations group kernel_shape pads strides", type_of_input<7>),
    defined<qlinear_conv>(kMicrosoft, "QLinearConv", {8, 9},
                          "auto_pad channels_last dilations group kernel_shape pads strides",
                          type_of_input<7>),
    defined<qgemm>(kMicrosoft, "QGemm", {6, 9}, "alpha transA transB", qgemm_type),
    defined<matmul_integer_to_float>(kMicrosoft, "MatMulIntegerToFloat", {4, 7}, "",
                                     type_of_input<2>),
    defined<dynamic_quantize_matmul>(kMicrosoft, "DynamicQuantizeMatMul", {3, 5}),
    defined<qlinear_binary>(kMicrosoft, "QLinearAdd", {2, 8}),
    defined<qlinear_binary>(kMicrosoft, "QLinearMul", {2, 8}),
    defined<qlinear_unary>(kMicrosoft, "QLinearSigmoid", {2, 5}),
    defined<qlinear_unary>(kMicrosoft, "QLinearLeakyRelu", {2, 5}, "alpha"),
    defined<qlinear_unary>(kMicrosoft, "QLinearGlobalAveragePool", {2, 5}, "channels_last"),
    defined<qlinear_unary>(
        kMicrosoft, "QLinearAveragePool", {2, 5},
        "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"),
    defined<qlinear_softmax>(kMicrosoft, "QLinearSoftmax", {2, 5}, "axis opset"),
    defined<qlinear_reduce_mean>(kMicrosoft, "QLinearReduceMean", {2, 5}, "axes keepdims"),
    defined<qlinear_where>(kMicrosoft, "QLinearWhere", {9, 9}, "", type_of_input<1>),
    defined<qlinear_concat>(kMicrosoft, "QLinearConcat", {5, Arity::kAny}, "axis",
                            type_of_input<1>),
};

}  // namespace

std::span<const Operator> qlinear_operators() { return kOperators; }

}  // namespace sprat::ops
