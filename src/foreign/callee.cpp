#include "foreign/callee.h"

namespace sprat::foreign {
namespace {

struct Target final : Payload {
  std::shared_ptr<const Callee> callee;
  std::vector<Spec> outputs;
};

const Target& target_of(const Node& node) {
  return static_cast<const Target&>(*node.attributes.get<std::shared_ptr<const Payload>>("target"));
}

// Callers read a result as the type that was declared, so foreign code is held to that.
void check_results(std::span<const Datum> results, std::span<const Spec> outputs) {
  if (results.size() != outputs.size()) {
    fail(Fault::kModel, "it gives {} outputs, but declares {}", results.size(), outputs.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Spec& spec = outputs[i];
    if (spec.kind != ValueKind::kTensor || spec.dtype == DType::kUndefined) continue;
    if (const DType dtype = results[i].tensor().dtype(); dtype != spec.dtype) {
      fail(Fault::kModel, "output \"{}\" is {}, but is declared as {}", spec.name, name_of(dtype),
           name_of(spec.dtype));
    }
  }
}

Computation prepare(const Node& node) {
  return {[&target = target_of(node)](const Call& call) {
    std::vector<Datum> results = target.callee->call(call);
    check_results(results, target.outputs);
    return results;
  }};
}

DType result_type(const Node& node, size_t output, std::span<const DType> /*inputs*/) {
  const Spec* spec = &target_of(node).outputs[output];
  while (spec->element) spec = spec->element.get();
  return spec->dtype;
}

constexpr Operator kForeign{.domain = kFusedDomain,
                            .name = "Foreign",
                            .inputs = {0, Arity::kAny},
                            .outputs = {1, Arity::kAny},
                            .prepare = prepare,
                            .result_type = result_type,
                            .is_random = true,
                            .keeps_halves = true};

}  // namespace

std::vector<Value*> add_call(Graph& graph, std::shared_ptr<const Callee> callee,
                             std::vector<Spec> outputs, std::string name) {
  std::vector<Value*> operands;
  for (const Port& port : graph.inputs()) operands.push_back(port.value);
  std::vector<Value*> results;
  results.reserve(outputs.size());
  for (const Spec& spec : outputs) results.push_back(graph.add_value(spec.name));

  auto target = std::make_shared<Target>();
  target->callee = std::move(callee);
  target->outputs = std::move(outputs);
  graph.add_node(kForeign, std::move(operands), results,
                 {{"target", std::shared_ptr<const Payload>(std::move(target))}},
                 {std::move(name)});
  return results;
}

Graph graph_of(std::shared_ptr<const Callee> callee, const Signature& signature, std::string name,
               const OperatorTable& operators, const Allocator& allocator) {
  Graph graph(operators, allocator);
  for (const Spec& spec : signature.inputs) graph.add_input(spec);
  const std::vector<Value*> results =
      add_call(graph, std::move(callee), signature.outputs, std::move(name));
  for (size_t i = 0; i < results.size(); ++i) graph.add_output(signature.outputs[i], results[i]);
  return graph;
}

std::vector<Weight> weights_of(const Graph& graph) {
  std::vector<Weight> weights;
  for (const Node& node : graph.nodes()) {
    if (node.op != &kForeign) continue;
    const std::span<const Weight> own = target_of(node).callee->weights();
    weights.insert(weights.end(), own.begin(), own.end());
  }
  return weights;
}

}  // namespace sprat::foreign
