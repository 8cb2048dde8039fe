// The GPU back end: fits a graph to a device, and turns its nodes into steps.
#pragma once

#include "gpu/device.h"
#include "gpu/operators.h"
#include "gpu/step.h"
#include "graph/step.h"

namespace sprat::gpu {

// On a specialised and fused graph. Afterwards each node either is_on_device() or has been reported
// to the device as left on the CPU, and every value lies in one memory. The graph's inputs and
// outputs lie in the host's.
void prepare(Graph& graph, Device& device);

void report_on_cpu(Device& device, const Node& node, std::string reason);

// For a node on the device that is not a transfer, and whose outputs are not all empty.
Step bind(Device& device, const Site& site, const DimValues& sizes);

}  // namespace sprat::gpu
