// sprat._native, whose types are in _native.pyi.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "checkpoint.h"
#include "model.h"
#include "operators.h"
#include "unlocked.h"

namespace sprat::python {
namespace {

using namespace nb::literals;

constexpr const char* kRunDoc = R"(Runs the model and returns its outputs by name.

`inputs` is a dict by name, a list by position or, for a model with one input, that input.
`outputs` picks some of the model's outputs. `out` maps outputs' names to arrays of their type and
shape, which are written in place. Past `timeout` seconds, or while the StopFlag `stop` is set,
the run raises Cancelled.
Any number of threads may run a model at once, and the results belong to the caller.
If an input is on the model's CUDA device the outputs stay there too, for `from_dlpack`.)";

void define_source(nb::module_& module) {
  nb::class_<SourceOptions>(module, "SourceOptions")
      .def(nb::init<>())
      .def_rw("external_data", &SourceOptions::external_data)
      .def_rw("allow_native_code", &SourceOptions::allow_native_code)
      .def_rw("hexagon_debug_level", &SourceOptions::hexagon_debug_level);

  nb::class_<Source>(module, "Source")
      .def_static(
          "from_path",
          [](const std::filesystem::path& path, const SourceOptions& options) {
            const Unlocked unlocked;
            return Source(path, options);
          },
          "path"_a, "options"_a)
      .def_static(
          "from_bytes",
          [](const nb::bytes& data, const SourceOptions& options) {
            const std::span bytes(static_cast<const std::byte*>(data.data()), data.size());
            const Unlocked unlocked;
            return Source(bytes, options);
          },
          "data"_a, "options"_a, nb::keep_alive<0, 1>())
      .def("inspect", &Source::inspect, nb::call_guard<Unlocked>())
      .def("external_data", &Source::external_data, nb::call_guard<Unlocked>());
}

void define_model(nb::module_& module) {
  nb::class_<ModelOptions>(module, "ModelOptions")
      .def(nb::init<>())
      .def_rw("threads", &ModelOptions::threads)
      .def_rw("optimize", &ModelOptions::optimize)
      .def_rw("memory_limit", &ModelOptions::memory_limit)
      .def_rw("device", &ModelOptions::device)
      .def_rw("precision", &ModelOptions::precision)
      .def_rw("outputs", &ModelOptions::outputs)
      .def_rw("calibration", &ModelOptions::calibration)
      .def_rw("warmup", &ModelOptions::warmup)
      .def(
          "set_shape",
          [](ModelOptions& options, const std::string& name,
             const std::vector<std::array<int64_t, 3>>& axes) {
            std::vector<Range>& ranges = options.shapes[name];
            for (const auto& [least, usual, most] : axes) ranges.emplace_back(least, usual, most);
          },
          "name"_a, "axes"_a)
      .def_rw("cache", &ModelOptions::cache);

  nb::class_<StopFlag>(module, "StopFlag", "While `is_set`, stops every run that is given it.")
      .def(nb::init<>())
      .def_prop_rw(
          "is_set", [](const StopFlag& flag) { return flag.is_set.load(); },
          [](StopFlag& flag, bool is_set) { flag.is_set = is_set; });

  nb::class_<NativeModel>(module, "Model")
      .def(nb::init<const Source&, const ModelOptions&>(), "source"_a, "options"_a)
      .def("run", &NativeModel::run, "inputs"_a, nb::kw_only(), "outputs"_a = nb::none(),
           "out"_a = nb::none(), "timeout"_a = nb::none(), "stop"_a = nb::none(), kRunDoc)
      .def("_profile", &NativeModel::profile, "inputs"_a)
      .def("_placement", &NativeModel::placement)
      .def("_statistics", &NativeModel::statistics)
      .def("_info", &NativeModel::info)
      .def("_close", &NativeModel::close);
}

}  // namespace
}  // namespace sprat::python

NB_MODULE(_native, module) {
  using namespace sprat::python;
  // A model that a daemon thread or a traceback still holds at exit is not worth a warning.
  nb::set_leak_warnings(false);
  import_numpy();
  translate_errors();
  define_source(module);
  define_model(module);
  define_operators(module);
  define_checkpoint(module);
  module.def("version", &sprat_version);
  module.def(
      "devices",
      [](const std::optional<std::string>& kind) {
        return kind ? sprat::devices(kind->c_str()) : sprat::devices();
      },
      "kind"_a.none(), nb::call_guard<Unlocked>());
  module.def(
      "add_package_folder",
      [](const std::filesystem::path& folder) {
        sprat::detail::check(sprat_add_package_folder(folder.c_str()));
      },
      "folder"_a);
  module.def("refuse_masked", &refuse_masked, "array"_a.none(), "input"_a, "depth"_a = 0);
  module.def("dtype_name", &sprat_dtype_name, "number"_a);
  module.def(
      "dtype_number", [](std::string_view name) { return dtype_named(name, "value"); }, "name"_a);
  module.def("numpy_dtype", &numpy_dtype, "name"_a);
}
