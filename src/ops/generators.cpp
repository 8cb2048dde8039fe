// Operators that make a tensor from a few numbers.
#include <algorithm>

#include "ops/numbers.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/widths.h"

namespace sprat::ops {
namespace {

// Elements that are worth handing to another thread.
constexpr int64_t kGrain = 1 << 15;

DType type_of_value(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return node.attributes.has("value") ? node.attributes.get<Tensor>("value").dtype()
                                      : DType::kFloat32;
}

void infer_constant_of_shape(Node& node) {
  if (node.attributes.has("value") && node.attributes.get<Tensor>("value").count() != 1) {
    fail(Fault::kModel, "attribute \"value\" must have one element");
  }
  node.output()->set_type(type_of_value(node, 0, {}), listed_sizes(*node.input(0)));
}

Step bind_constant_of_shape(const Site& site) {
  const int64_t count = element_count(site.output_shape());
  const Attributes& attributes = site.attributes();
  return dispatch_width(site.output_dtype(), [&]<class T>(T zero) {
    constexpr int64_t kBlock = 4096 / sizeof(T);
    const T value = attributes.has("value") ? *attributes.get<Tensor>("value").data<T>() : zero;
    const std::vector<T> block(std::min(kBlock, count), value);
    return Step{[=](const Frame& frame) {
      frame.team.for_ranges(count, kGrain, [&](int64_t begin, int64_t end) {
        for (; begin < end; begin += kBlock) {
          std::copy_n(block.data(), std::min(kBlock, end - begin), frame.output<T>() + begin);
        }
      });
    }};
  });
}

using RangeTypes = Types<float, double, int64_t, int32_t, int16_t>;

// Every whole number up to this is exact in float32.
constexpr int64_t kExactInFloat = 1 << 24;

// The whole number in a scalar. Exporters count in floats by casting a size.
std::optional<Dim> whole_number(const Value& value) {
  if (!FloatTypes::contains(value.dtype)) return value.known_integers().front();
  if (const std::optional<double> number = value.scalar()) {
    const bool is_whole = std::abs(*number) <= kExactInFloat && *number == std::floor(*number);
    return is_whole ? std::optional<Dim>(static_cast<int64_t>(*number)) : std::nullopt;
  }
  const Node* cast = value.producer;
  if (cast == nullptr || !cast->is("Cast") || !cast->input(0)->sizes) return std::nullopt;
  const Dim size = cast->input(0)->sizes->front();
  return max(size, 0 - size) <= kExactInFloat ? std::optional(size) : std::nullopt;
}

double known_number(const Value& value) {
  if (const std::optional<Dim> size = whole_number(value)) return static_cast<double>(size->pin());
  return value.known_numbers().front();
}

Dim range_length(const Node& node) {
  if (node.input(2)->scalar() == 0.0) fail(Fault::kModel, "delta is 0");
  const std::optional<Dim> start = whole_number(*node.input(0));
  const std::optional<Dim> limit = whole_number(*node.input(1));
  const std::optional<Dim> delta = whole_number(*node.input(2));
  if (start && limit && delta) {
    const Dim length = delta->is_always(1) ? *limit - *start : ceil_div(*limit - *start, *delta);
    // A guard, not a maximum, so that counting up to a size gives that very size.
    return length < 0 ? 0 : length;
  }
  // The difference is rounded to the tensors' type, as in NumPy and ONNX Runtime.
  double distance = known_number(*node.input(1)) - known_number(*node.input(0));
  if (node.input(0)->dtype == DType::kFloat32) distance = static_cast<float>(distance);
  const double length = std::ceil(distance / known_number(*node.input(2)));
  if (!std::isfinite(length)) fail(Fault::kModel, "the range has no finite length");
  return convert<int64_t>(std::max(length, 0.0));
}

void infer_range(Node& node) {
  const Value& start = *node.input(0);
  expect_type<RangeTypes>(start);
  for (const Value* input : node.inputs) {
    expect_same_type(start, input);
    expect_one_element(input);
  }
  node.output()->set_type(start.dtype, {range_length(node)});
}

Step bind_range(const Site& site) {
  const int64_t count = site.output_shape()[0];
  return RangeTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      const auto start = static_cast<Total<T>>(*frame.input<T>(0));
      const auto delta = static_cast<Total<T>>(*frame.input<T>(2));
      T* y = frame.output<T>();
      frame.team.for_ranges(count, kGrain, [=](int64_t begin, int64_t end) {
#pragma GCC unroll 4
        for (int64_t i = begin; i < end; ++i) {
          y[i] = static_cast<T>(start + static_cast<Total<T>>(i) * delta);
        }
      });
    }};
  });
}

constexpr std::array kOperators{
    Operator{.name = "ConstantOfShape",
             .attributes = "value",
             .infer = infer_constant_of_shape,
             .bind = bind_constant_of_shape,
             .result_type = type_of_value},
    // "stash_type" concerns only the 16-bit floating types.
    Operator{.name = "Range",
             .inputs = {3, 3},
             .attributes = "stash_type",
             .infer = infer_range,
             .bind = bind_range},
};

}  // namespace

std::span<const Operator> generator_operators() { return kOperators; }

}  // namespace sprat::ops
