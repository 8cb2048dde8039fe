#include "json.h"

#include <algorithm>
#include <cmath>

#include "array.h"
#include "elements.h"

namespace sprat::cli {
namespace {

template <class T>
Json element_to_json(T element) {
  if constexpr (std::is_integral_v<T>) {
    return element;
  } else if constexpr (requires { element.operator int(); }) {
    return static_cast<int>(element);
  } else if constexpr (std::is_same_v<T, sprat_string>) {
    return std::string_view(element.data, element.size);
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

// JSON's keys are strings, so integers are spelt out.
Json map_to_json(const Json& keys, const Json& values) {
  Json::object_t object;  // A list, which each insertion by key would search.
  object.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    object.emplace_back(keys[i].is_string() ? keys[i].get<std::string>() : keys[i].dump(),
                        values[i]);
  }
  return object;
}

Json container_to_json(const Value& value) {
  Json items = Json::array();
  for (const Value& item : value.items()) items.push_back(value_to_json(item));
  if (value.kind() == SPRAT_MAP) return map_to_json(items[0], items[1]);
  if (value.kind() == SPRAT_OPTIONAL) return items.empty() ? Json() : items[0];
  return items;
}

}  // namespace

Json number_to_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

Json value_to_json(const Value& value) {
  if (value.kind() != SPRAT_TENSOR) return container_to_json(value);
  const std::span<const int64_t> shape = value.shape();
  check_axes_of_empty(value, {shape.begin(), std::find(shape.begin(), shape.end(), 0)});
  const auto nested = [&]<class T>(T) {
    const auto* next = static_cast<const T*>(value.data());
    return nest(shape, next);
  };
  if (value.dtype() == SPRAT_STRING) return nested(sprat_string{});
  return with_element_type(value.dtype(), nested);
}

}  // namespace sprat::cli
