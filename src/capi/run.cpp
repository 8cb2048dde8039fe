#include "capi/boundary.h"

namespace sprat::capi {

std::vector<Input> read_inputs(const sprat_input* inputs, size_t count) {
  if (count > 0) required(inputs, "inputs");
  std::vector<Input> result;
  result.reserve(count);
  for (const sprat_input& input : std::span(inputs, count)) {
    result.push_back({input.name, &required(input.value, "inputs[].value").view});
  }
  return result;
}

StopCheck read_stop(const sprat_run_options& options) {
  if (!(options.timeout >= 0)) {
    fail(Fault::kUsage, "timeout is {}, but must be a positive number of seconds", options.timeout);
  }
  if (options.timeout == 0 && options.interrupt == nullptr) return {};
  return {options.timeout, options.interrupt, options.interrupt_context};
}

namespace {

TensorView view_of(const Datum& value) {
  if (value.kind() == ValueKind::kTensor) {
    const Tensor& tensor = value.tensor();
    return {tensor.dtype(), tensor.shape(), {}, tensor.data()};
  }
  TensorView view{.kind = value.kind()};
  for (const Datum& item : value.items(value.kind())) view.items.push_back(view_of(item));
  return view;
}

// Which of the model's outputs each result is.
std::vector<size_t> chosen_outputs(const Model& model, const char* const* names, size_t count) {
  if (names == nullptr && count != model.outputs().size()) {
    fail(Fault::kUsage, "result_count is {}, but the model has {} outputs", count,
         model.outputs().size());
  }
  std::vector<size_t> chosen(count);
  for (size_t i = 0; i < count; ++i) {
    chosen[i] = names != nullptr ? model.output_index(&required(names[i], "outputs[]")) : i;
  }
  return chosen;
}

}  // namespace
}  // namespace sprat::capi

sprat_status sprat_model_run(const sprat_model* model, const sprat_run_options* options,
                             const sprat_input* inputs, size_t input_count, sprat_value** results,
                             size_t result_count) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    const sprat::Model& engine = capi::required(model, "model").model;
    if (result_count > 0) capi::required(results, "results");
    const sprat_run_options settings = capi::read_options(options);
    const std::vector<size_t> chosen = capi::chosen_outputs(engine, settings.outputs, result_count);
    const std::string_view device = engine.options().placement.device_name();
    const bool stays = settings.results_on_device != 0;
    if (stays && !device.starts_with("cuda")) {
      sprat::fail(sprat::Fault::kUsage, "results can stay only on cuda, not on {}", device);
    }
    std::vector<sprat::gpu::Memory> on_device;
    const std::vector<sprat::Datum> outputs =
        engine.run(capi::read_inputs(inputs, input_count), capi::read_stop(settings), nullptr,
                   stays ? &on_device : nullptr);

    std::vector<std::unique_ptr<sprat_value>> values(result_count);
    for (size_t i = 0; i < result_count; ++i) {
      const sprat::Datum& output = outputs[chosen[i]];
      values[i] = std::make_unique<sprat_value>(sprat_value{capi::view_of(output), output});
      if (!stays) continue;
      values[i]->owned = {};
      values[i]->owned_on_device = on_device[chosen[i]];
      values[i]->view.data = on_device[chosen[i]].get();
      values[i]->view.device = device;
    }
    for (size_t i = 0; i < result_count; ++i) results[i] = values[i].release();
  });
}
