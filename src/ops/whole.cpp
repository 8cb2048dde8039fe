#include "ops/whole.h"

#include "ops/lanes.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void copy_rows(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
               int64_t rows, int64_t bytes, const Call& call) {
  constexpr int64_t kGrain = 1 << 16;
  if (bytes == 0) return;
  call.team.for_ranges(rows, kGrain / bytes, [=](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      std::copy_n(from + row * from_stride, bytes, to + row * to_stride);
  });
}

}  // namespace

Tensor owning(const Tensor& tensor, const Allocator& allocator) {
  return tensor.dtype() == DType::kString ? tensor.copy(allocator, kResults) : tensor;
}

Tensor string_tensor(const std::vector<std::string>& strings, const Allocator& allocator) {
  std::vector<Text> texts(strings.size());
  std::transform(strings.begin(), strings.end(), texts.begin(), Text::of);
  return Tensor::of_texts(texts, {std::ssize(strings)}, allocator);
}

Tensor to_tensor(const Attribute& attribute, const Allocator& allocator) {
  return std::visit(
      [&]<class T>(const T& value) -> Tensor {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else if constexpr (std::is_arithmetic_v<T>) {
          return scalar_tensor(value, allocator);
        } else if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, std::vector<float>>) {
          return Tensor::of(value, {std::ssize(value)}, allocator);
        } else if constexpr (std::is_same_v<T, std::string>) {
          return string_tensor({value}, allocator).reshaped({});
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return string_tensor(value, allocator);
        } else {
          fail(Fault::kModel, "an attribute that must hold elements has another type");
        }
      },
      attribute);
}

Tensor zeros(DType dtype, Shape shape, const Allocator& allocator) {
  Tensor tensor(dtype, std::move(shape), allocator, kResults);
  std::fill_n(tensor.data(), tensor.bytes(), std::byte{0});
  return tensor;
}

int64_t only_integer(const Tensor& tensor, std::string_view role) {
  if (!ComputeTypes::contains(tensor.dtype()) || FloatTypes::contains(tensor.dtype())) {
    fail(Fault::kModel, "{} cannot be of type {}", role, name_of(tensor.dtype()));
  }
  if (tensor.count() != 1) {
    fail(Fault::kInput, "{} must have one element, but has shape {}", role,
         to_string(tensor.shape()));
  }
  return tensor.to_vector<int64_t>().front();
}

void expect_dtype(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return;
  fail(Fault::kModel, "an operand is {}, but must be {}", name_of(tensor.dtype()), name_of(dtype));
}

Tensor slice(const Tensor& tensor, size_t axis, int64_t begin, int64_t count, const Call& call) {
  Shape shape = tensor.shape();
  const Lanes lanes(shape, axis);
  shape[axis] = count;
  Tensor part(tensor.dtype(), std::move(shape), call.allocator, kResults);
  // The axes of an empty tensor can be too long to count in bytes.
  if (part.count() == 0) return part;
  const int64_t width = lanes.inner * static_cast<int64_t>(size_of(tensor.dtype()));
  copy_rows(tensor.data() + begin * width, lanes.length * width, part.data(), count * width,
            lanes.outer, count * width, call);
  return owning(part, call.allocator);
}

Tensor pick(const Tensor& tensor, size_t axis, int64_t index, const Call& call) {
  if (axis == 0) return tensor.row(index);
  Shape shape = tensor.shape();
  shape.erase(shape.begin() + static_cast<int64_t>(axis));
  return slice(tensor, axis, index, 1, call).reshaped(std::move(shape));
}

Tensor concatenate(std::span<const Tensor> parts, int64_t axis, const Call& call) {
  const Tensor& first = parts.front();
  Shape shape = first.shape();
  axis = normalise_axis(axis, shape.size());
  int64_t length = 0;
  for (const Tensor& part : parts) {
    expect_dtype(part, first.dtype());
    if (part.shape().size() == shape.size()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape) {
      fail(Fault::kInput, "cannot join shapes {} and {} along axis {}", to_string(first.shape()),
           to_string(part.shape()), axis);
    }
    length = checked_add(length, shape[axis]);
  }
  shape[axis] = length;
  Tensor whole(first.dtype(), shape, call.allocator, kResults);
  if (whole.count() == 0) return whole;
  const Lanes lanes(shape, axis);
  const int64_t width = lanes.inner * static_cast<int64_t>(size_of(first.dtype()));
  std::byte* target = whole.data();
  for (const Tensor& part : parts) {
    const int64_t bytes = part.shape()[axis] * width;
    copy_rows(part.data(), bytes, target, length * width, lanes.outer, bytes, call);
    target += bytes;
  }
  return owning(whole, call.allocator);
}

Tensor stack(std::vector<Tensor> parts, int64_t axis, const Call& call) {
  const Shape shape = parts.front().shape();
  axis = normalise_axis(axis, shape.size() + 1);
  Shape widened = shape;
  widened.insert(widened.begin() + axis, 1);
  for (Tensor& part : parts) {
    if (part.shape() != shape) {
      fail(Fault::kInput, "cannot stack shapes {} and {}", to_string(shape),
           to_string(part.shape()));
    }
    part = part.reshaped(widened);
  }
  return concatenate(parts, axis, call);
}

}  // namespace sprat::ops
