#include "capi/boundary.h"
#include "core/limits.h"

using sprat::DType;
using sprat::fail;
using sprat::Fault;
using sprat::capi::guarded;
using sprat::capi::required;

const char* sprat_dtype_name(sprat_dtype dtype) { return name_of(static_cast<DType>(dtype)); }

size_t sprat_dtype_size(sprat_dtype dtype) { return size_of(static_cast<DType>(dtype)); }

sprat_status sprat_tensor_wrap(sprat_dtype dtype, size_t rank, const int64_t* shape,
                               const int64_t* byte_strides, const void* data, sprat_value** value) {
  return guarded([&] {
    required(value, "value");
    if (rank > sprat::limits::kRank) {
      fail(Fault::kLimit, "a tensor has {} axes, but the limit is {}", rank, sprat::limits::kRank);
    }
    if (rank > 0) required(shape, "shape");
    sprat::TensorView view{static_cast<DType>(dtype), {shape, shape + rank}, {}, data};
    if (byte_strides != nullptr) view.byte_strides.assign(byte_strides, byte_strides + rank);
    if (std::any_of(shape, shape + rank, [](int64_t size) { return size < 0; })) {
      fail(Fault::kInput, "a tensor cannot have shape {}", sprat::to_string(view.shape));
    }
    if (byte_size(view.dtype, view.shape) > 0 && data == nullptr) {
      fail(Fault::kUsage, "argument \"data\" is null");
    }
    *value = new sprat_value{std::move(view)};
  });
}

sprat_status sprat_tensor_wrap_device(const char* device, sprat_dtype dtype, size_t rank,
                                      const int64_t* shape, const int64_t* byte_strides,
                                      const void* data, sprat_value** value) {
  std::string name;
  sprat_status status = guarded([&] {
    name = &required(device, "device");
    if (name == "cuda") name += ":0";
    if (!name.starts_with("cuda:")) {
      fail(Fault::kUsage, "a tensor can be wrapped only on cuda, not on \"{}\"", name);
    }
  });
  if (status == SPRAT_OK) status = sprat_tensor_wrap(dtype, rank, shape, byte_strides, data, value);
  if (status == SPRAT_OK) (*value)->view.device = std::move(name);
  return status;
}

sprat_status sprat_tensor_get_device(const sprat_value* value, const char** device) {
  return guarded([&] {
    const std::string& name = required(value, "value").view.device;
    required(device, "device") = name.empty() ? "cpu" : name.c_str();
  });
}

sprat_status sprat_tensor_get(const sprat_value* value, sprat_dtype* dtype, size_t* rank,
                              const int64_t** shape, void** data) {
  return guarded([&] {
    const sprat::TensorView& view = required(value, "value").view;
    if (dtype != nullptr) *dtype = static_cast<sprat_dtype>(view.dtype);
    if (rank != nullptr) *rank = view.shape.size();
    if (shape != nullptr) *shape = view.shape.data();
    if (data != nullptr) *data = const_cast<void*>(view.data);
  });
}

void sprat_value_free(sprat_value* value) { delete value; }
