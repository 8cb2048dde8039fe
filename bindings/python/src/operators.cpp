#include "operators.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "sprat/operators.hpp"
#include "unlocked.h"
#include "values.h"

namespace sprat::python {
namespace {

using namespace nb::literals;

// Copying more than this takes longer than handing the global lock to another thread.
constexpr size_t kLongCopyBytes = 1 << 18;

// A reference that any thread may drop.
std::shared_ptr<PyObject> share(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const Locked locked;
            Py_DECREF(held);
          }};
}

// Runs Python code for Sprat. An exception fails the load or the run; if Python started that, the
// exception itself then goes on to the caller.
template <class Body>
auto in_python(const OperatorNode& node, std::string_view name, const Body& body) {
  if (Py_IsInitialized() == 0) fail(SPRAT_CANCELLED, "Python is exiting");
  const Locked locked;
  try {
    return body();
  } catch (nb::python_error& error) {
    const std::string message = error.what();
    if (Unlocked::is_active()) {
      error.value().attr("add_note")(
          to_python(fmt::format(R"(in node "{}" ({}))", node.name(), name)));
      error.restore();
    }
    throw Error(SPRAT_MODEL_ERROR, message);
  }
}

nb::dict attributes_of(const OperatorNode& node) {
  nb::dict attributes;
  for (const sprat_attribute& attribute : node.attributes()) {
    const nb::object view = to_read_only_array(attribute.value);
    attributes[to_python(attribute.name)] =
        nb::make_tuple(view.attr("copy")(), attribute.is_tensor != 0);
  }
  return attributes;
}

// A node's function, with its attributes bound.
class Function {
 public:
  Function(nb::object function, std::string name, size_t inputs, std::vector<sprat_dtype> outputs)
      : function_(share(std::move(function))),
        name_(std::move(name)),
        input_count_(inputs),
        outputs_(std::move(outputs)) {}

  void operator()(const OperatorCall& call) const {
    // Nothing tells beforehand whether the function keeps an input or a view of one, so it gets
    // none that the run's caller could change. Any copy for that is made without the global lock.
    std::vector<Input> inputs(input_count_);
    for (size_t i = 0; i < input_count_; ++i) {
      auto& [operand, owner] = inputs[i];
      detail::check(sprat_call_get_input(call.get(), i, &operand));
      if (operand.dtype != SPRAT_STRING) operand.data = owner.emplace(call.keep_input(i)).data();
    }
    in_python(call.node(), name_, [&] { give_results(call, call_with(std::move(inputs))); });
  }

 private:
  struct Input {
    sprat_operand operand;
    std::optional<Value> owner;
  };

  nb::object call_with(std::vector<Input> inputs) const {
    std::vector<nb::object> arrays(inputs.size());
    std::vector<PyObject*> arguments(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      arrays[i] = to_read_only_array(inputs[i].operand, std::move(inputs[i].owner));
      arguments[i] = arrays[i].ptr();
    }
    PyObject* results = unless_exiting([&] {
      return PyObject_Vectorcall(function_.get(), arguments.data(), arguments.size(), nullptr);
    });
    if (results == nullptr) throw nb::python_error();
    return nb::steal(results);
  }

  void give_results(const OperatorCall& call, const nb::object& results) const {
    const bool is_several =
        PyTuple_Check(results.ptr()) || (outputs_.size() > 1 && is_list(results));
    const size_t count = is_several ? nb::len(results) : results.is_none() ? 0 : 1;
    if (count != outputs_.size()) {
      fail(SPRAT_MODEL_ERROR, "its function returned {} result{}, but the operator declares {}",
           count, count == 1 ? "" : "s", outputs_.size());
    }
    for (size_t i = 0; i < count; ++i) {
      const View result = view_result(is_several ? nb::object(results[i]) : results, i);
      std::optional<Unlocked> unlocked;
      if (result.value.size() * sprat_dtype_size(result.value.dtype()) > kLongCopyBytes) {
        unlocked.emplace();
      }
      call.copy_output(i, result.value);
    }
  }

  View view_result(nb::handle result, size_t index) const {
    try {
      return outputs_[index] == SPRAT_STRING ? view_strings(result, {}) : view(result, {});
    } catch (const Error&) {
      const nb::str given = is_ndarray(result)
                                ? nb::str("an array of {}").format(result.attr("dtype"))
                                : nb::inst_name(result);
      fail(SPRAT_MODEL_ERROR, "output {} is {}, but the operator declares {}", index, given.c_str(),
           sprat_dtype_name(outputs_[index]));
    }
  }

  std::shared_ptr<PyObject> function_;
  std::string name_;
  size_t input_count_;
  std::vector<sprat_dtype> outputs_;
};

// `bind` takes a node's attributes, and returns its function or else why they do not fit.
void register_function(const std::string& domain, const std::string& name,
                       const std::vector<sprat_dtype>& inputs,
                       const std::vector<sprat_dtype>& outputs, nb::callable bind) {
  const auto prepare = [=, input_count = inputs.size(),
                        binder = share(std::move(bind))](const OperatorNode& node) {
    return in_python(node, name, [&] {
      nb::object bound = nb::handle(binder.get())(attributes_of(node));
      if (nb::isinstance<nb::str>(bound)) throw Error(SPRAT_MODEL_ERROR, nb::str(bound).c_str());
      return Function(std::move(bound), name, input_count, outputs);
    });
  };
  register_operator(
      {.domain = domain, .name = name, .inputs = inputs, .outputs = outputs, .prepare = prepare});
}

}  // namespace

void define_operators(nb::module_& module) {
  module.def("register_operator", &register_function, "domain"_a, "name"_a, "inputs"_a, "outputs"_a,
             "bind"_a);
  module.def("unregister_operator", &unregister_operator, "domain"_a, "name"_a);
  module.def("load_operators", &load_operators, "path"_a,
             "Loads a plug-in library of operators for later models. That runs its code.");
  module.def(
      "string_hash",
      [](const nb::bytes& text, bool fast) {
        return sprat_string_hash({text.c_str(), text.size()}, fast ? 1 : 0);
      },
      "text"_a, "fast"_a);
}

}  // namespace sprat::python
