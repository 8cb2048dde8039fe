#pragma once

#include "capi/boundary.h"
#include "forest/frame.h"

namespace sprat::capi {

sprat_value* handle_of_table(std::shared_ptr<const forest::Frame> frame);

}  // namespace sprat::capi
