#include "array.h"

#include "text.h"

namespace sprat::cli {

Array Array::of(const Value& tensor) {
  const char* first = static_cast<const char*>(tensor.data());
  return {tensor.dtype(),
          {tensor.shape().begin(), tensor.shape().end()},
          {first, first + tensor.size() * sprat_dtype_size(tensor.dtype())}};
}

Value Array::value() const {
  if (table) return table();
  if (kind != SPRAT_TENSOR) {
    std::vector<Value> values;
    values.reserve(items.size());
    for (const Array& item : items) values.push_back(item.value());
    return Value::compose(kind, {values.begin(), values.end()});
  }
  if (!column_major || bytes.empty()) return {dtype, shape, bytes.data()};
  std::vector<int64_t> strides(shape.size());
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(),
                      static_cast<int64_t>(sprat_dtype_size(dtype)), std::multiplies<>());
  return {dtype, shape, bytes.data(), strides.data()};
}

std::optional<int64_t> byte_count(sprat_dtype dtype, std::span<const int64_t> shape) {
  auto count = static_cast<int64_t>(sprat_dtype_size(dtype));
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

void check_axes_of_empty(const Value& tensor, std::span<const int64_t> axes) {
  constexpr int64_t kMost = 1 << 22;
  if (tensor.size() > 0 || byte_count(SPRAT_UINT8, axes).value_or(kMost + 1) <= kMost) return;
  fail(SPRAT_LIMIT_ERROR, "an output is {}, but the limit is {} empty lists or columns; write .npy",
       type_text(tensor.dtype(), tensor.shape()), kMost);
}

}  // namespace sprat::cli
