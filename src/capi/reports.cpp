// The calls that answer in JSON, so that a report can grow without a change to the interface.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "capi/boundary.h"
#include "capi/operators/registry.h"
#include "cpu/cpu.h"
#include "formats/forest/summary.h"
#include "runtime/check.h"
#include "runtime/profile.h"

namespace sprat::capi {
namespace {

using Json = nlohmann::ordered_json;

template <class Make>
sprat_status report(char** json, const Make& make) {
  return guarded([&] {
    required(json, "json");
    // Names in a file can be any bytes.
    char* text = strdup(make().dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
    if (text == nullptr) throw std::bad_alloc();
    *json = text;
  });
}

Json describe(const std::vector<Spec>& specs) {
  Json list = Json::array();
  for (const Spec& spec : specs) {
    Json shape;
    if (spec.axes) {
      shape = Json::array();
      for (const AxisSpec& axis : *spec.axes) {
        shape.push_back(axis.size ? Json(*axis.size)
                                  : (axis.symbol.empty() ? Json() : Json(axis.symbol)));
      }
    }
    list.push_back({{"name", spec.name},
                    {"kind", name_of(spec.kind)},
                    {"dtype", name_of(spec.dtype)},
                    {"shape", shape}});
    if (spec.element) list.back()["element"] = describe(std::vector{*spec.element}).front();
  }
  return list;
}

Json describe(const ForestSummary& forest) {
  constexpr std::array kNamings{"none", "default", "given"};
  constexpr std::array kKinds{"number", "category", "category", "hashed"};
  Json features = Json::array();
  for (const forest::Feature& feature : forest.schema->features) {
    features.push_back(
        {{"name", feature.name}, {"kind", kKinds.at(static_cast<size_t>(feature.encoding))}});
    if (feature.categories) features.back()["categories"] = feature.categories->names();
  }
  return {{"objective", forest.objective},
          {"trees", forest.trees},
          {"leaves", forest.leaves},
          {"depth", forest.depth},
          {"names", kNamings.at(static_cast<size_t>(forest.schema->naming))},
          {"new_categories", forest.schema->refuses_new_categories ? "refused" : "taken"},
          {"features", std::move(features)}};
}

Json describe(const Description& file) {
  Json report{{"format", file.format},
              {"producer", file.producer},
              {"opsets", file.opsets},
              {"inputs", describe(file.inputs)},
              {"outputs", describe(file.outputs)},
              {"metadata", file.metadata},
              {"operators", file.operators},
              {"tensors", file.tensors},
              {"parameters", file.parameters},
              {"weight_bytes", file.weight_bytes},
              {"external_data", file.external_data},
              {"unsupported", file.unsupported},
              {"header", file.header}};
  if (file.forest) report["forest"] = describe(*file.forest);
  return report;
}

Json describe(const Profile& profile) {
  Json list = Json::array();
  for (const StepTime& step : profile.steps) {
    list.push_back({{"operator", step.op},
                    {"nodes", step.nodes},
                    {"shape", step.shape},
                    {"plain", step.is_plain},
                    {"seconds", step.seconds}});
  }
  return {{"input_seconds", profile.times.input},
          {"run_seconds", profile.times.run},
          {"output_seconds", profile.times.output},
          {"steps", list}};
}

Json describe(const std::vector<DeviceFacts>& devices) {
  Json list = Json::array();
  for (const DeviceFacts& device : devices) {
    list.push_back({{"name", device.name},
                    {"available", device.why_not.empty()},
                    {"description", device.description},
                    {"memory_bytes", device.memory_bytes},
                    {"reason", device.why_not}});
  }
  return {{"devices", list}};
}

Json describe(const std::vector<gpu::Fallback>& fallbacks) {
  Json list = Json::array();
  for (const gpu::Fallback& fallback : fallbacks) {
    list.push_back({{"kind", fallback.kind}, {"name", fallback.name}, {"reason", fallback.reason}});
  }
  return {{"fallbacks", list}};
}

// An infinite error is written as null.
Json describe(const CheckReport& check) {
  Json outputs = Json::array();
  for (const Comparison& output : check.outputs) {
    outputs.push_back(
        {{"name", output.tensor}, {"error", output.error}, {"agrees", check.agrees(output)}});
  }
  Json first;
  if (const std::optional<Comparison>& step = check.first_difference) {
    first = {{"operator", step->op},
             {"nodes", step->nodes},
             {"tensor", step->tensor},
             {"error", step->error}};
  }
  return {{"agrees", !check.first_difference},
          {"tolerance", check.tolerance},
          {"tensors_compared", check.tensors_compared},
          {"outputs", outputs},
          {"first_difference", first}};
}

}  // namespace
}  // namespace sprat::capi

namespace capi = sprat::capi;

void sprat_text_free(char* text) { std::free(text); }

sprat_status sprat_source_inspect(const sprat_source* source, char** json) {
  return capi::report(json, [&] {
    return capi::describe(
        capi::required(source, "source").source->describe(*capi::current_operators()));
  });
}

sprat_status sprat_source_external_data(const sprat_source* source, char** json) {
  return capi::report(json, [&] {
    const sprat::Source& file = *capi::required(source, "source").source;
    return capi::Json(file.describe(*capi::current_operators()).external_data);
  });
}

sprat_status sprat_model_statistics(const sprat_model* model, char** json) {
  return capi::report(json, [&] {
    const sprat::Model& engine = capi::required(model, "model").model;
    const std::shared_ptr<sprat::gpu::Device>& device = engine.options().placement.device;
    return capi::Json{{"programs_compiled", engine.compiler().programs_compiled.load()},
                      {"shapes_bound", engine.compiler().shapes_bound.load()},
                      {"kernels_compiled", device ? device->kernels_compiled() : 0},
                      {"memory_bytes", engine.allocator().used()},
                      {"peak_memory_bytes", engine.allocator().peak()},
                      {"instruction_set", sprat::cpu::instruction_set()}};
  });
}

sprat_status sprat_devices(char** json) {
  return capi::report(json, [] { return capi::describe(sprat::survey_devices()); });
}

sprat_status sprat_devices_of_kind(const char* kind, char** json) {
  return capi::report(
      json, [&] { return capi::describe(sprat::survey_devices(&capi::required(kind, "kind"))); });
}

sprat_status sprat_model_placement(const sprat_model* model, char** json) {
  return capi::report(json, [&] {
    return capi::describe(capi::required(model, "model").model.options().placement.fallbacks());
  });
}

sprat_status sprat_model_profile(const sprat_model* model, const sprat_run_options* options,
                                 const sprat_input* inputs, size_t input_count, char** json) {
  return capi::report(json, [&] {
    return capi::describe(sprat::profile(capi::required(model, "model").model,
                                         capi::read_inputs(inputs, input_count),
                                         capi::read_stop(capi::read_options(options))));
  });
}

sprat_status sprat_model_check(const sprat_model* model, const sprat_model* reference,
                               const sprat_run_options* options, const sprat_input* inputs,
                               size_t input_count, char** json) {
  return capi::report(json, [&] {
    return capi::describe(sprat::check(
        capi::required(model, "model").model, capi::required(reference, "reference").model,
        capi::read_inputs(inputs, input_count), capi::read_stop(capi::read_options(options))));
  });
}
