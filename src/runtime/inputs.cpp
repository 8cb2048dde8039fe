#include "runtime/inputs.h"

#include <algorithm>

#include "forest/tables.h"
#include "runtime/convert.h"

namespace sprat {
namespace {

void check_shape(const Spec& spec, const Shape& shape) {
  if (!spec.axes) return;
  const auto fits = [](const AxisSpec& axis, int64_t size) {
    return axis.range ? axis.range->least <= size && size <= axis.range->most
                      : axis.size.value_or(size) == size;
  };
  if (!std::equal(spec.axes->begin(), spec.axes->end(), shape.begin(), shape.end(), fits)) {
    fail(Fault::kInput, "input \"{}\" has shape {}, but the model takes {}", spec.name,
         to_string(shape), to_string(*spec.axes));
  }
}

Datum accept_value(const TensorView& given, const Spec& spec, const Allocator& allocator,
                   Team* team = nullptr);

Datum accept_map(const TensorView& given, const Spec& spec, const Allocator& allocator) {
  const std::vector<TensorView>& items = given.items;
  if (items.size() != 2 || items[0].shape.size() != 1 || items[0].shape != items[1].shape) {
    fail(Fault::kInput, "input \"{}\" must have one value for each key", spec.name);
  }
  return {ValueKind::kMap,
          {accept_value(items[0], {spec.name + ".keys", ValueKind::kTensor, spec.dtype}, allocator),
           accept_value(items[1], {spec.name + ".values", ValueKind::kTensor, spec.element->dtype},
                        allocator)}};
}

Datum accept_items(std::span<const TensorView> given, const Spec& spec,
                   const Allocator& allocator) {
  std::vector<Datum> items;
  Spec element = *spec.element;
  for (const TensorView& item : given) {
    const bool is_listed = spec.kind == ValueKind::kSequence;
    element.name = is_listed ? fmt::format("{}[{}]", spec.name, items.size()) : spec.name;
    items.push_back(accept_value(item, element, allocator));
  }
  return {spec.kind, std::move(items)};
}

Datum accept_value(const TensorView& given, const Spec& spec, const Allocator& allocator,
                   Team* team) {
  if (spec.kind == ValueKind::kOptional && given.kind != ValueKind::kOptional) {
    return accept_items({&given, 1}, spec, allocator);
  }
  if (given.kind != spec.kind) {
    fail(Fault::kInput, "input \"{}\" is of kind {}, but the model takes one of kind {}", spec.name,
         name_of(given.kind), name_of(spec.kind));
  }
  if (spec.kind == ValueKind::kMap) return accept_map(given, spec, allocator);
  if (spec.kind != ValueKind::kTensor) return accept_items(given.items, spec, allocator);
  if (!given.device.empty()) {
    fail(Fault::kInput, "input \"{}\" is part of another value, so it cannot be on {}", spec.name,
         given.device);
  }
  check_shape(spec, given.shape);
  return is_usable_as(given, spec.dtype, team) ? Tensor::borrow(spec.dtype, given.shape, given.data)
                                               : convert(given, spec, allocator);
}

// A forest reads its rows where they are, whatever their type and layout.
Datum accept_rows(const TensorView& given, const Spec& spec) {
  if (given.kind != ValueKind::kTensor && given.kind != ValueKind::kTable) {
    fail(Fault::kInput, "input \"{}\" is of kind {}, but the model takes a tensor or a table",
         spec.name, name_of(given.kind));
  }
  if (!given.device.empty()) {
    fail(Fault::kInput, "input \"{}\" is on {}, but a forest reads the host's memory", spec.name,
         given.device);
  }
  const Schema& schema = *spec.schema;
  if (given.frame) {
    check_shape(spec, {given.shape[0], schema.feature_count});
    return Datum(forest::table_of(given.frame, schema));
  }
  if (given.shape == Shape{0}) {  // A list of no rows cannot show how wide they are.
    return accept_rows({DType::kInt64, {0, schema.feature_count}, {}, given.data}, spec);
  }
  check_shape(spec, given.shape);
  return Datum(given.sparse ? forest::table_of(*given.sparse, schema)
                            : forest::table_of(given.dtype, given.shape, given.byte_strides,
                                               given.data, schema));
}

// Whether an earlier run made `value` of the same memory, which it can still read in place.
bool is_current(const Datum& value, const TensorView& given, const Spec& spec, Team* team) {
  return !value.is_absent() && value.kind() == ValueKind::kTensor &&
         is_view_of(value.tensor(), given) && is_usable_as(given, spec.dtype, team);
}

}  // namespace

size_t input_index(const std::vector<Spec>& specs, const char* name, size_t position) {
  if (position < specs.size() && (name == nullptr || specs[position].name == name)) return position;
  if (name == nullptr) {
    fail(Fault::kInput, "too many inputs were given; the model takes {}: {}", specs.size(),
         names_of(specs));
  }
  const auto found =
      std::find_if(specs.begin(), specs.end(), [&](const Spec& spec) { return spec.name == name; });
  if (found == specs.end()) {
    fail(Fault::kInput, "the model has no input \"{}\"; it takes {}", name, names_of(specs));
  }
  return found - specs.begin();
}

void accept(const Signature& signature, std::span<const Input> inputs, const Allocator& allocator,
            Feed& feed, std::vector<Datum>& values) {
  const std::vector<Spec>& specs = signature.specs;
  feed.listed.assign(specs.size(), nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t position = input_index(specs, inputs[i].name, i);
    if (std::exchange(feed.listed[position], inputs[i].tensor) != nullptr) {
      fail(Fault::kInput, "input \"{}\" was given twice", specs[position].name);
    }
  }

  values.reserve(specs.size());
  feed.given.clear();
  feed.has_device_tensors = false;
  for (size_t i = 0; i < specs.size(); ++i) {
    if (!signature.is_needed[i]) continue;
    const Spec& spec = specs[i];
    const TensorView* given = feed.given.emplace_back(feed.listed[i]);
    if (values.size() < feed.given.size()) values.emplace_back();
    Datum& value = values[feed.given.size() - 1];
    if (given == nullptr && spec.kind == ValueKind::kOptional) {
      value = {ValueKind::kOptional, std::vector<Datum>()};
    } else if (given == nullptr) {
      fail(Fault::kInput, "input \"{}\" is missing; the model takes {}", spec.name,
           names_of(specs));
    } else if (spec.schema) {
      value = accept_rows(*given, spec);
    } else if (!given->device.empty() && spec.kind == ValueKind::kTensor) {
      check_shape(spec, given->shape);
      feed.has_device_tensors = true;
      value = Tensor::borrow(spec.dtype, given->shape, nullptr);
    } else if (!is_current(value, *given, spec, feed.team)) {
      value = accept_value(*given, spec, allocator, feed.team);
    }
  }
}

bool is_view_of(const Tensor& tensor, const TensorView& view) {
  return tensor.data() == view.data && tensor.dtype() == view.dtype && tensor.shape() == view.shape;
}

std::vector<Spec> specs_of(const std::vector<Port>& ports) {
  std::vector<Spec> specs;
  specs.reserve(ports.size());
  for (const Port& port : ports) specs.push_back(port.spec);
  return specs;
}

std::string names_of(const std::vector<Spec>& specs) {
  std::string names;
  for (const Spec& spec : specs) names += (names.empty() ? "\"" : ", \"") + spec.name + '"';
  return names.empty() ? "none" : names;
}

}  // namespace sprat
