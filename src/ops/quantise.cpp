// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "ops/quantise.h"

#include "ops/cast.h"
#include "ops/numbers.h"
#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

constexpr int64_t kBlock = 512;
constexpr int64_t kGrain = 1 << 14;

DType quantised_type(const Node& node, size_t /*output*/, InputTypes inputs) {
  const bool has_zero_point = node.input(2) != nullptr;
  return has_zero_point ? inputs[2] : named_type(node, "output_dtype", DType::kUint8);
}

DType dequantised_type(const Node& node, size_t /*output*/, InputTypes inputs) {
  return named_type(node, "output_dtype",
                    inputs[1] == DType::kFloat8E8M0 ? DType::kFloat32 : inputs[1]);
}

// Checks the scale and the zero point, and leaves "block_size" at 0 unless they are blocked.
void settle_parameters(Node& node) {
  for (const Value* input : node.inputs) {
    if (input != nullptr && (!is_number(input->dtype) || input->dtype == DType::kBool))
      refuse_type(*input);
  }
  const Value& x = *node.input(0);
  const Value& scale = *node.input(1);
  const Value* zero_point = node.input(2);
  if (is_per_tensor(&scale) && is_per_tensor(zero_point))
    return node.attributes.set("block_size", int64_t{0});
  if (zero_point != nullptr && zero_point->shape != scale.shape) {
    fail(Fault::kInput, "the scale has shape {}, but the zero point has shape {}",
         to_string(scale.shape), to_string(zero_point->shape));
  }
  const int64_t axis = settle_axis(node, 1);
  const int64_t block = node.attributes.get<int64_t>("block_size", 0);
  if (block < 0) fail(Fault::kModel, "block_size is negative");
  Dims expected = block == 0 ? Dims{x.shape[axis]} : x.shape;
  if (block > 0) expected[axis] = ceil_div(expected[axis], block);
  if (scale.shape != expected) {
    fail(Fault::kInput, "the scale has shape {}, but an input of shape {} needs {}",
         to_string(scale.shape), to_string(x.shape), to_string(expected));
  }
  node.attributes.set("block_size", block);
}

template <DType (*kResultType)(const Node&, size_t, InputTypes)>
void infer_linear(Node& node) {
  settle_parameters(node);
  std::array<DType, 3> types{};
  for (size_t i = 0; i < node.inputs.size(); ++i)
    types[i] = node.input(i) != nullptr ? node.input(i)->dtype : DType::kUndefined;
  const DType to = kResultType(node, 0, types);
  if (!is_number(to) || to == DType::kBool || to != named_type(node, "output_dtype", to)) {
    fail(Fault::kModel, "the result cannot be {}", name_of(named_type(node, "output_dtype", to)));
  }
  node.output()->set_type(to, node.input(0)->shape);
}

// Which scale and zero point go with each element of an input seen as [outer, length, inner].
struct Grid {
  int64_t length = 1;
  int64_t inner;
  int64_t block = 1;
  std::array<int64_t, 3> strides = {};

  explicit Grid(const Site& site) : inner(element_count(site.input_shape(0))) {
    if (element_count(site.input_shape(1)) == 1) return;
    const Shape shape = site.input_shape(0);
    const auto axis = site.attributes().get<int64_t>("axis");
    const auto block_size = site.attributes().get<int64_t>("block_size");
    length = shape[axis];
    inner = dense_strides(shape)[axis];
    block = std::max<int64_t>(block_size, 1);
    strides = block_size == 0 ? std::array<int64_t, 3>{0, 1, 0}
                              : std::array<int64_t, 3>{divide_up(length, block) * inner, inner, 1};
  }

  // Calls body(i, parameter) for the elements first + i, for i below count.
  template <class Body>
  void for_each(int64_t first, int64_t count, const Body& body) const {
    int64_t row = first / inner;
    for (int64_t i = 0, column = first % inner; i < count; ++row, column = 0) {
      const int64_t start = row / length * strides[0] + row % length / block * strides[1];
      for (; i < count && column < inner; ++i, ++column) body(i, start + column * strides[2]);
    }
  }
};

// Each element becomes function(element, scale, zero point). A double holds all three exactly.
template <class Function>
Step bind_linear(const Site& site, Function function) {
  const int64_t count = element_count(site.input_shape(0));
  const int64_t parameters = element_count(site.input_shape(1));
  const std::array types{site.input_dtype(0), site.input_dtype(1), dtype_if_present(site, 2)};
  const DType to = site.output_dtype();
  const Rounding rounding{flag(site.attributes(), "saturate", true)};
  const auto run = [=, grid = Grid(site)](const Frame& frame) {
    auto* scales = reinterpret_cast<double*>(frame.scratch);
    double* zero_points = scales + parameters;
    cast_elements(types[1], frame.input(1), parameters, DType::kFloat64, scales);
    std::fill_n(zero_points, parameters, 0);
    if (frame.input(2) != nullptr)
      cast_elements(types[2], frame.input(2), parameters, DType::kFloat64, zero_points);
    frame.team.for_ranges(count, kGrain, [&](int64_t begin, int64_t end) {
      std::array<double, kBlock> block;
      for (; begin < end; begin += kBlock) {
        const int64_t length = std::min(kBlock, end - begin);
        cast_elements(types[0], frame.input(0) + begin * size_of(types[0]), length, DType::kFloat64,
                      block.data());
        grid.for_each(begin, length, [&](int64_t i, int64_t at) {
          block[i] = function(block[i], scales[at], zero_points[at]);
        });
        cast_elements(DType::kFloat64, block.data(), length, to,
                      frame.output() + begin * size_of(to), rounding);
      }
    });
  };
  return {run, byte_size(DType::kFloat64, Shape{2, parameters})};
}

// The least and the greatest integer of a type; empty for a floating one.
std::optional<std::pair<double, double>> integer_range(DType dtype) {
  if (const NarrowType* narrow = NarrowType::find(dtype)) {
    if (!narrow->is_integer()) return std::nullopt;
    const double low = narrow->kind == NarrowType::Kind::kSigned ? -(1 << (narrow->bits - 1)) : 0;
    return std::pair{low, low + (1 << narrow->bits) - 1};
  }
  if (FloatTypes::contains(dtype)) return std::nullopt;
  return NumberTypes::dispatch(
      dtype, []<class T>(T) { return std::pair<double, double>(kLowest<T>, kHighest<T>); });
}

Step bind_quantise(const Site& site) {
  const DType precision = named_type(site.node(), "precision", site.input_dtype(1));
  const auto rounded = [half = is_half(precision) ? NarrowType::find(precision) : nullptr,
                        is_single = precision == DType::kFloat32 ||
                                    precision == DType::kFloat8E8M0](double x) -> double {
    if (half != nullptr) return half->decode(half->encode(x));
    return is_single ? static_cast<float>(x) : x;
  };
  return bind_linear(site, [=, range = integer_range(site.output_dtype())](double x, double scale,
                                                                           double zero_point) {
    const double quotient = rounded(rounded(x) / rounded(scale));
    if (!range) return zero_point == 0 ? quotient : quotient + zero_point;
    // NaN becomes the least integer, as in ONNX Runtime.
    return std::min(std::max(range->first, std::nearbyint(quotient) + zero_point), range->second);
  });
}

Step bind_dequantise(const Site& site) {
  return bind_linear(site, [](double x, double scale, double zero_point) -> double {
    return static_cast<float>(x - zero_point) * static_cast<float>(scale);
  });
}

DType dynamic_types(const Node& /*node*/, size_t output, InputTypes /*inputs*/) {
  return output == 1 ? DType::kFloat32 : DType::kUint8;
}

void infer_dynamic(Node& node) {
  expect_type<Types<float>>(*node.input(0));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    node.output(i)->set_type(dynamic_types(node, i, {}), i == 0 ? node.input(0)->shape : Dims{});
  }
}

Step bind_dynamic(const Site& site) {
  return {[count = element_count(site.input_shape(0))](const Frame& frame) {
    const auto* x = frame.input<float>(0);
    float low = 0;
    float high = 0;
    for (const float element : std::span(x, count)) {
      low = smaller(low, element);
      high = larger(high, element);
    }
    const DynamicScale chosen = dynamic_scale(low, high);
    for (int64_t i = 0; i < count; ++i) {
      frame.output<uint8_t>()[i] = convert<uint8_t>(std::nearbyint(x[i] / chosen.scale) +
                                                    static_cast<float>(chosen.zero_point));
    }
    *frame.output<float>(1) = chosen.scale;
    *frame.output<uint8_t>(2) = chosen.zero_point;
  }};
}

constexpr Operator quantise(std::string_view domain) {
  return {.domain = domain,
          .name = "QuantizeLinear",
          .inputs = {2, 3},
          .attributes = "axis block_size output_dtype precision saturate",
          .infer = infer_linear<quantised_type>,
          .bind = bind_quantise,
          .result_type = quantised_type};
}

constexpr Operator dequantise(std::string_view domain) {
  return {.domain = domain,
          .name = "DequantizeLinear",
          .inputs = {2, 3},
          .attributes = "axis block_size output_dtype",
          .infer = infer_linear<dequantised_type>,
          .bind = bind_dequantise,
          .result_type = dequantised_type};
}

constexpr std::array kOperators{
    quantise(""),
    dequantise(""),
    quantise("com.microsoft"),
    dequantise("com.microsoft"),
    Operator{.name = "DynamicQuantizeLinear",
             .outputs = {3, 3},
             .infer = infer_dynamic,
             .bind = bind_dynamic,
             .result_type = dynamic_types},
};

}  // namespace

std::span<const Operator> quantise_operators() { return kOperators; }

}  // namespace sprat::ops
