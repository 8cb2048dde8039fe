#include "model.h"

#include "inputs.h"
#include "unlocked.h"

namespace sprat::python {
namespace {

nb::object shape_of(const sprat_spec& spec) {
  if (spec.rank < 0) return nb::none();
  nb::list shape;
  for (int64_t axis = 0; axis < spec.rank; ++axis) {
    if (spec.shape[axis] >= 0) {
      shape.append(spec.shape[axis]);
    } else if (spec.symbols[axis] != nullptr) {
      shape.append(to_python(spec.symbols[axis]));
    } else {
      shape.append(nb::none());
    }
  }
  return nb::tuple(shape);
}

nb::dict describe(const sprat_spec& spec) {
  constexpr std::array kKinds{"tensor", "sequence", "map", "optional"};
  nb::dict entry;
  entry["name"] = to_python(spec.name);
  entry["kind"] = kKinds.at(spec.kind);
  entry["dtype"] = sprat_dtype_name(spec.dtype);
  entry["shape"] = shape_of(spec);
  if (spec.element != nullptr) entry["element"] = describe(*spec.element);
  return entry;
}

nb::list describe(Model::Specs specs) {
  nb::list result;
  for (const sprat_spec* spec : specs) result.append(describe(*spec));
  return result;
}

nb::tuple chosen_names(nb::handle outputs) {
  nb::tuple names = nb::isinstance<nb::str>(outputs) ? nb::make_tuple(outputs) : nb::tuple(outputs);
  if (names.empty()) fail(SPRAT_USAGE_ERROR, "outputs is empty; None stands for all of them");
  return names;
}

}  // namespace

NativeModel::NativeModel(const Source& source, const ModelOptions& options) {
  {
    const Unlocked unlocked;
    model_ = std::make_shared<const Model>(source, options);
  }
  nb::list names;
  for (const sprat_spec* output : model_->outputs()) names.append(to_python(output->name));
  output_names_ = nb::tuple(names);
}

nb::dict NativeModel::run(nb::handle inputs, nb::handle outputs,
                          std::optional<double> timeout) const {
  const std::shared_ptr<const Model> model = open();
  const Inputs given(*model, inputs);
  const nb::tuple names = outputs.is_none() ? output_names_ : chosen_names(outputs);

  RunOptions options;
  // On any other device, the run itself says what is wrong with such an input.
  options.results_on_device =
      given.any_on_device() && std::string_view(model->info().device).starts_with("cuda");
  if (!outputs.is_none()) {
    for (const nb::handle name : names) options.outputs.push_back(name_to_c(name));
  }
  if (timeout) {
    if (!(*timeout > 0)) fail(SPRAT_USAGE_ERROR, "timeout must be positive, not {}", *timeout);
    options.timeout = *timeout;
  }

  std::vector<Value> values;
  {
    Unlocked unlocked;
    unlocked.listen(options);
    values = model->run(given.entries(), options);
  }

  nb::dict results;
  const auto wrap = options.results_on_device ? to_device_array : to_object;
  for (size_t i = 0; i < values.size(); ++i) results[names[i]] = wrap(std::move(values[i]));
  return results;
}

std::string NativeModel::profile(nb::handle inputs) const {
  const std::shared_ptr<const Model> model = open();
  const Inputs given(*model, inputs);
  RunOptions options;
  Unlocked unlocked;
  unlocked.listen(options);
  return model->profile(given.entries(), options);
}

nb::dict NativeModel::info() const {
  const std::shared_ptr<const Model> model = open();
  const sprat_model_info& facts = model->info();
  nb::dict metadata;
  for (size_t i = 0; i < facts.metadata_count; ++i) {
    metadata[to_python(facts.metadata_keys[i])] = to_python(facts.metadata_values[i]);
  }
  nb::dict result;
  result["format"] = facts.format;
  result["device"] = facts.device;
  result["threads"] = facts.threads;
  result["memory_limit"] = facts.memory_limit;
  result["inputs"] = describe(model->inputs());
  result["outputs"] = describe(model->outputs());
  result["metadata"] = metadata;
  return result;
}

std::shared_ptr<const Model> NativeModel::open() const {
  if (!model_) fail(SPRAT_USAGE_ERROR, "the model is closed");
  return model_;
}

}  // namespace sprat::python
