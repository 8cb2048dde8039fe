// Comparisons, tests, Boolean operators and Where.
#include "ops/elementwise.h"
#include "ops/result_types.h"
#include "ops/widths.h"

namespace sprat::ops {
namespace {

template <class Test>
MaybeDim compare_sizes(const Node& /*node*/, Operands x) {
  return Test{}(x[0], x[1]) ? 1 : 0;
}

constexpr Operator giving_bool(Operator op) {
  op.result_type = type_is<DType::kBool>;
  return op;
}

template <class Allowed, class Test>
constexpr Operator comparison(std::string_view name) {
  return giving_bool(binary<Allowed, DType::kBool>(name, Test{}, compare_sizes<Test>));
}

// Truth values are bytes of 0 and 1, which need no test.
template <class Function>
constexpr Operator on_bits(std::string_view name, OnSizes on_sizes) {
  return {.name = name,
          .inputs = {2, 2},
          .flow = Flow::kElementwise,
          .infer = infer_broadcast<BoolType>,
          .bind =
              [](const Site& site) {
                return bind_fold(site, each_element<uint8_t, uint8_t>(Function{}));
              },
          .on_sizes = on_sizes};
}

// As sizes, truth values are 0 and 1.
MaybeDim and_sizes(const Node& /*node*/, Operands x) { return min(x[0], x[1]); }
MaybeDim or_sizes(const Node& /*node*/, Operands x) { return max(x[0], x[1]); }
MaybeDim not_size(const Node& /*node*/, Operands x) { return 1 - x[0]; }
MaybeDim where_sizes(const Node& /*node*/, Operands x) { return x[0] != 0 ? x[1] : x[2]; }

Step bind_is_inf(const Site& site) {
  const bool negative = flag(site.attributes(), "detect_negative", true);
  const bool positive = flag(site.attributes(), "detect_positive", true);
  return FloatTypes::dispatch(site.input_dtype(0), [&]<class T>(T) {
    // NaN equals nothing.
    const T low = negative ? kLowest<T> : std::numeric_limits<T>::quiet_NaN();
    const T high = positive ? kHighest<T> : std::numeric_limits<T>::quiet_NaN();
    return bind_rows(site, 1, each_element<T>([=](T x) { return (x == low) != (x == high); }));
  });
}

void infer_equal(Node& node) {
  if (node.input(0)->dtype == DType::kString)
    return infer_broadcast<Types<Text>, DType::kBool>(node);
  infer_broadcast<ComputeTypes, DType::kBool>(node);
}

Step bind_equal(const Site& site) {
  if (site.input_dtype(0) != DType::kString)
    return bind_binary<ComputeTypes, std::equal_to<>>(site);
  return bind_rows(site, 2,
                   each_element<Text, Text>([](Text a, Text b) { return a.view() == b.view(); }));
}

void infer_where(Node& node) {
  expect_type<BoolType>(*node.input(0));
  expect_same_type(*node.input(1), node.input(2));
  node.output()->set_type(node.input(1)->dtype, broadcast_inputs(node));
}

// With a mask, and told that the result is apart, GCC makes vector instructions of it.
void blend_words(const Row& row) {
  const RowBlocks<uint8_t> tests(row.inputs[0], row.steps[0]);
  const RowBlocks<uint32_t> chosen(row.inputs[1], row.steps[1]);
  const RowBlocks<uint32_t> others(row.inputs[2], row.steps[2]);
  auto* y = static_cast<uint32_t*>(row.output);
  const auto blend = [&](int64_t first, int64_t i) {
    const uint32_t other = others.at(first, i);
    return other ^ ((chosen.at(first, i) ^ other) & -static_cast<uint32_t>(tests.at(first, i)));
  };
  int64_t first = 0;
  for (const int64_t length = row.length; first + kRowBlock <= length; first += kRowBlock) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kRowBlock; ++i) y[first + i] = blend(first, i);
  }
  for (int64_t i = 0; first + i < row.length; ++i) y[first + i] = blend(first, i);
}

Step bind_where(const Site& site) {
  if (size_of(site.output_dtype()) == sizeof(uint32_t)) return bind_rows(site, 3, blend_words);
  return bind_rows(
      site, 3, dispatch_width(site.output_dtype(), []<class T>(T) {
        return each_element<bool, T, T>([](bool test, T a, T b) { return test ? a : b; });
      }));
}

constexpr std::array kOperators{
    giving_bool({.name = "Equal",
                 .inputs = {2, 2},
                 .flow = Flow::kElementwise,
                 .infer = infer_equal,
                 .bind = bind_equal,
                 .on_sizes = compare_sizes<std::equal_to<>>}),
    comparison<NumberTypes, std::less<>>("Less"),
    comparison<NumberTypes, std::less_equal<>>("LessOrEqual"),
    comparison<NumberTypes, std::greater<>>("Greater"),
    comparison<NumberTypes, std::greater_equal<>>("GreaterOrEqual"),
    comparison<BoolType, std::not_equal_to<>>("Xor"),
    on_bits<std::bit_and<uint8_t>>("And", and_sizes),
    on_bits<std::bit_or<uint8_t>>("Or", or_sizes),
    unary<BoolType>("Not", std::logical_not<>{}, not_size),
    giving_bool(unary<FloatTypes, DType::kBool>("IsNaN", [](auto x) { return is_nan(x); })),
    Operator{.name = "IsInf",
             .attributes = "detect_negative detect_positive",
             .flow = Flow::kElementwise,
             .infer = infer_broadcast<FloatTypes, DType::kBool>,
             .bind = bind_is_inf,
             .result_type = type_is<DType::kBool>},
    Operator{.name = "Where",
             .inputs = {3, 3},
             .flow = Flow::kElementwise,
             .infer = infer_where,
             .bind = bind_where,
             .on_sizes = where_sizes,
             .result_type = type_of_input<1>},
};

}  // namespace

std::span<const Operator> logic_operators() { return kOperators; }

}  // namespace sprat::ops
