#include "arrays.h"

#include <nanobind/ndarray.h>

#include <cstring>
#include <map>
#include <vector>

#include "dlpack.h"
#include "values.h"

// NumPy's own interface reads and makes an array without calling into Python.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace sprat::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>, "shapes and strides are shared with NumPy");

constexpr std::string_view kUnknown = "unknown";

// Names are slow to get, so the answers are kept. The global lock guards both caches.
sprat_dtype from_numpy(PyArray_Descr* descriptor, std::string_view input) {
  static auto& known = *new std::map<PyTypeObject*, sprat_dtype>;
  if (const auto found = known.find(descriptor->typeobj); found != known.end()) {
    return found->second;
  }
  const nb::str name(nb::handle(reinterpret_cast<PyObject*>(descriptor)).attr("name"));
  const sprat_dtype dtype = dtype_named(name.c_str(), input);
  return known[descriptor->typeobj] = dtype;
}

PyArray_Descr* new_descriptor(sprat_dtype dtype) {
  static auto& known = *new std::map<sprat_dtype, nb::handle>;
  nb::handle& descriptor = known[dtype];
  if (!descriptor) descriptor = numpy_dtype(sprat_dtype_name(dtype)).release();
  return reinterpret_cast<PyArray_Descr*>(descriptor.inc_ref().ptr());
}

std::string name_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const int bits = dtype.bits;
  if (dtype.lanes != 1) return "vector";
  switch (static_cast<Code>(dtype.code)) {
    case Code::Bool: return "bool";
    case Code::Int: return fmt::format("int{}", bits);
    case Code::UInt: return fmt::format("uint{}", bits);
    case Code::Float: return fmt::format("float{}", bits);
    case Code::Bfloat: return fmt::format("bfloat{}", bits);
    case Code::Complex: return fmt::format("complex{}", bits);
    default: return fmt::format("DLPack code {}", int{dtype.code});
  }
}

// NumPy's own import of DLPack would refuse bfloat16.
View view_dlpack(nb::ndarray<nb::ro> tensor, std::string_view input) {
  const bool is_on_cuda = tensor.device_type() == nb::device::cuda::value;
  if (!is_on_cuda && tensor.device_type() != nb::device::cpu::value &&
      tensor.device_type() != nb::device::cuda_host::value) {
    fail(SPRAT_INPUT_ERROR, R"(input "{}" is not in the CPU's memory or a CUDA device's)", input);
  }
  std::vector<int64_t> strides(tensor.ndim());
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = tensor.stride(axis) * static_cast<int64_t>(tensor.itemsize());
  }
  const sprat_dtype dtype = dtype_named(name_of(tensor.dtype()), input);
  const std::span shape(tensor.shape_ptr(), tensor.ndim());
  Value value = is_on_cuda ? Value::on_device(fmt::format("cuda:{}", tensor.device_id()).c_str(),
                                              dtype, shape, tensor.data(), strides.data())
                           : Value(dtype, shape, tensor.data(), strides.data());
  using Held = nb::ndarray<nb::ro>;
  return {std::move(value),
          nb::capsule(new Held(std::move(tensor)),
                      [](void* held) noexcept { delete static_cast<Held*>(held); }),
          is_on_cuda};
}

nb::dlpack::dtype dlpack_dtype(sprat_dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto bits = static_cast<uint8_t>(8 * sprat_dtype_size(dtype));
  for (const Code code :
       {Code::Float, Code::Int, Code::UInt, Code::Bool, Code::Bfloat, Code::Complex}) {
    const nb::dlpack::dtype candidate{static_cast<uint8_t>(code), bits, 1};
    if (name_of(candidate) == sprat_dtype_name(dtype)) return candidate;
  }
  fail(SPRAT_USAGE_ERROR, "a result of type {} cannot stay on a device; give inputs on the host",
       sprat_dtype_name(dtype));
}

nb::capsule owner_of(Value& result) {
  return {result.release(),
          [](void* value) noexcept { sprat_value_free(static_cast<sprat_value*>(value)); }};
}

View view_ndarray(nb::object owner, std::string_view input) {
  auto* array = reinterpret_cast<PyArrayObject*>(owner.ptr());
  const std::span shape(PyArray_SHAPE(array), static_cast<size_t>(PyArray_NDIM(array)));
  return {Value(from_numpy(PyArray_DESCR(array), input), shape, PyArray_DATA(array),
                PyArray_IS_C_CONTIGUOUS(array) ? nullptr : PyArray_STRIDES(array)),
          std::move(owner)};
}

// A null `descriptor` leaves the type to NumPy.
nb::object to_native_ndarray(nb::handle object, PyArray_Descr* descriptor, std::string_view input) {
  PyObject* array = PyArray_CheckFromAny(object.ptr(), descriptor, 0, 0,
                                         NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED, nullptr);
  if (array != nullptr) {
    nb::object owner = nb::steal(array);
    refuse_masked(object, input, PyArray_NDIM(reinterpret_cast<PyArrayObject*>(array)));
    return owner;
  }
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  const nb::python_error cause;
  fail(SPRAT_INPUT_ERROR, R"(input "{}" is not an array: {})", input,
       nb::str(cause.value()).c_str());
}

// As in Python's file names, bytes that are not UTF-8 survive the way there and back.
constexpr const char* kUndecodable = "surrogateescape";

nb::bytes encoded(nb::handle string, std::string_view input) {
  if (PyBytes_Check(string.ptr())) return nb::borrow<nb::bytes>(string);
  if (!PyUnicode_Check(string.ptr())) {
    fail(SPRAT_INPUT_ERROR, R"(input "{}" holds an item of type {}, but the model takes strings)",
         input, nb::inst_name(string).c_str());
  }
  PyObject* bytes = PyUnicode_AsEncodedString(string.ptr(), "utf-8", kUndecodable);
  if (bytes != nullptr) return nb::steal<nb::bytes>(bytes);
  const nb::python_error cause;
  fail(SPRAT_INPUT_ERROR, R"(input "{}" is not text: {})", input, nb::str(cause.value()).c_str());
}

nb::object to_string_array(const Value& result) {
  const std::span<const int64_t> shape = result.shape();
  nb::object array =
      nb::steal(PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), NPY_OBJECT));
  if (!array) throw nb::python_error();
  auto** next =
      static_cast<PyObject**>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  for (const sprat_string& text : result.elements<sprat_string>()) {
    *next = PyUnicode_DecodeUTF8(text.data, static_cast<Py_ssize_t>(text.size), kUndecodable);
    if (*next++ == nullptr) throw nb::python_error();
  }
  return array;
}

}  // namespace

sprat_dtype dtype_named(std::string_view name, std::string_view input) {
  for (sprat_dtype dtype = 1; sprat_dtype_name(dtype) != kUnknown; ++dtype) {
    if (sprat_dtype_name(dtype) == name) return dtype;
  }
  fail(SPRAT_INPUT_ERROR, R"(input "{}" has elements of type {}, which Sprat cannot read)", input,
       name);
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

void refuse_masked(nb::handle object, std::string_view input, int depth) {
  // The usual items of a list are told by their type alone.
  if (PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr())) return;
  if (is_list(object)) {
    if (depth == 0) return;
    for (const nb::handle item : object) refuse_masked(item, input, depth - 1);
  } else if (!PyArray_CheckExact(object.ptr()) && is_ndarray(object) &&
             !PyDataType_HASFIELDS(PyArray_DESCR(reinterpret_cast<PyArrayObject*>(object.ptr())))) {
    static constinit Imported is_masked("numpy.ma", "is_masked");
    if (!nb::cast<bool>(is_masked.get()(object))) return;
    fail(SPRAT_INPUT_ERROR,
         R"(input "{}" has masked elements; fill them first, as with array.filled(numpy.nan))",
         input);
  }
}

View view(nb::handle object, std::string_view input) {
  if (is_ndarray(object)) {
    if (PyArray_ISBEHAVED_RO(reinterpret_cast<PyArrayObject*>(object.ptr()))) {
      if (!PyArray_CheckExact(object.ptr())) refuse_masked(object, input);
      return view_ndarray(nb::borrow(object), input);
    }
  } else if (nb::ndarray<nb::ro> tensor;
             nb::hasattr(object, "__dlpack__") &&
             nb::try_cast(dlpack_source(object, input), tensor, false)) {
    return view_dlpack(std::move(tensor), input);
  }
  return view_ndarray(to_native_ndarray(object, nullptr, input), input);
}

View view_buffer(nb::handle object, std::string_view output) {
  nb::object owner = nb::borrow(object);
  if (!is_ndarray(object)) {
    try {
      owner = nb::module_::import_("numpy").attr("from_dlpack")(object);
    } catch (const nb::python_error& cause) {
      if (!cause.matches(PyExc_Exception)) throw;
      fail(SPRAT_INPUT_ERROR, R"(the buffer for output "{}" is a {}, not an array on the CPU)",
           output, nb::inst_name(object).c_str());
    }
  }
  auto* array = reinterpret_cast<PyArrayObject*>(owner.ptr());
  if (!PyArray_ISNOTSWAPPED(array) || PyArray_ISFLEXIBLE(array) || PyArray_ISOBJECT(array)) {
    fail(SPRAT_INPUT_ERROR, R"(the buffer for output "{}" is of type {}, which a run cannot write)",
         output, nb::str(nb::object(owner.attr("dtype"))).c_str());
  }
  if (!PyArray_ISWRITEABLE(array)) return view_ndarray(std::move(owner), output);
  const std::span shape(PyArray_SHAPE(array), static_cast<size_t>(PyArray_NDIM(array)));
  return {Value::writable(from_numpy(PyArray_DESCR(array), output), shape, PyArray_DATA(array),
                          PyArray_STRIDES(array)),
          std::move(owner)};
}

View view_strings(nb::handle object, std::string_view input) {
  const nb::object objects = to_native_ndarray(object, PyArray_DescrFromType(NPY_OBJECT), input);
  // A copy holds the strings, even if another thread changes the caller's array during the run.
  const nb::object held =
      nb::steal(PyArray_NewCopy(reinterpret_cast<PyArrayObject*>(objects.ptr()), NPY_CORDER));
  if (!held) throw nb::python_error();
  auto* array = reinterpret_cast<PyArrayObject*>(held.ptr());
  nb::list owners;
  owners.append(held);
  std::vector<sprat_string> texts;
  texts.reserve(PyArray_SIZE(array));
  for (PyObject* item :
       std::span(static_cast<PyObject**>(PyArray_DATA(array)), PyArray_SIZE(array))) {
    if (item != nullptr && PyUnicode_Check(item)) {
      Py_ssize_t size = 0;
      if (const char* text = PyUnicode_AsUTF8AndSize(item, &size)) {
        texts.push_back({text, static_cast<size_t>(size)});
        continue;
      }
      PyErr_Clear();  // It has lone surrogates, which encoded() deals with.
    }
    const nb::bytes bytes = encoded(item != nullptr ? item : Py_None, input);
    owners.append(bytes);
    texts.push_back({bytes.c_str(), bytes.size()});
  }
  const nb::bytes elements(texts.data(), std::span(texts).size_bytes());
  owners.append(elements);
  const std::span shape(PyArray_SHAPE(array), static_cast<size_t>(PyArray_NDIM(array)));
  return {Value(SPRAT_STRING, shape, elements.data()), std::move(owners)};
}

nb::object to_array(Value result) {
  if (result.dtype() == SPRAT_STRING) return to_string_array(result);
  const std::span<const int64_t> shape = result.shape();
  nb::object array = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(result.dtype()), static_cast<int>(shape.size()), shape.data(),
      nullptr, result.data(), NPY_ARRAY_CARRAY, nullptr));
  if (!array) throw nb::python_error();
  nb::capsule owner = owner_of(result);
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), owner.release().ptr())) {
    throw nb::python_error();
  }
  return array;
}

nb::object to_read_only_array(const sprat_operand& operand, std::optional<Value> owner) {
  const bool is_text = operand.dtype == SPRAT_STRING;
  nb::object result =
      is_text ? to_string_array(Value(SPRAT_STRING, {operand.shape, operand.rank}, operand.data))
              : nb::steal(PyArray_NewFromDescr(&PyArray_Type, new_descriptor(operand.dtype),
                                               static_cast<int>(operand.rank), operand.shape,
                                               nullptr, const_cast<void*>(operand.data),
                                               NPY_ARRAY_CARRAY_RO, nullptr));
  auto* array = reinterpret_cast<PyArrayObject*>(result.ptr());
  if (!result || (owner && PyArray_SetBaseObject(array, owner_of(*owner).release().ptr()) != 0)) {
    throw nb::python_error();
  }
  PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
  return result;
}

nb::object to_device_array(Value result) {
  const std::span<const int64_t> sizes = result.shape();
  const std::vector<size_t> shape(sizes.begin(), sizes.end());
  const int index = std::stoi(std::string(result.device()).substr(std::strlen("cuda:")));
  const nb::dlpack::dtype dtype = dlpack_dtype(result.dtype());
  void* data = result.data();
  return nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner_of(result), nullptr,
                                    dtype, nb::device::cuda::value, index)
      .cast(nb::rv_policy::reference);
}

bool is_ndarray(nb::handle object) { return PyArray_Check(object.ptr()); }

bool is_array_of_numbers(nb::handle object) {
  if (!is_ndarray(object)) return false;
  const int type = PyArray_TYPE(reinterpret_cast<PyArrayObject*>(object.ptr()));
  return PyTypeNum_ISNUMBER(type) || PyTypeNum_ISUSERDEF(type);
}

bool is_scalar(nb::handle object) { return PyArray_IsAnyScalar(object.ptr()); }

nb::object numpy_dtype(std::string_view name) {
  if (name == kUnknown) return nb::none();
  const nb::str python_name = to_python(name == "string" ? "object" : name);
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (!nb::borrow<nb::dict>(numpy.attr("sctypeDict")).contains(python_name)) {
    nb::module_::import_("ml_dtypes");  // Registers bfloat16 and the narrower types.
  }
  return numpy.attr("dtype")(python_name);
}

}  // namespace sprat::python
