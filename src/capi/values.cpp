#include "capi/boundary.h"
#include "core/limits.h"
#include "core/os.h"
#include "ops/cast.h"
#include "runtime/convert.h"

using sprat::DType;
using sprat::fail;
using sprat::Fault;
using sprat::capi::guarded;
using sprat::capi::required;

static_assert(sizeof(sprat_string) == sizeof(sprat::Text) &&
              offsetof(sprat_string, size) == offsetof(sprat::Text, size));

namespace {

const sprat::TensorView& tensor_in(const sprat_value* value) {
  const sprat::TensorView& view = required(value, "value").view;
  if (view.kind != sprat::ValueKind::kTensor) {
    fail(Fault::kUsage, "the value is of kind {}, not a tensor", name_of(view.kind));
  }
  return view;
}

size_t item_count(const sprat_value& value) {
  return value.owned.holds_maps() ? value.owned.map_values().shape()[0] : value.view.items.size();
}

int depth_of(const sprat::TensorView& view) {
  int depth = 0;
  for (const sprat::TensorView& item : view.items) depth = std::max(depth, 1 + depth_of(item));
  return depth;
}

}  // namespace

sprat::Shape sprat::capi::read_shape(size_t rank, const int64_t* sizes) {
  limits::check_rank(rank);
  if (rank > 0) required(sizes, "shape");
  Shape shape(sizes, sizes + rank);
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) {
    fail(Fault::kInput, "a tensor cannot have shape {}", to_string(shape));
  }
  return shape;
}

const char* sprat_dtype_name(sprat_dtype dtype) { return name_of(static_cast<DType>(dtype)); }

size_t sprat_dtype_size(sprat_dtype dtype) { return size_of(static_cast<DType>(dtype)); }

sprat_status sprat_tensor_wrap(sprat_dtype dtype, size_t rank, const int64_t* shape,
                               const int64_t* byte_strides, const void* data, sprat_value** value) {
  return guarded([&] {
    required(value, "value");
    sprat::TensorView view{
        static_cast<DType>(dtype), sprat::capi::read_shape(rank, shape), {}, data};
    if (byte_strides != nullptr) view.byte_strides.assign(byte_strides, byte_strides + rank);
    if (byte_size(view.dtype, view.shape) > 0 && data == nullptr) {
      fail(Fault::kUsage, "argument \"data\" is null");
    }
    *value = new sprat_value{std::move(view)};
  });
}

sprat_status sprat_tensor_wrap_writable(sprat_dtype dtype, size_t rank, const int64_t* shape,
                                        const int64_t* byte_strides, void* data,
                                        sprat_value** value) {
  const sprat_status status = sprat_tensor_wrap(dtype, rank, shape, byte_strides, data, value);
  if (status == SPRAT_OK) (*value)->view.is_writable = true;
  return status;
}

sprat_status sprat_tensor_cast(const sprat_value* value, sprat_dtype dtype, sprat_value** copy) {
  return guarded([&] {
    const sprat::TensorView& view = tensor_in(value);
    const auto to = static_cast<DType>(dtype);
    required(copy, "copy");
    if (!view.device.empty()) fail(Fault::kUsage, "a tensor on {} cannot be cast", view.device);
    if (!sprat::ops::is_number(view.dtype) || !sprat::ops::is_number(to)) {
      fail(Fault::kUsage, "{} cannot be cast to {}", name_of(view.dtype), name_of(to));
    }
    const sprat::os::FloatMode mode(sprat::os::FloatMode::Denormals::kKeep);
    const sprat::Allocator unlimited(SIZE_MAX);
    const sprat::Tensor dense = is_usable_as(view, view.dtype)
                                    ? sprat::Tensor::borrow(view.dtype, view.shape, view.data)
                                    : convert(view, {.dtype = view.dtype}, unlimited);
    sprat::Tensor result = sprat::ops::cast_tensor(dense, to, unlimited);
    result.unshare(unlimited);
    result.hand_over();
    *copy = new sprat_value(sprat::capi::handle_of(result));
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
    const sprat::TensorView& view = tensor_in(value);
    if (dtype != nullptr) *dtype = static_cast<sprat_dtype>(view.dtype);
    if (rank != nullptr) *rank = view.shape.size();
    if (shape != nullptr) *shape = view.shape.data();
    if (data != nullptr) *data = const_cast<void*>(view.data);
  });
}

sprat_status sprat_value_compose(sprat_kind kind, const sprat_value* const* items, size_t count,
                                 sprat_value** value) {
  return guarded([&] {
    required(value, "value");
    sprat::TensorView view{.kind = static_cast<sprat::ValueKind>(kind)};
    if (kind != SPRAT_SEQUENCE && !(kind == SPRAT_MAP && count == 2) &&
        !(kind == SPRAT_OPTIONAL && count < 2)) {
      fail(Fault::kUsage, "a value of kind {} cannot have {} items", name_of(view.kind), count);
    }
    std::vector<sprat::Datum> owned;
    for (const sprat_value* item : required(items, count, "items")) {
      if (!required(item, "items[]").view.device.empty()) {
        fail(Fault::kInput, "a tensor on {} cannot be part of another value", item->view.device);
      }
      view.items.push_back(sprat::capi::whole_view(*item));
      owned.push_back(item->owned);
    }
    if (depth_of(view) > sprat::limits::kNesting) {
      fail(Fault::kLimit, "values are nested more than {} deep", sprat::limits::kNesting);
    }
    sprat::Datum whole(view.kind, std::move(owned));
    *value = new sprat_value{std::move(view), std::move(whole)};
  });
}

sprat_status sprat_value_get_kind(const sprat_value* value, sprat_kind* kind, size_t* count) {
  return guarded([&] {
    const sprat::TensorView& view = required(value, "value").view;
    if (kind != nullptr) *kind = static_cast<sprat_kind>(view.kind);
    if (count != nullptr) *count = item_count(*value);
  });
}

sprat_status sprat_value_get_item(const sprat_value* value, size_t index, sprat_value** item) {
  return guarded([&] {
    const sprat::TensorView& view = required(value, "value").view;
    required(item, "item");
    if (index >= item_count(*value)) {
      fail(Fault::kUsage, "there is no item {} in a value of {}", index, item_count(*value));
    }
    const sprat::Datum& owned = value->owned;
    *item = owned.holds_maps()
                ? new sprat_value(sprat::capi::handle_of(owned.map_at(static_cast<int64_t>(index))))
                : new sprat_value{view.items[index], owned.items(view.kind)[index]};
  });
}

void sprat_value_free(sprat_value* value) { delete value; }
