// How a node runs when its results' sizes depend on data, or its operands are not plain tensors.
// Such a node stands between two programs, and works on whole values outside the arena.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/datum.h"
#include "core/team.h"

namespace sprat {

class Graph;

class Call {
 public:
  // One for each of the node's inputs. A value that no later node needs is the node's to move.
  std::span<Datum> inputs;
  const Allocator& allocator;
  Team& team;

  // Runs a graph that is one of the node's attributes. It checks for a stop.
  const std::function<std::vector<Datum>(const Graph& graph, std::vector<Datum> inputs)>& run;

  bool has_input(size_t index) const { return index < inputs.size() && !inputs[index].is_absent(); }
  const Tensor& tensor(size_t index) const { return inputs[index].tensor(); }
};

// Returns at least as many values as the node has outputs. No shape rule has seen the operands, so
// it checks them itself. Several threads may call it at once.
struct Computation {
  std::function<std::vector<Datum>(const Call& call)> compute;
};

}  // namespace sprat
