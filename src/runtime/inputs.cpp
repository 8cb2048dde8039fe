#include "runtime/inputs.h"

#include <algorithm>

#include "runtime/convert.h"

namespace sprat {
namespace {

size_t position_of(const std::vector<Port>& ports, const char* name, size_t guess) {
  if (guess < ports.size() && (name == nullptr || ports[guess].spec.name == name)) return guess;
  if (name == nullptr) {
    fail(Fault::kInput, "too many inputs were given; the model takes {}: {}", ports.size(),
         names_of(ports));
  }
  const auto found = std::find_if(ports.begin(), ports.end(),
                                  [&](const Port& port) { return port.spec.name == name; });
  if (found == ports.end()) {
    fail(Fault::kInput, "the model has no input \"{}\"; it takes {}", name, names_of(ports));
  }
  return found - ports.begin();
}

void check_shape(const Spec& spec, const Shape& shape) {
  if (!spec.axes) return;
  const auto fits = [](const AxisSpec& axis, int64_t size) {
    return axis.size.value_or(size) == size;
  };
  if (!std::equal(spec.axes->begin(), spec.axes->end(), shape.begin(), shape.end(), fits)) {
    fail(Fault::kInput, "input \"{}\" has shape {}, but the model takes {}", spec.name,
         to_string(shape), to_string(*spec.axes));
  }
}

Datum accept_value(const TensorView& given, const Spec& spec, const Allocator& allocator);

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

Datum accept_value(const TensorView& given, const Spec& spec, const Allocator& allocator) {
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
  return is_usable_as(given, spec.dtype) ? Tensor::borrow(spec.dtype, given.shape, given.data)
                                         : convert(given, spec, allocator);
}

}  // namespace

std::vector<Datum> accept(const Graph& graph, std::span<const Input> inputs, Feed& feed) {
  const std::vector<Port>& ports = graph.inputs();
  feed.given.assign(ports.size(), nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t position = position_of(ports, inputs[i].name, i);
    if (std::exchange(feed.given[position], inputs[i].tensor) != nullptr) {
      fail(Fault::kInput, "input \"{}\" was given twice", ports[position].spec.name);
    }
  }

  std::vector<Datum> values;
  values.reserve(ports.size() + graph.outputs().size());  // The run adds the outputs.
  feed.has_device_tensors = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Spec& spec = ports[i].spec;
    const TensorView* given = feed.given[i];
    if (given == nullptr && spec.kind == ValueKind::kOptional) {
      values.emplace_back(ValueKind::kOptional, std::vector<Datum>());
    } else if (given == nullptr) {
      fail(Fault::kInput, "input \"{}\" is missing; the model takes {}", spec.name,
           names_of(ports));
    } else if (!given->device.empty() && spec.kind == ValueKind::kTensor) {
      check_shape(spec, given->shape);
      feed.has_device_tensors = true;
      values.emplace_back(Tensor::borrow(spec.dtype, given->shape, nullptr));
    } else {
      values.push_back(accept_value(*given, spec, graph.allocator()));
    }
  }
  return values;
}

std::string names_of(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "\"" : ", \"") + port.spec.name + '"';
  return names.empty() ? "none" : names;
}

}  // namespace sprat
