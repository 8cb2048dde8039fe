#include "capi/boundary.h"
#include "runtime/targets.h"

namespace sprat::capi {

std::vector<Input> read_inputs(const sprat_input* inputs, size_t count) {
  std::vector<Input> result;
  result.reserve(count);
  for (const sprat_input& input : required(inputs, count, "inputs")) {
    result.push_back({input.name, &whole_view(required(input.value, "inputs[].value"))});
  }
  return result;
}

StopCheck read_stop(const sprat_run_options& options) {
  if (options.timeout == 0 && options.interrupt == nullptr) return {};
  return {options.timeout, options.interrupt, options.interrupt_context};
}

namespace {

// Which of the model's outputs each result is.
std::vector<size_t> chosen_outputs(const Model& model, const char* const* names, size_t count) {
  if (names == nullptr && count != model.outputs().size()) {
    fail(Fault::kUsage, "result_count is {}, but the model has {} outputs", count,
         model.outputs().size());
  }
  std::vector<size_t> chosen(count);
  for (size_t i = 0; i < count; ++i) {
    chosen[i] =
        names != nullptr ? output_index(model.outputs(), &required(names[i], "outputs[]")) : i;
  }
  return chosen;
}

// A copy of the handle whose view this is, which shares what that one owns.
sprat_value buffer_at(const TensorView* view, const sprat_run_options& options) {
  const auto has_view = [&](const sprat_buffer& buffer) { return &buffer.value->view == view; };
  return *std::find_if(options.buffers, options.buffers + options.buffer_count, has_view)->value;
}

void report_times(const RunTimes& times, const sprat_run_options& options) {
  if (options.times != nullptr) *options.times = {times.input, times.run, times.output};
}

}  // namespace

}  // namespace sprat::capi

// NOLINTNEXTLINE(readability-identifier-naming): sprat.h names it.
struct sprat_binding {
  // Copies the entries, and all that they point to but the elements.
  std::vector<sprat::Input> keep(const sprat_input* entries, size_t count) {
    std::vector<sprat::Input> kept = sprat::capi::read_inputs(entries, count);
    for (size_t i = 0; i < count; ++i) {
      if (kept[i].name != nullptr) kept[i].name = names.emplace_back(kept[i].name).c_str();
      kept[i].tensor = &sprat::capi::whole_view(values.emplace_back(*entries[i].value));
    }
    return kept;
  }

  std::unique_ptr<sprat_model, decltype(&sprat_model_free)> model{nullptr, sprat_model_free};
  std::list<std::string> names;
  std::list<sprat_value> values;
  std::vector<sprat::Input> inputs;
  std::vector<sprat::Input> buffers;
  sprat::Job job;
};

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
    if (stays && settings.buffer_count > 0) {
      sprat::fail(sprat::Fault::kUsage, "results that stay on {} cannot go to buffers", device);
    }
    const std::vector<sprat::Input> given = capi::read_inputs(inputs, input_count);
    const std::vector<sprat::Input> buffers =
        capi::read_inputs(settings.buffers, settings.buffer_count);
    std::vector<sprat::gpu::Memory> on_device;
    sprat::RunTimes times;
    sprat::Job job{.inputs = given,
                   .buffers = buffers,
                   .stop = capi::read_stop(settings),
                   .times = settings.times != nullptr ? &times : nullptr,
                   .threads = settings.threads,
                   .on_device = stays ? &on_device : nullptr};
    const std::vector<sprat::Datum> outputs = engine.run(job);

    std::vector<std::unique_ptr<sprat_value>> values(result_count);
    for (size_t i = 0; i < result_count; ++i) {
      const sprat::TensorView* target = buffers.empty() ? nullptr : job.targets[chosen[i]];
      values[i] =
          std::make_unique<sprat_value>(target != nullptr ? capi::buffer_at(target, settings)
                                                          : capi::handle_of(outputs[chosen[i]]));
      if (!stays) continue;
      if (values[i]->view.dtype == sprat::DType::kString) {
        sprat::fail(sprat::Fault::kUsage, "results that are strings cannot stay on {}", device);
      }
      values[i]->owned = {};
      values[i]->owned_on_device = on_device[chosen[i]];
      values[i]->view.data = on_device[chosen[i]].get();
      values[i]->view.device = device;
    }
    for (size_t i = 0; i < result_count; ++i) results[i] = values[i].release();
    capi::report_times(times, settings);
  });
}

sprat_status sprat_binding_create(const sprat_model* model, const sprat_input* inputs,
                                  size_t input_count, const sprat_buffer* buffers,
                                  size_t buffer_count, sprat_binding** binding) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    const sprat::Model& engine = capi::required(model, "model").model;
    capi::required(binding, "binding");
    if (buffer_count == 0) {
      sprat::fail(sprat::Fault::kUsage, "a binding needs a buffer for at least one output");
    }
    auto made = std::make_unique<sprat_binding>();
    ++model->owners;
    made->model.reset(const_cast<sprat_model*>(model));
    made->job.inputs = made->inputs = made->keep(inputs, input_count);
    made->job.buffers = made->buffers = made->keep(buffers, buffer_count);
    engine.check_job(made->job);
    *binding = made.release();
  });
}

sprat_status sprat_binding_run(sprat_binding* binding, const sprat_run_options* options) {
  namespace capi = sprat::capi;
  return capi::guarded([&] {
    sprat::Job& job = capi::required(binding, "binding").job;
    const sprat_run_options settings = capi::read_options(options);
    if (settings.outputs != nullptr || settings.buffer_count > 0 ||
        settings.results_on_device != 0) {
      sprat::fail(sprat::Fault::kUsage, "a binding's results go to its own buffers");
    }
    sprat::RunTimes times;
    job.stop = capi::read_stop(settings);
    job.times = settings.times != nullptr ? &times : nullptr;
    job.threads = settings.threads;
    binding->model->model.fill_buffers(job);
    capi::report_times(times, settings);
  });
}

void sprat_binding_free(sprat_binding* binding) { delete binding; }
