#include "array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sprat::dlr {
namespace {

constexpr uint8_t kBoolean = 6;  // Newer than Debian's dlpack.h.

constexpr auto kCodes =
    std::to_array<std::pair<std::string_view, uint8_t>>({{"int", kDLInt},
                                                         {"uint", kDLUInt},
                                                         {"float", kDLFloat},
                                                         {"bfloat", kDLBfloat},
                                                         {"complex", kDLComplex}});

std::optional<DLDataType> type_of(sprat_dtype dtype) {
  const auto bits = static_cast<uint8_t>(8 * sprat_dtype_size(dtype));
  if (dtype == SPRAT_BOOL) return DLDataType{kBoolean, bits, 1};
  for (const auto& [stem, code] : kCodes) {
    if (fmt::format("{}{}", stem, bits) == sprat_dtype_name(dtype))
      return DLDataType{code, bits, 1};
  }
  return std::nullopt;
}

sprat_dtype dtype_of(DLDataType type) {
  const auto is = [&](std::optional<DLDataType> known) {
    return known && known->code == type.code && known->bits == type.bits && type.lanes == 1;
  };
  if (is(DLDataType{kDLUInt, 1, 1})) return SPRAT_BOOL;  // TVM's.
  for (sprat_dtype dtype = SPRAT_FLOAT32; dtype <= SPRAT_BFLOAT16; ++dtype) {
    if (is(type_of(dtype))) return dtype;
  }
  fail("the DLTensor's type, of code {} with {} bits and {} lanes, is not supported", type.code,
       type.bits, type.lanes);
}

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail("a size does not fit in 64 bits");
  return result;
}

}  // namespace

int64_t count_of(const Shape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) return -1;
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, product);
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

size_t Array::bytes() const {
  return product(count_of(shape), static_cast<int64_t>(sprat_dtype_size(dtype)));
}

void Array::copy_to(void* target) const {
  const size_t count = bytes();
  if (count > 0) std::memmove(&required(static_cast<std::byte*>(target), "data"), data, count);
}

Array Memory::allocate(sprat_dtype dtype, Shape shape) const {
  Array array{dtype, std::move(shape)};
  const bool is_own = malloc != nullptr && free != nullptr;
  constexpr size_t kBoundary =
      128;  // TVM's kernels read an input that is on it with no more copies.
  const size_t bytes = (array.bytes() / kBoundary + 1) * kBoundary;
  array.data = is_own ? malloc(bytes) : std::aligned_alloc(kBoundary, bytes);
  if (array.data == nullptr) fail("there is no memory for {} bytes", array.bytes());
  array.owner = {array.data, is_own ? free : std::free};
  return array;
}

void Memory::keep(const Array& array, Array& kept) const {
  if (kept.owner && kept.bytes() == array.bytes()) {
    kept.dtype = array.dtype;
    kept.shape = array.shape;
  } else {
    kept = allocate(array.dtype, array.shape);
  }
  array.copy_to(kept.data);
}

Array view_of(sprat_dtype dtype, const int64_t* shape, int rank, const void* data) {
  if (rank < 0) fail("dim is {}, but must not be negative", rank);
  if (rank > 0) required(shape, "shape");
  Array array{dtype, {shape, shape + rank}, const_cast<void*>(data)};
  const int64_t count = count_of(array.shape);
  if (count < 0) fail("the shape {} has a negative size", to_string(array.shape));
  if (count > 0) required(static_cast<const std::byte*>(data), "data");
  return array;
}

Array view_of(const DLTensor& tensor) {
  if (tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost) {
    fail("the DLTensor is on a device of type {}, but must be in the CPU's memory",
         static_cast<int>(tensor.device.device_type));
  }
  Array array = view_of(dtype_of(tensor.dtype), tensor.shape, tensor.ndim, tensor.data);
  if (array.bytes() == 0) return array;
  array.data = static_cast<std::byte*>(array.data) + tensor.byte_offset;
  int64_t stride = 1;
  for (int axis = tensor.ndim - 1; tensor.strides != nullptr && axis >= 0; --axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride) {
      fail("the DLTensor's strides are not those of row-major order");
    }
    stride *= tensor.shape[axis];
  }
  return array;
}

Array adopt(Value result) {
  const std::span<const int64_t> shape = result.shape();
  Array array{result.dtype(), {shape.begin(), shape.end()}, result.data()};
  array.owner = std::shared_ptr<sprat_value>(result.release(), sprat_value_free);
  return array;
}

DLManagedTensor* to_dlpack(Array array) {
  const std::optional<DLDataType> type = type_of(array.dtype);
  if (!type) fail("DLPack has no type {}", sprat_dtype_name(array.dtype));
  struct Managed {
    DLManagedTensor tensor;
    Array array;
  };
  auto* managed = new Managed{{}, std::move(array)};
  managed->tensor = {
      {.data = managed->array.data,
       .device = {kDLCPU, 0},
       .ndim = static_cast<int>(managed->array.shape.size()),
       .dtype = *type,
       .shape = managed->array.shape.data()},
      managed,
      [](DLManagedTensor* self) { delete static_cast<Managed*>(self->manager_ctx); }};
  return &managed->tensor;
}

}  // namespace sprat::dlr
