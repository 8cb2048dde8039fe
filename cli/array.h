#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::cli {

using Bytes = std::vector<char>;

// An input's elements.
struct Array {
  sprat_dtype dtype = SPRAT_UNDEFINED;
  std::vector<int64_t> shape;
  Bytes bytes;
  bool column_major = false;
  std::vector<std::shared_ptr<const std::string>> strings = {};  // What string elements refer to.

  // Or a value of other values, as in sprat_value_compose.
  sprat_kind kind = SPRAT_TENSOR;
  std::vector<Array> items = {};

  // Or a forest's table, which this makes of elements that it owns.
  std::function<Value()> table = nullptr;

  // A copy of a row-major tensor of numbers.
  static Array of(const Value& tensor);

  Value value() const;
};

// Nothing if the number overflows.
std::optional<int64_t> byte_count(sprat_dtype dtype, std::span<const int64_t> shape);

// Text spells out these axes of a tensor even if it has no elements. A limit error if they are
// vast.
void check_axes_of_empty(const Value& tensor, std::span<const int64_t> axes);

}  // namespace sprat::cli
