#include "formats/outputs.h"

#include "core/keyed_hash.h"
#include "core/nearest.h"

namespace sprat {

void check_tensor_names(std::span<const std::string> names,
                        std::span<const std::string_view> tensors) {
  const KeyedSet<std::string_view> known(tensors.begin(), tensors.end());
  KeyedSet<std::string_view> seen;
  for (const std::string& name : names) {
    if (!known.contains(name)) {
      fail(Fault::kInput, "the model has no tensor \"{}\"; {}", name, suggest(name, tensors));
    }
    if (!seen.insert(name).second) fail(Fault::kInput, "output \"{}\" is asked for twice", name);
  }
}

void choose_outputs(Graph& graph, std::span<const std::string> names) {
  KeyedMap<std::string_view, Port> ports;
  std::vector<std::string_view> tensors;
  const auto offer = [&](const std::string& name, const Port& port) {
    if (!name.empty() && ports.try_emplace(name, port).second) tensors.push_back(name);
  };
  for (const Port& port : graph.outputs()) offer(port.spec.name, port);
  for (const Port& port : graph.inputs()) offer(port.spec.name, port);
  for (Value& value : graph.values()) {
    if (value.producer != nullptr || value.constant) offer(value.name, {{value.name}, &value});
  }
  check_tensor_names(names, tensors);

  std::vector<Port> chosen;
  for (const std::string& name : names) chosen.push_back(ports.at(name));
  graph.set_outputs(std::move(chosen));
  graph.remove_unused();
}

}  // namespace sprat
