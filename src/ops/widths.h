#pragma once

#include <array>
#include <cstddef>

#include "core/dtype.h"

namespace sprat::ops {

// For code that only moves elements: calls `body` with a zeroed stand-in of the type's size.
template <class Body>
auto dispatch_width(DType dtype, const Body& body) {
  switch (size_of(dtype)) {
    case 1: return body(std::array<std::byte, 1>{});
    case 2: return body(std::array<std::byte, 2>{});
    case 4: return body(std::array<std::byte, 4>{});
    case 8: return body(std::array<std::byte, 8>{});
    case 16: return body(std::array<std::byte, 16>{});
    default: fail(Fault::kModel, "element type {} is not supported here", name_of(dtype));
  }
}

}  // namespace sprat::ops
