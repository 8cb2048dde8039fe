#include "capi/boundary.h"
#include "capi/operators/registry.h"
#include "core/packages.h"

using sprat::capi::guarded;
using sprat::capi::read_options;
using sprat::capi::required;

namespace {

sprat::SourceOptions source_options(const sprat_source_options* given) {
  const sprat_source_options options = read_options(given);
  if (options.hexagon_debug_level < 0) {
    sprat::fail(sprat::Fault::kUsage, "hexagon_debug_level is {}, but must not be negative",
                options.hexagon_debug_level);
  }
  sprat::SourceOptions result{.allow_native_code = options.allow_native_code != 0,
                              .hexagon_debug_level = options.hexagon_debug_level};
  if (options.external_data != nullptr) result.external_data = options.external_data;
  return result;
}

constexpr sprat_range kAnySize = SPRAT_ANY_SIZE;

sprat::InputShape input_shape(const sprat_shape& given) {
  sprat::InputShape shape{&required(given.name, "shapes[].name"), {}};
  for (const sprat_range& range : required(given.axes, given.rank, "shapes[].axes")) {
    shape.axes.emplace_back();
    if (range.min == kAnySize.min && range.opt == kAnySize.opt && range.max == kAnySize.max)
      continue;
    shape.axes.back() = {range.min, range.opt, range.max};
  }
  return shape;
}

sprat::ModelOptions model_options(const sprat_model_options* given) {
  const sprat_model_options options = read_options(given);
  sprat::ModelOptions result{.threads = options.threads,
                             .memory_limit = options.memory_limit,
                             .optimize = options.plain == 0,
                             .warm_up = {options.warmup, options.warmup_timeout, options.interrupt,
                                         options.interrupt_context}};
  for (const char* name : required(options.outputs, options.output_count, "outputs")) {
    result.outputs.emplace_back(&required(name, "outputs[]"));
  }
  for (const sprat_shape& shape : required(options.shapes, options.shape_count, "shapes")) {
    result.shapes.push_back(input_shape(shape));
  }
  return result;
}

sprat::DeviceWishes device_wishes(const sprat_model_options* given) {
  const sprat_model_options options = read_options(given);
  sprat::DeviceWishes wishes{.optimize = options.plain == 0};
  if (options.device != nullptr) wishes.devices = options.device;
  if (options.precision != nullptr) wishes.precision = options.precision;
  if (options.cache != nullptr) wishes.cache = options.cache;
  if (options.calibration != nullptr) wishes.calibration = options.calibration;
  return wishes;
}

sprat_range range_of(const sprat::AxisSpec& axis) {
  if (axis.size) return {*axis.size, *axis.size, *axis.size};
  if (axis.range) return {axis.range->least, axis.range->usual, axis.range->most};
  return kAnySize;
}

void list_entries(const std::map<std::string, std::string>& entries, std::vector<const char*>& keys,
                  std::vector<const char*>& values) {
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

void describe(const sprat::Spec& spec, sprat_model::SpecStorage& storage) {
  if (spec.axes) {
    for (const sprat::AxisSpec& axis : *spec.axes) {
      storage.shape.push_back(axis.size.value_or(-1));
      storage.symbols.push_back(axis.symbol.empty() ? nullptr : axis.symbol.c_str());
      storage.ranges.push_back(range_of(axis));
    }
  }
  if (spec.element) {
    storage.element = std::make_unique<sprat_model::SpecStorage>();
    describe(*spec.element, *storage.element);
  }
  storage.spec = {.name = spec.name.c_str(),
                  .kind = static_cast<sprat_kind>(spec.kind),
                  .dtype = static_cast<sprat_dtype>(spec.dtype),
                  .rank = spec.axes ? std::ssize(*spec.axes) : -1,
                  .shape = storage.shape.data(),
                  .symbols = storage.symbols.data(),
                  .element = spec.element ? &storage.element->spec : nullptr,
                  .ranges = storage.ranges.data()};
}

}  // namespace

sprat_model::sprat_model(const sprat::Source& source, const sprat::ModelOptions& options)
    : model(source, options), specs(model.inputs().size() + model.outputs().size()) {
  for (const auto* list : {&model.inputs(), &model.outputs()}) {
    for (const sprat::Spec& spec : *list) {
      SpecStorage& storage = specs[spec_list.size()];
      describe(spec, storage);
      spec_list.push_back(&storage.spec);
    }
  }
  for (size_t i = 0; i < model.inputs().size(); ++i) {
    specs[i].spec.unused = model.needs_input(i) ? 0 : 1;
    specs[i].spec.takes_tables = model.inputs()[i].schema ? 1 : 0;
  }
  list_entries(model.metadata(), metadata_keys, metadata_values);
  list_entries(model.header(), header_keys, header_values);
  for (const sprat::foreign::Weight& weight : model.weights()) {
    const sprat::Tensor& tensor = weight.tensor;
    weights.emplace_back(weight.name,
                         sprat_value{{tensor.dtype(), tensor.shape(), {}, tensor.data()}});
  }
  info = {.format = model.format().c_str(),
          .device = model.options().placement.device_name(),
          .threads = model.options().threads,
          .memory_limit = model.options().memory_limit,
          .input_count = model.inputs().size(),
          .inputs = spec_list.data(),
          .output_count = model.outputs().size(),
          .outputs = spec_list.data() + model.inputs().size(),
          .metadata_count = metadata_keys.size(),
          .metadata_keys = metadata_keys.data(),
          .metadata_values = metadata_values.data(),
          .header_count = header_keys.size(),
          .header_keys = header_keys.data(),
          .header_values = header_values.data(),
          .weight_count = weights.size()};
}

sprat_status sprat_source_open(const char* path, const sprat_source_options* options,
                               sprat_source** source) {
  return guarded([&] {
    required(path, "path");
    required(source, "source");
    *source = new sprat_source{sprat::open_source(path, source_options(options))};
  });
}

sprat_status sprat_source_open_bytes(const void* bytes, size_t size,
                                     const sprat_source_options* options, sprat_source** source) {
  return guarded([&] {
    const std::span content = required(static_cast<const std::byte*>(bytes), size, "bytes");
    required(source, "source");
    *source = new sprat_source{sprat::open_source(content, source_options(options))};
  });
}

sprat_status sprat_source_open_parts(const sprat_part* parts, size_t count,
                                     const sprat_source_options* options, sprat_source** source) {
  return guarded([&] {
    required(source, "source");
    std::vector<sprat::SourcePart> list;
    for (const sprat_part& part : required(parts, count, "parts")) {
      if (part.path != nullptr) {
        list.push_back({part.name != nullptr ? part.name : "", part.path});
      } else {
        const auto* bytes = &required(static_cast<const std::byte*>(part.bytes), "parts[].bytes");
        list.push_back({&required(part.name, "parts[].name"), {}, {bytes, part.size}});
      }
    }
    *source = new sprat_source{sprat::open_source(list, source_options(options))};
  });
}

void sprat_source_free(sprat_source* source) { delete source; }

sprat_status sprat_model_create(const sprat_source* source, const sprat_model_options* options,
                                sprat_model** model) {
  return guarded([&] {
    required(model, "model");
    const sprat::Source& opened = *required(source, "source").source;
    sprat::DeviceWishes wishes = device_wishes(options);
    wishes.is_compiled = opened.is_compiled();
    sprat::load_on_first_usable(wishes, [&](sprat::Placement placement) {
      sprat::ModelOptions placed = model_options(options);
      placed.operators = sprat::capi::current_operators();
      placed.placement = std::move(placement);
      *model = new sprat_model(opened, placed);
    });
  });
}

sprat_status sprat_model_load(const char* path, const sprat_model_options* options,
                              sprat_model** model) {
  sprat_source* source = nullptr;
  sprat_status status = sprat_source_open(path, nullptr, &source);
  if (status == SPRAT_OK) status = sprat_model_create(source, options, model);
  sprat_source_free(source);
  return status;
}

sprat_status sprat_add_package_folder(const char* folder) {
  return guarded([&] { sprat::add_package_folder(&required(folder, "folder")); });
}

void sprat_model_free(sprat_model* model) {
  if (model != nullptr && --model->owners == 0) delete model;
}

sprat_status sprat_model_get_info(const sprat_model* model, const sprat_model_info** info) {
  return guarded([&] { required(info, "info") = &required(model, "model").info; });
}

sprat_status sprat_model_get_weight(const sprat_model* model, size_t index, const char** name,
                                    const sprat_value** value) {
  return guarded([&] {
    const auto& weights = required(model, "model").weights;
    if (index >= weights.size()) {
      sprat::fail(sprat::Fault::kUsage, "there is no weight {}; the model lists {}", index,
                  weights.size());
    }
    required(name, "name");
    required(value, "value") = &weights[index].second;
    *name = weights[index].first.c_str();
  });
}

sprat_status sprat_set_allocator(void* (*acquire)(size_t alignment, size_t bytes),
                                 void (*release)(void* memory)) {
  return guarded([&] {
    if ((acquire == nullptr) != (release == nullptr)) {
      sprat::fail(sprat::Fault::kUsage, "an allocator needs both of its functions");
    }
    sprat::set_memory_functions({acquire, release});
  });
}
