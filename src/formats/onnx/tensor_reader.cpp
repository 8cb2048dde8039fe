#include "formats/onnx/tensor_reader.h"

#include <bit>
#include <protozero/exception.hpp>

#include "formats/onnx/fields.h"

namespace sprat::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

constexpr std::string_view kPurpose = "the weights";

// The field of TensorProto that holds elements of a type.
constexpr uint32_t typed_field(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return 4;
    case DType::kInt64: return 7;
    case DType::kFloat64: return 10;
    case DType::kUint32:
    case DType::kUint64: return 11;
    default: return 5;
  }
}

template <class T, class Body>
void each_element(const TensorProto& proto, const Body& body) {
  using Stored = std::conditional_t<std::is_floating_point_v<T>, T, int64_t>;
  try {
    for (Fields field(proto.message); field.next();) {
      if (field.number() == typed_field(kDTypeOf<T>)) field.each<Stored>(body);
    }
  } catch (const protozero::exception&) {
    fail(Fault::kModel, "its data is damaged");
  }
}

template <class T>
Tensor read_typed(const TensorProto& proto, const Allocator& allocator) {
  int64_t count = 0;
  each_element<T>(proto, [&](auto /*element*/) { ++count; });
  if (count != element_count(proto.shape)) {
    fail(Fault::kModel, "its shape {} needs {} elements, but the file has {}",
         to_string(proto.shape), element_count(proto.shape), count);
  }
  Tensor tensor(proto.dtype, proto.shape, allocator, kPurpose);
  T* next = tensor.data<T>();
  each_element<T>(proto, [&](auto element) { *next++ = static_cast<T>(element); });
  return tensor;
}

}  // namespace

Tensor TensorReader::read_bytes(const TensorProto& proto) {
  const size_t size = byte_size(proto.dtype, proto.shape);
  if (proto.is_external) {
    const std::span<const std::byte> part = external_.find(proto.external_data, size);
    Tensor tensor(proto.dtype, proto.shape, allocator_, kPurpose);
    external_.file().read(part, tensor.data());
    return tensor;
  }
  if (proto.raw_data->size() != size) {
    fail(Fault::kModel, "its shape {} needs {} bytes, but the file has {}", to_string(proto.shape),
         size, proto.raw_data->size());
  }
  Tensor tensor(proto.dtype, proto.shape, allocator_, kPurpose);
  bytes_.read(*proto.raw_data, tensor.data());
  return tensor;
}

Tensor TensorReader::read(const TensorProto& proto) {
  if (!proto.is_external && !proto.raw_data) {
    return ComputeTypes::dispatch(proto.dtype,
                                  [&]<class T>(T) { return read_typed<T>(proto, allocator_); });
  }
  Tensor tensor = read_bytes(proto);
  if (proto.dtype == DType::kBool) {
    for (uint8_t& byte : tensor.elements<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

}  // namespace sprat::onnx
