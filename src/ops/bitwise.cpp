#include "ops/attribute_checks.h"
#include "ops/elementwise.h"

namespace sprat::ops {
namespace {

using IntegerTypes =
    Types<int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t, uint16_t, uint8_t>;

template <class T>
bool is_within_width(T amount) {
  return static_cast<uint64_t>(amount) < 8 * sizeof(T);
}

struct ShiftLeft {
  template <class T>
  T operator()(T x, T amount) const {
    const uint64_t shifted = static_cast<uint64_t>(x) << (amount & 63);
    return static_cast<T>(is_within_width(amount) ? shifted : 0);
  }
};

struct ShiftRight {
  template <class T>
  T operator()(T x, T amount) const {
    if (is_within_width(amount)) return static_cast<T>(x >> amount);
    return static_cast<T>(is_negative(x) ? -1 : 0);
  }
};

bool shifts_right(const Attributes& attributes) {
  if (!attributes.has("direction")) fail(Fault::kModel, "attribute \"direction\" is missing");
  return choice<bool>(attributes, "direction", {"LEFT", "RIGHT"});
}

void infer_shift(Node& node) {
  shifts_right(node.attributes);
  infer_broadcast<IntegerTypes>(node);
}

// The baseline's vectors cannot shift each lane by its own amount, so blocks would only add a copy.
template <class T, class Shift>
void shift_row(const Row& given) {
  const Row row = given;
  const auto* x = static_cast<const T*>(row.inputs[0]);
  const auto* amounts = static_cast<const T*>(row.inputs[1]);
  auto* y = static_cast<T*>(row.output);
#pragma GCC unroll 4
  for (int64_t i = 0; i < row.length; ++i) {
    y[i] = Shift()(x[i * row.steps[0]], amounts[i * row.steps[1]]);
  }
}

Step bind_shift(const Site& site) {
  const bool goes_right = shifts_right(site.attributes());
  return bind_fold(site, IntegerTypes::dispatch(site.input_dtype(0), [&]<class T>(T) {
                     return goes_right ? &shift_row<T, ShiftRight> : &shift_row<T, ShiftLeft>;
                   }));
}

constexpr std::array kOperators{
    binary<IntegerTypes>("BitwiseAnd", []<class T>(T a, T b) -> T { return a & b; }),
    binary<IntegerTypes>("BitwiseOr", []<class T>(T a, T b) -> T { return a | b; }),
    binary<IntegerTypes>("BitwiseXor", []<class T>(T a, T b) -> T { return a ^ b; }),
    unary<IntegerTypes>("BitwiseNot", []<class T>(T x) -> T { return ~x; }),
    Operator{.name = "BitShift",
             .inputs = {2, 2},
             .attributes = "direction",
             .flow = Flow::kElementwise,
             .infer = infer_shift,
             .bind = bind_shift,
             .check = by_reading<shifts_right>},
};

}  // namespace

std::span<const Operator> bitwise_operators() { return kOperators; }

}  // namespace sprat::ops
