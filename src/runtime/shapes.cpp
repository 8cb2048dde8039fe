#include "runtime/shapes.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/limits.h"
#include "runtime/inputs.h"

namespace sprat {
namespace {

void check_range(const SizeRange& range, const std::string& input, size_t axis) {
  const char* fault = nullptr;
  if (range.usual < range.least || range.usual > range.most)
    fault = "opt is not between the others";
  if (range.least > range.most) fault = "min is above max";
  if (range.least < 0) fault = "a size cannot be negative";
  if (fault == nullptr) return;
  fail(Fault::kInput, "axis {} of input \"{}\" is given (min, opt, max) = ({}, {}, {}), but {}",
       axis, input, range.least, range.usual, range.most, fault);
}

// Returns whether a declared size gave way.
bool apply_shape(Spec& spec, const InputShape& shape) {
  const size_t rank = shape.axes.size();
  if (spec.kind != ValueKind::kTensor) {
    fail(Fault::kInput, "input \"{}\" is of kind {}, and so has no shape", spec.name,
         name_of(spec.kind));
  }
  limits::check_rank(rank);
  if (!spec.axes) spec.axes.emplace(rank);
  if (spec.axes->size() != rank) {
    fail(Fault::kInput, "input \"{}\" is given a shape of {} ax{}s, but the model takes {}",
         spec.name, rank, rank == 1 ? 'i' : 'e', to_string(*spec.axes));
  }
  bool overrides = false;
  for (size_t i = 0; i < rank; ++i) {
    if (!shape.axes[i]) continue;
    const SizeRange& range = *shape.axes[i];
    check_range(range, spec.name, i);
    AxisSpec& axis = (*spec.axes)[i];
    const std::optional<int64_t> declared = axis.size;
    axis.size = range.least == range.most ? std::optional(range.least) : std::nullopt;
    if (!axis.size) axis.range = range;
    overrides |= declared && declared != axis.size;
  }
  return overrides;
}

// Of a list of sizes that is a constant, or is joined from pieces of which the first is one.
std::optional<int64_t> first_size(const Value* list) {
  const auto passes_on = [](const Node* node) {
    return node != nullptr && (node->is("Concat") || node->is("Unsqueeze") || node->is("Identity"));
  };
  while (passes_on(list->producer)) list = list->producer->input(0);
  if (!list->constant || list->dtype != DType::kInt64) return std::nullopt;
  const Tensor sizes = list->constant->tensor();
  return sizes.count() > 0 ? std::optional(*sizes.data<int64_t>()) : std::nullopt;
}

// An export at a fixed batch reshapes to [1, -1], which would run a larger batch as one long row.
void refuse_built_in_batch(const Graph& graph, const Port& input, int64_t batch) {
  std::set<const Value*> batched{input.value};
  const auto is_batched = [&](const Value* value) { return batched.contains(value); };
  for (const Node& node : graph.nodes()) {
    if (node.is("Shape") || std::none_of(node.inputs.begin(), node.inputs.end(), is_batched))
      continue;
    if (node.is("Reshape") && is_batched(node.input(0)) && first_size(node.input(1)) == batch) {
      fail(Fault::kInput,
           "input \"{}\" is given shape {}, but a first size of {} is built into node \"{}\" "
           "(Reshape); export the model with that axis left free",
           input.spec.name, to_string(*input.spec.axes), batch, node.origin.front());
    }
    batched.insert(node.outputs.begin(), node.outputs.end());
    batched.erase(nullptr);
  }
}

std::optional<int64_t> given_size(const AxisSpec& axis, const Guess& guess) {
  return axis.range ? (*axis.range).*guess.end : axis.size;
}

}  // namespace

void apply_shapes(Graph& graph, std::span<const InputShape> shapes, bool may_override) {
  std::vector<Port> inputs = graph.inputs();
  std::set<std::string_view> seen;
  bool overrides = false;
  for (const InputShape& shape : shapes) {
    const auto port = std::find_if(inputs.begin(), inputs.end(), [&](const Port& input) {
      return input.spec.name == shape.name;
    });
    if (port == inputs.end()) {
      fail(Fault::kInput, "a shape is given for \"{}\", but the model takes {}", shape.name,
           names_of(specs_of(inputs)));
    }
    if (!seen.insert(shape.name).second) {
      fail(Fault::kInput, "input \"{}\" is given two shapes", shape.name);
    }
    const Spec declared = port->spec;
    overrides |= apply_shape(port->spec, shape);
    if (overrides && !may_override) {
      fail(Fault::kInput,
           "input \"{}\" is given shape {}, but its fixed sizes {} cannot be changed", shape.name,
           to_string(*port->spec.axes), to_string(*declared.axes));
    }
    if (!declared.axes || declared.axes->empty()) continue;
    const std::optional<int64_t> batch = declared.axes->front().size;
    if (batch && batch != port->spec.axes->front().size)
      refuse_built_in_batch(graph, *port, *batch);
  }
  graph.set_inputs(std::move(inputs));
  if (!overrides) return;
  std::vector<Port> outputs = graph.outputs();
  for (Port& port : outputs) {
    if (!port.spec.axes) continue;
    for (AxisSpec& axis : *port.spec.axes) axis.size.reset();
  }
  graph.set_outputs(std::move(outputs));
}

bool is_fixed(const Spec& spec) {
  const auto has_size = [](const AxisSpec& axis) { return axis.size.has_value(); };
  return spec.axes && std::all_of(spec.axes->begin(), spec.axes->end(), has_size);
}

std::vector<std::optional<Shape>> guess_shapes(const std::vector<Port>& inputs,
                                               const Guess& guess) {
  std::map<std::string_view, int64_t> symbols;
  for (const Port& port : inputs) {
    if (!port.spec.axes) continue;
    for (const AxisSpec& axis : *port.spec.axes) {
      const std::optional<int64_t> size = given_size(axis, guess);
      if (size && !axis.symbol.empty()) symbols.try_emplace(axis.symbol, *size);
    }
  }
  std::vector<std::optional<Shape>> shapes;
  for (const Port& port : inputs) {
    std::optional<Shape>& shape = shapes.emplace_back();
    if (port.spec.kind != ValueKind::kTensor || !port.spec.axes) continue;
    shape.emplace();
    for (const AxisSpec& axis : *port.spec.axes) {
      int64_t size = shape->empty() ? guess.batch : guess.length;
      if (!axis.symbol.empty()) size = symbols.try_emplace(axis.symbol, size).first->second;
      shape->push_back(given_size(axis, guess).value_or(size));
    }
  }
  return shapes;
}

}  // namespace sprat
