// What only the operating system can tell about the CPU. Defined in os.cpp.
#pragma once

namespace sprat::os {

// Whether this is an Arm CPU with SDOT, as most since 2018 are.
bool has_dot_products();

}  // namespace sprat::os
