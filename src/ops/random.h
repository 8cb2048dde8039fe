#pragma once

#include "graph/attributes.h"

namespace sprat::ops {

// Gives a random node with a "seed" the stream of numbers that all its runs draw from in turn.
void start_stream(Attributes& attributes);

}  // namespace sprat::ops
