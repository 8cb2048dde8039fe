// Handles for the values that a run gives.
#include <mutex>

#include "capi/boundary.h"
#include "core/mutex.h"

namespace sprat::capi {
namespace {

TensorView view_of(const Datum& value) {
  if (value.kind() == ValueKind::kTensor) {
    const Tensor& tensor = value.tensor();
    return {.dtype = tensor.dtype(),
            .shape = tensor.shape(),
            .data = tensor.data(),
            .is_writable = true};
  }
  const Datum whole = value.spelt_out();
  TensorView view{.kind = whole.kind()};
  for (const Datum& item : whole.items(whole.kind())) view.items.push_back(view_of(item));
  return view;
}

}  // namespace

sprat_value handle_of(const Datum& value) {
  return {value.holds_maps() ? TensorView{.kind = value.kind()} : view_of(value), value};
}

const TensorView& whole_view(const sprat_value& value) {
  if (!value.owned.holds_maps()) return value.view;
  static ForkSafeMutex& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (!value.spelt_out) value.spelt_out = std::make_shared<TensorView>(view_of(value.owned));
  return *value.spelt_out;
}

}  // namespace sprat::capi

sprat_status sprat_value_get_maps(const sprat_value* value, sprat_value** keys,
                                  sprat_value** values) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    const sprat::Datum& maps = capi::required(value, "value").owned;
    capi::required(keys, "keys");
    capi::required(values, "values");
    auto shared_keys = maps.holds_maps()
                           ? std::make_unique<sprat_value>(capi::handle_of(maps.map_keys()))
                           : nullptr;
    *values = maps.holds_maps() ? new sprat_value(capi::handle_of(maps.map_values())) : nullptr;
    *keys = shared_keys.release();
  });
}
