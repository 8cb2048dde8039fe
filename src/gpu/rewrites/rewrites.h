// The steps of gpu::prepare, on a graph whose nodes have been placed.
#pragma once

#include "gpu/operators.h"

namespace sprat::gpu {

// Whether make_formulas() takes the node.
bool can_be_in_formula(const Node& node);

// Turns each chain of elementwise nodes into one Formula, which reads through any transposes,
// slices and expansions before it. Those that other nodes need become Formulas that only copy.
void make_formulas(Graph& graph);

// Puts a ToDevice or a ToHost wherever a value is wanted in the other memory.
void add_transfers(Graph& graph);

// Makes float16 of the operands and results of products, and of what only moves those.
void store_halves(Graph& graph);

// Adds a node on the device with one output, which is returned. It has the shape of `like`.
inline Value* add_device_node(Graph& graph, const Operator& op, std::vector<Value*> inputs,
                              Attributes attributes, const Value& like,
                              std::vector<std::string> origin, Node* before) {
  Value* output = graph.add_value();
  output->set_type(like.dtype, like.shape);
  attributes.set(kOnDevice, int64_t{1});
  graph.add_node(op, std::move(inputs), {output}, std::move(attributes), std::move(origin), before);
  return output;
}

}  // namespace sprat::gpu
