#include "errors.h"

#include <cstring>

namespace sprat::python {
namespace {

const char* class_name(sprat_status status) {
  switch (status) {
    case SPRAT_MODEL_ERROR: return "ModelError";
    case SPRAT_INPUT_ERROR: return "InputError";
    case SPRAT_DEVICE_ERROR: return "DeviceError";
    case SPRAT_LIMIT_ERROR: return "LimitError";
    case SPRAT_CANCELLED: return "Cancelled";
    case SPRAT_USAGE_ERROR: return "UsageError";
    default: return "Error";
  }
}

}  // namespace

nb::str to_python(std::string_view text) {
  PyObject* result = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (result == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(result);
}

const char* name_to_c(nb::handle name) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr || std::strlen(text) != static_cast<size_t>(size)) {
    PyErr_Clear();
    fail(SPRAT_INPUT_ERROR, "{} is not a name", nb::repr(name).c_str());
  }
  return text;
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      // A run that a signal stopped ends with its handler's exception, such as KeyboardInterrupt.
      if (PyErr_Occurred() != nullptr) return;
      const nb::object type =
          nb::module_::import_("sprat._errors").attr(class_name(error.status()));
      PyErr_SetObject(type.ptr(), to_python(error.what()).ptr());
    }
  });
}

}  // namespace sprat::python
