// How a rewrite puts a node that slides a window into the channels-last layout.
#pragma once

#include "graph/pattern.h"

namespace sprat::passes {

// A signal's window as that of an image of height 1.
Attributes with_image_window(Attributes attributes);

// Replaces the root by `name`, whose first input is given with its channels first.
Value* emit_channels_last(Match& m, std::string_view name, std::vector<Value*> inputs,
                          Attributes attributes);

}  // namespace sprat::passes
