#include "formats/onnx/tensor_reader.h"

#include <bit>
#include <protozero/exception.hpp>

#include "core/checked.h"
#include "formats/onnx/fields.h"

namespace sprat::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

constexpr std::string_view kPurpose = "the weights";

// Bits in an element of a type narrower than a byte; otherwise 0.
int narrow_bits(DType dtype) {
  switch (dtype) {
    case DType::kUint2:
    case DType::kInt2: return 2;
    case DType::kUint4:
    case DType::kInt4:
    case DType::kFloat4E2M1: return 4;
    case DType::kFloat6E2M3:
    case DType::kFloat6E3M2: return 6;
    default: return 0;
  }
}

// Calls body(field) wherever the tensor has the field `number`.
template <class Body>
void each_field(const TensorProto& proto, uint32_t number, const Body& body) {
  try {
    for (Fields field(proto.message); field.next();) {
      if (field.number() == number) body(field);
    }
  } catch (const protozero::exception&) {
    fail(Fault::kModel, "its data is damaged");
  }
}

void expect_count(const TensorProto& proto, size_t needed, size_t found, std::string_view unit) {
  if (found == needed) return;
  fail(Fault::kModel, "its shape {} needs {} {}, but the file has {}", to_string(proto.shape),
       needed, unit, found);
}

// Each number gives its low `width` bytes, which is how the small floating types are stored too.
template <class Stored>
Tensor read_numbers(const TensorProto& proto, uint32_t number, size_t width, DType dtype,
                    const Shape& shape, const Allocator& allocator) {
  size_t count = 0;
  each_field(proto, number, [&](Fields& field) { field.each<Stored>([&](Stored) { ++count; }); });
  expect_count(proto, byte_size(dtype, shape) / width, count, "elements");
  Tensor tensor(dtype, shape, allocator, kPurpose);
  std::byte* next = tensor.data();
  each_field(proto, number, [&](Fields& field) {
    field.each<Stored>([&](Stored element) {
      if (dtype == DType::kBool) element = element != 0 ? 1 : 0;
      next = std::copy_n(reinterpret_cast<const std::byte*>(&element), width, next);
    });
  });
  return tensor;
}

Tensor read_typed(const TensorProto& proto, DType dtype, const Shape& shape,
                  const Allocator& allocator) {
  const size_t width = size_of(dtype);
  switch (dtype) {
    case DType::kFloat32:
    case DType::kComplex64: return read_numbers<float>(proto, 4, 4, dtype, shape, allocator);
    case DType::kFloat64:
    case DType::kComplex128: return read_numbers<double>(proto, 10, 8, dtype, shape, allocator);
    case DType::kInt64: return read_numbers<int64_t>(proto, 7, width, dtype, shape, allocator);
    case DType::kUint32:
    case DType::kUint64: return read_numbers<int64_t>(proto, 11, width, dtype, shape, allocator);
    default: return read_numbers<int64_t>(proto, 5, width, dtype, shape, allocator);
  }
}

Tensor read_strings(const TensorProto& proto, const Allocator& allocator) {
  std::vector<Text> texts;
  each_field(proto, 6, [&](Fields& field) { texts.push_back(Text::of(field.bytes())); });
  expect_count(proto, element_count(proto.shape), texts.size(), "strings");
  return Tensor::of_texts(texts, proto.shape, allocator);
}

// The elements lie `stride` bits apart, from the least significant bit of the first byte.
Tensor unpack(const Tensor& packed, const TensorProto& proto, int stride,
              const Allocator& allocator) {
  const unsigned mask = (1U << narrow_bits(proto.dtype)) - 1;
  Tensor tensor(proto.dtype, proto.shape, allocator, kPurpose);
  const auto* next = packed.data<uint8_t>();
  unsigned window = 0;
  int bits = 0;
  for (uint8_t& element : tensor.elements<uint8_t>()) {
    if (bits < stride) {
      window |= unsigned{*next++} << bits;
      bits += 8;
    }
    element = window & mask;
    window >>= stride;
    bits -= stride;
  }
  return tensor;
}

}  // namespace

size_t stored_bytes(const TensorProto& proto) {
  const size_t bytes = byte_size(proto.dtype, proto.shape);
  const size_t bits = narrow_bits(proto.dtype);
  return bits == 0 ? bytes : divide_up<size_t>(checked_mul(bytes, bits), 8);
}

Tensor TensorReader::read_bytes(const TensorProto& proto, DType dtype, const Shape& shape) {
  const size_t size = byte_size(dtype, shape);
  if (proto.is_external) {
    const std::span<const std::byte> part = external_.find(proto.external_data, size);
    Tensor tensor(dtype, shape, allocator_, kPurpose);
    external_.file().read(part, tensor.data());
    return tensor;
  }
  if (!proto.raw_data) return read_typed(proto, dtype, shape, allocator_);
  expect_count(proto, size, proto.raw_data->size(), "bytes");
  Tensor tensor(dtype, shape, allocator_, kPurpose);
  bytes_.read(*proto.raw_data, tensor.data());
  return tensor;
}

// An index is either a place in row-major order, or a row with one entry for each axis.
Tensor TensorReader::read_sparse(const TensorProto& proto) {
  const Tensor values = read_afresh(proto.sparse[0]);
  const Tensor indices = read_afresh(proto.sparse[1]);
  const int64_t count = values.count();
  const Shape bounds =
      indices.shape().size() == 1 ? Shape{element_count(proto.shape)} : proto.shape;
  if (indices.dtype() != DType::kInt64 ||
      indices.count() != checked_mul(count, std::ssize(bounds))) {
    fail(Fault::kModel, "its {} indices of shape {} do not fit {} values in shape {}",
         name_of(indices.dtype()), to_string(indices.shape()), count, to_string(proto.shape));
  }
  Tensor dense(proto.dtype, proto.shape, allocator_, kPurpose);
  std::fill_n(dense.data(), dense.bytes(), std::byte{0});
  const size_t width = size_of(proto.dtype);
  const int64_t* index = indices.data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = 0;
    for (const int64_t bound : bounds) {
      if (*index < 0 || *index >= bound) {
        fail(Fault::kModel, "its index {} is outside shape {}", *index, to_string(proto.shape));
      }
      place = place * bound + *index++;
    }
    std::copy_n(values.data() + i * width, width, dense.data() + place * width);
  }
  return proto.dtype == DType::kString ? dense.copy(allocator_, kPurpose) : dense;
}

Tensor TensorReader::read(const TensorProto& proto) {
  const auto known = tensors_.find(proto.message.data());
  if (known != tensors_.end()) return known->second;
  return tensors_.emplace(proto.message.data(), read_afresh(proto)).first->second;
}

Tensor TensorReader::read_afresh(const TensorProto& proto) {
  if (!proto.sparse.empty()) return read_sparse(proto);
  if (proto.dtype == DType::kString) return read_strings(proto, allocator_);
  if (const int bits = narrow_bits(proto.dtype); bits > 0) {
    // Outside raw data, the six-bit types are not packed.
    const bool is_loose = bits == 6 && !proto.is_external && !proto.raw_data;
    const int64_t bytes =
        is_loose ? element_count(proto.shape) : static_cast<int64_t>(stored_bytes(proto));
    return unpack(read_bytes(proto, DType::kUint8, {bytes}), proto, is_loose ? 8 : bits,
                  allocator_);
  }
  Tensor tensor = read_bytes(proto, proto.dtype, proto.shape);
  if (proto.dtype == DType::kBool) {
    for (uint8_t& byte : tensor.elements<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

}  // namespace sprat::onnx
