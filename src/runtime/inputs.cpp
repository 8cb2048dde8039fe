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

}  // namespace

void accept(const Graph& graph, std::span<const Input> inputs, Feed& feed) {
  const std::vector<Port>& ports = graph.inputs();
  feed.given.assign(ports.size(), nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t position = position_of(ports, inputs[i].name, i);
    if (std::exchange(feed.given[position], inputs[i].tensor) != nullptr) {
      fail(Fault::kInput, "input \"{}\" was given twice", ports[position].spec.name);
    }
  }

  feed.shapes.resize(ports.size());
  feed.data.resize(ports.size());
  feed.has_device_tensors = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Spec& spec = ports[i].spec;
    if (feed.given[i] == nullptr) {
      fail(Fault::kInput, "input \"{}\" is missing; the model takes {}", spec.name,
           names_of(ports));
    }
    const TensorView& tensor = *feed.given[i];
    check_shape(spec, tensor.shape);
    feed.shapes[i] = tensor.shape;
    if (!tensor.device.empty()) {
      feed.has_device_tensors = true;
      feed.data[i] = nullptr;
      continue;
    }
    feed.data[i] = is_usable_as(tensor, spec.dtype)
                       ? tensor.data
                       : feed.copies.emplace_back(convert(tensor, spec, graph.allocator())).data();
  }
}

std::string names_of(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "\"" : ", \"") + port.spec.name + '"';
  return names.empty() ? "none" : names;
}

}  // namespace sprat
