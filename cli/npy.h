// NumPy's .npy format, as numpy.lib.format describes it.
#pragma once

#include "array.h"

namespace sprat::cli {

bool is_npy(const Bytes& file);

// Reads versions 1 to 3, in either byte order and either element order.
Array read_npy(Bytes file);

std::string to_npy(const Value& value);

}  // namespace sprat::cli
