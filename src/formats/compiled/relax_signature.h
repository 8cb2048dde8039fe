// A Relax library declares no types or shapes, but its bytecode checks each input against them and
// allocates each result by them. Following it, without running it, recovers both.
#pragma once

#include "foreign/callee.h"
#include "formats/compiled/relax_executable.h"

namespace sprat::compiled {

struct RelaxSignature {
  // What the bytecode leaves open is undefined. The outputs have no names.
  foreign::Signature signature;
  bool output_count_is_known = false;
  std::vector<std::string> unsupported;
};

// Of the function "main".
RelaxSignature signature_of(const RelaxExecutable& executable);

}  // namespace sprat::compiled
