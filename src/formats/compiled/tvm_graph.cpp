#include "formats/compiled/tvm_graph.h"

#include <nlohmann/json.hpp>

#include "core/limits.h"
#include "foreign/tvm/types.h"

namespace sprat::compiled {
namespace {

using Json = nlohmann::json;
using foreign::tvm::Schedule;

// Each of the graph's attributes is a pair of a tag and a list.
const Json& list_named(const Json& graph, const char* name) {
  return graph.at("attrs").at(name).at(1);
}

void read_entries(const Json& graph, Schedule& schedule) {
  const Json& types = list_named(graph, "dltype");
  std::map<int64_t, size_t> storages;
  for (size_t i = 0; i < types.size(); ++i) {
    const auto shape = list_named(graph, "shape").at(i).get<Shape>();
    limits::check_rank(shape.size());
    if (std::ranges::any_of(shape, [](int64_t n) { return n < 0; })) {
      fail(Fault::kModel, "a tensor has the shape {}", to_string(shape));
    }
    const auto id = list_named(graph, "storage_id").at(i).get<int64_t>();
    if (id < 0) fail(Fault::kModel, "a tensor has no storage");
    schedule.entries.push_back({foreign::tvm::dtype_named(types.at(i).get<std::string>()), shape,
                                storages.try_emplace(id, storages.size()).first->second});
  }
  schedule.storage_count = storages.size();
}

class Reader {
 public:
  explicit Reader(const Json& graph) : graph_(graph), nodes_(graph.at("nodes")) {
    read_entries(graph, schedule_);
  }

  Schedule read(std::span<const SavedTensor> parameters) && {
    read_arguments(parameters);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_.at(node).at("op") != "null") read_kernel(node);
    }
    for (const Json& head : graph_.at("heads")) schedule_.outputs.push_back(entry_of(head));
    if (schedule_.outputs.empty()) fail(Fault::kModel, "it has no outputs");
    return std::move(schedule_);
  }

 private:
  size_t entry_of(size_t node, size_t output) const {
    const size_t entry = graph_.at("node_row_ptr").at(node).get<size_t>() + output;
    if (entry >= schedule_.entries.size()) fail(Fault::kModel, "it has no tensor {}", entry);
    return entry;
  }

  size_t entry_of(const Json& reference) const {
    return entry_of(reference.at(0), reference.at(1));
  }
  size_t storage_of(size_t entry) const { return schedule_.entries[entry].storage; }

  void read_arguments(std::span<const SavedTensor> parameters) {
    std::vector<Schedule::Named> arguments;
    std::map<std::string, size_t> unfilled;
    for (const Json& node : graph_.at("arg_nodes")) {
      arguments.push_back({nodes_.at(node.get<size_t>()).at("name"), entry_of(node, 0)});
      const Schedule::Named& argument = arguments.back();
      if (!unfilled.emplace(argument.name, argument.entry).second ||
          !is_weight_.emplace(storage_of(argument.entry), false).second) {
        fail(Fault::kModel, "argument \"{}\" shares its name or its storage", argument.name);
      }
    }
    // As in TVM, a parameter that the graph does not take is ignored.
    for (const SavedTensor& parameter : parameters) {
      const auto found = unfilled.extract(parameter.name);
      if (found.empty()) continue;
      const Schedule::Entry& entry = schedule_.entries[found.mapped()];
      if (parameter.dtype != entry.dtype ||
          parameter.elements.size() != byte_size(entry.dtype, entry.shape)) {
        fail(Fault::kModel, "it takes \"{}\" as {} {}, but the .params file has {} {}",
             parameter.name, name_of(entry.dtype), to_string(entry.shape), name_of(parameter.dtype),
             to_string(parameter.shape));
      }
      is_weight_[entry.storage] = true;
      schedule_.weights.push_back({parameter.name, found.mapped()});
    }
    for (const Schedule::Named& argument : arguments) {
      if (unfilled.contains(argument.name)) schedule_.inputs.push_back(argument);
    }
  }

  void read_kernel(size_t index) {
    const Json& node = nodes_.at(index);
    const auto op = node.at("op").get<std::string>();
    if (op != "tvm_op") fail(Fault::kModel, "it has a node of the kind \"{}\"", op);
    const Json& attributes = node.at(node.contains("attrs") ? "attrs" : "attr");
    Schedule::Kernel kernel{.function = attributes.at("func_name"),
                            .input_count = node.at("inputs").size(),
                            .flattens = attributes.value("flatten_data", "0") != "0"};
    for (const Json& input : node.at("inputs")) kernel.entries.push_back(entry_of(input));
    const auto outputs = Json::parse(attributes.at("num_outputs").get<std::string>()).get<size_t>();
    for (size_t i = 0; i < outputs; ++i) kernel.entries.push_back(entry_of(index, i));
    // No real graph has one tensor in two nodes' results, and a false one could ask for gigabytes.
    if ((results_ += outputs) > schedule_.entries.size()) {
      fail(Fault::kModel, "its nodes have more results than it has tensors");
    }

    // A reshape does nothing, since the planner has put its result where its operand is.
    if (kernel.function == "__nop") {
      if (kernel.input_count > 0 &&
          storage_of(kernel.entries[0]) == storage_of(kernel.entries.back()))
        return;
      fail(Fault::kModel, "node {} does nothing, but its result is not its operand", index);
    }
    for (const size_t entry : std::span(kernel.entries).subspan(kernel.input_count)) {
      if (is_weight_[storage_of(entry)]) fail(Fault::kModel, "node {} overwrites a weight", index);
    }
    schedule_.kernels.push_back(std::move(kernel));
  }

  const Json& graph_;
  const Json& nodes_;
  Schedule schedule_;
  std::map<size_t, bool> is_weight_;  // By storage.
  size_t results_ = 0;
};

bool uses_other_devices(const Json& graph) {
  return graph.at("attrs").contains("device_index") &&
         std::ranges::any_of(list_named(graph, "device_index"),
                             [](const Json& device) { return device.get<int>() > kDLCPU; });
}

}  // namespace

TvmGraph read_tvm_graph(std::string_view json, std::span<const SavedTensor> parameters) {
  try {
    const Json graph = Json::parse(json);
    return {Reader(graph).read(parameters), uses_other_devices(graph)};
  } catch (const Json::exception& error) {
    fail(Fault::kModel, "it is not a graph for TVM's graph executor: {}", error.what());
  }
}

}  // namespace sprat::compiled
