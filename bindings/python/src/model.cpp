#include "model.h"

#include "inputs.h"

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

nb::tuple ranges_of(const sprat_spec& spec) {
  nb::list ranges;
  for (const sprat_range& range : std::span(spec.ranges, std::max<int64_t>(spec.rank, 0))) {
    ranges.append(range.min < 0 ? nb::object(nb::none())
                                : nb::make_tuple(range.min, range.opt, range.max));
  }
  return nb::tuple(ranges);
}

nb::dict to_dict(const char* const* keys, const char* const* values, size_t count) {
  nb::dict entries;
  for (size_t i = 0; i < count; ++i) entries[to_python(keys[i])] = to_python(values[i]);
  return entries;
}

nb::dict describe(const sprat_spec& spec) {
  constexpr std::array kKinds{"tensor", "sequence", "map", "optional"};
  nb::dict entry;
  entry["name"] = to_python(spec.name);
  entry["kind"] = kKinds.at(spec.kind);
  entry["dtype"] = sprat_dtype_name(spec.dtype);
  entry["shape"] = shape_of(spec);
  entry["ranges"] = ranges_of(spec);
  entry["unused"] = spec.unused != 0;
  entry["takes_tables"] = spec.takes_tables != 0;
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

// A dict of its own, since another thread may change the caller's during the run.
nb::object copy_of_out(nb::handle out) {
  if (!is_mapping(out)) {
    fail(SPRAT_INPUT_ERROR, "out is a {}, but must map outputs' names to arrays",
         nb::inst_name(out).c_str());
  }
  nb::dict copy;
  copy.update(out);
  return copy;
}

}  // namespace

NativeModel::NativeModel(const Source& source, ModelOptions options) {
  {
    Unlocked unlocked;
    unlocked.listen(options);
    model_ = std::make_shared<const Model>(source, options);
  }
  nb::list names;
  for (const sprat_spec* output : model_->outputs()) names.append(to_python(output->name));
  output_names_ = nb::tuple(names);
}

nb::dict NativeModel::run(nb::handle inputs, nb::handle outputs, nb::handle out,
                          std::optional<double> timeout, const StopFlag* stop) const {
  const std::shared_ptr<const Model> model = open();
  if (stop != nullptr && stop->is_set) fail(SPRAT_CANCELLED, "the run was interrupted");
  const Inputs given(*model, inputs);
  const nb::tuple names = outputs.is_none() ? output_names_ : chosen_names(outputs);

  RunOptions options;
  const nb::object arrays = out.is_none() ? nb::object() : copy_of_out(out);
  std::vector<View> buffers;
  if (arrays) {
    for (const auto [key, array] : nb::borrow<nb::dict>(arrays)) {
      const char* name = name_to_c(key);
      options.buffers.push_back({name, buffers.emplace_back(view_buffer(array, name)).value});
    }
  }
  // On any other device, the run itself says what is wrong with such an input.
  options.results_on_device = given.any_on_device() && buffers.empty() &&
                              std::string_view(model->info().device).starts_with("cuda");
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
    unlocked.listen(options, stop);
    values = model->run(given.entries(), options);
  }

  nb::dict results;
  const auto wrap = options.results_on_device ? to_device_array : to_object;
  for (size_t i = 0; i < values.size(); ++i) {
    const nb::object name = names[i];
    const bool has_buffer = arrays && nb::borrow<nb::dict>(arrays).contains(name);
    results[name] = has_buffer ? nb::object(arrays[name]) : wrap(std::move(values[i]));
  }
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
  nb::dict result;
  result["format"] = facts.format;
  result["device"] = facts.device;
  result["threads"] = facts.threads;
  result["memory_limit"] = facts.memory_limit;
  result["inputs"] = describe(model->inputs());
  result["outputs"] = describe(model->outputs());
  result["metadata"] = to_dict(facts.metadata_keys, facts.metadata_values, facts.metadata_count);
  result["header"] = to_dict(facts.header_keys, facts.header_values, facts.header_count);
  return result;
}

std::shared_ptr<const Model> NativeModel::open() const {
  if (!model_) fail(SPRAT_USAGE_ERROR, "the model is closed");
  return model_;
}

}  // namespace sprat::python
