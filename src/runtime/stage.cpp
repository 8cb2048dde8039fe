#include "runtime/stage.h"

#include "core/limits.h"
#include "graph/subgraphs.h"
#include "ops/forest.h"
#include "runtime/procedure.h"

namespace sprat {
namespace {

std::shared_ptr<const Plan> plan_for(PlanCache& plans, std::span<const Datum> inputs, Run& run) {
  try {
    return plans.plan_for(inputs, run.workspace.sizes, &run.team);
  } catch (const Error& error) {
    if (error.fault() != Fault::kInput) throw;
    std::string given;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // A later region's inputs can be hundreds of tensors that the user has never heard of.
      const Port& port = plans.region().inputs[i];
      if (port.value->producer != nullptr) continue;
      given += fmt::format("{}\"{}\" of shape {}", given.empty() ? "" : ", ", port.spec.name,
                           to_string(inputs[i].tensor().shape()));
    }
    if (given.empty()) throw;
    throw BlamedError(Fault::kInput,
                      fmt::format("the model cannot take {}: {}", given, error.what()));
  }
}

}  // namespace

void run_region(PlanCache& plans, std::span<const Datum> inputs, std::vector<Tensor>& results,
                Run& run) {
  Workspace& workspace = run.workspace;
  std::shared_ptr<const Plan> plan;
  run.with_room([&] {
    std::shared_ptr<const Plan> found = plan_for(plans, inputs, run);
    found->allocate(workspace, results);
    plan = std::move(found);
  });

  run.feed.data.clear();
  for (const Datum& input : inputs) run.feed.data.push_back(input.tensor().data());
  std::optional<DeviceRun> device;
  if (const DevicePlan* on_device = plan->device_plan()) {
    device.emplace(*on_device, workspace.on_device, run.feed, results, run.on_device,
                   run.observer != nullptr);
  }
  plan->run(run.feed.data, results, workspace, run.team, run.observer, device ? &*device : nullptr);
  if (device) device->finish(run.team);

  for (Tensor& result : results) {
    if (result.dtype() != DType::kString) continue;
    result = result.copy(plans.region().graph->allocator(), "strings");
  }
}

std::vector<Datum> run_region(PlanCache& plans, std::span<const Datum> inputs, Run& run) {
  std::vector<Tensor> results;
  run_region(plans, inputs, results, run);
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

Caller::Caller(const Node& node, const Allocator& allocator, Compiler& compiler)
    : node_(node), allocator_(allocator) {
  try {
    computation_ = node.op->prepare(node);
  } catch (const Error& error) {
    blame(node, error);
  }
  if (gpu::Device* device = compiler.options.device; device && subgraphs_of(node).empty()) {
    gpu::report_on_cpu(*device, node, "it works on whole values, which only the CPU does");
  }
  for (const Graph* graph : subgraphs_of(node)) {
    procedures_[graph] =
        std::make_unique<Procedure>(*graph, compiler, /*inputs_are_checked=*/false);
  }
}

Caller::~Caller() = default;

std::vector<Datum> Caller::run(std::span<Datum> inputs, Run& run) const {
  const std::function<std::vector<Datum>(const Graph&, std::vector<Datum>)> run_graph =
      [this, &run](const Graph& graph, std::vector<Datum> values) {
        return procedures_.at(&graph)->run(std::move(values), run);
      };
  for (Datum& input : inputs) {
    if (!input.holds_maps()) continue;
    input = input.spelt_out(room_for_items(input.map_values().shape()[0], allocator_));
  }
  std::vector<Datum> outputs;
  try {
    outputs = computation_.compute({inputs, allocator_, run.team, run_graph});
    if (outputs.size() < node_.outputs.size()) {
      fail(Fault::kModel, "it has {} outputs, but gives only {}", node_.outputs.size(),
           outputs.size());
    }
    for (const Datum& output : outputs) {
      if (output.is_absent() || output.kind() != ValueKind::kTensor) continue;
      limits::check_rank(output.tensor().shape().size());
    }
  } catch (const Error& error) {
    blame(node_, error);
  }
  if (run.observer != nullptr) {
    const bool is_plain = !node_.attributes.has(ops::kForest) || ops::forest_of(node_) != nullptr;
    (*run.observer)({node_, DimValues(), {{}, {}, nullptr, run.team}, is_plain, nullptr, 0});
  }
  return outputs;
}

}  // namespace sprat
