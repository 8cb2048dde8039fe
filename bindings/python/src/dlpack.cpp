#include "dlpack.h"

#include <nanobind/ndarray.h>

namespace sprat::python {
namespace {

// The start of DLPack 1's DLManagedTensorVersioned, and its DLPackExchangeAPI.
struct ManagedTensor {
  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(ManagedTensor*);
};

struct ExchangeApi {
  uint32_t major;
  uint32_t minor;
  const void* older;
  const void* allocate;
  int (*from_object)(void* object, ManagedTensor** tensor);
  const void* to_object;
  const void* view_object;
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

constexpr const char* kUnusedTensor = "dltensor_versioned";

// A consumer renames the capsule when it takes the tensor over.
void free_unless_taken(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnusedTensor) == 0) return;
  auto* tensor = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, kUnusedTensor));
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

// PyTorch's __dlpack__ takes 15 microseconds to find that it has nothing to wait for, and its
// functions in C take one. Null if the producer has none, or works on another stream.
nb::object export_from_default_stream(nb::handle object, int device) {
  const nb::object table = nb::getattr(object.type(), "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(table.ptr(), kName) == 0) return {};
  const auto& api = *static_cast<const ExchangeApi*>(PyCapsule_GetPointer(table.ptr(), kName));
  if (api.major != 1) return {};
  void* stream = nullptr;
  if (api.current_stream(nb::device::cuda::value, device, &stream) != 0) throw nb::python_error();
  if (stream != nullptr) return {};
  ManagedTensor* tensor = nullptr;
  if (api.from_object(object.ptr(), &tensor) != 0) throw nb::python_error();
  return nb::steal(PyCapsule_New(tensor, kUnusedTensor, free_unless_taken));
}

}  // namespace

nb::object dlpack_source(nb::handle object, std::string_view input) {
  constexpr int kLegacyDefaultStream = 1;
  if (!nb::hasattr(object, "__dlpack_device__")) return nb::borrow(object);
  try {
    const nb::object place = object.attr("__dlpack_device__")();
    if (nb::cast<int>(place[0]) != nb::device::cuda::value) return nb::borrow(object);
    if (nb::object capsule = export_from_default_stream(object, nb::cast<int>(place[1]))) {
      return capsule;
    }
    return object.attr("__dlpack__")(nb::arg("stream") = kLegacyDefaultStream);
  } catch (const nb::python_error& cause) {
    if (!cause.matches(PyExc_Exception)) throw;
    fail(SPRAT_INPUT_ERROR, R"(input "{}" cannot be read through DLPack: {})", input,
         nb::str(cause.value()).c_str());
  }
}

}  // namespace sprat::python
