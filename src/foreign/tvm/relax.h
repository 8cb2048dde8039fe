// Runs a Relax library's function "main" on TVM's virtual machine.
#pragma once

#include "foreign/callee.h"

namespace sprat::foreign::tvm {

// The device is "cpu", or such as "cuda:0". The results are the tensors that "main" returns, with
// its tuples flattened.
std::shared_ptr<const Callee> open_relax(std::span<const std::byte> library,
                                         std::string_view device);

}  // namespace sprat::foreign::tvm
