// The one operator that calls code built elsewhere: a compiled model, or another runtime.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/call.h"
#include "graph/graph.h"

namespace sprat::foreign {

struct Signature {
  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
};

struct Weight {
  std::string name;
  Tensor tensor;
};

class Callee {
 public:
  Callee() = default;
  Callee(const Callee&) = delete;
  Callee& operator=(const Callee&) = delete;
  virtual ~Callee() = default;

  // The inputs have the signature's types and fixed sizes, are row-major in host memory, and may be
  // the user's own. Returns a value for each output. Several threads may call it at once.
  virtual std::vector<Datum> call(const Call& call) const = 0;

  // Those that Sprat holds for it, and that every call reads where they are.
  virtual std::span<const Weight> weights() const { return {}; }
};

// Adds a node that passes all the graph's inputs to `callee`, and returns its results, named as
// `outputs` are. Errors and profiles know the node as `name`.
std::vector<Value*> add_call(Graph& graph, std::shared_ptr<const Callee> callee,
                             std::vector<Spec> outputs, std::string name);

// A graph of that one node.
Graph graph_of(std::shared_ptr<const Callee> callee, const Signature& signature, std::string name,
               const OperatorTable& operators, const Allocator& allocator);

// The weights of the graph's callees.
std::vector<Weight> weights_of(const Graph& graph);

}  // namespace sprat::foreign
