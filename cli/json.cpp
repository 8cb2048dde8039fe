#include "json.h"

#include <cmath>

#include "elements.h"

namespace sprat::cli {
namespace {

template <class T>
Json element_to_json(T element) {
  if constexpr (std::is_integral_v<T>) {
    return element;
  } else {
    return number_to_json(static_cast<double>(element));
  }
}

template <class T>
Json nest(std::span<const int64_t> shape, const T*& next) {
  if (shape.empty()) return element_to_json(*next++);
  Json list = Json::array();
  for (int64_t i = 0; i < shape[0]; ++i) list.push_back(nest(shape.subspan(1), next));
  return list;
}

}  // namespace

Json number_to_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

Json value_to_json(const Value& value) {
  return with_element_type(value.dtype(), [&]<class T>(T) {
    const auto* next = static_cast<const T*>(value.data());
    return nest(value.shape(), next);
  });
}

}  // namespace sprat::cli
