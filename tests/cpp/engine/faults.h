#pragma once

#include <optional>

#include "core/error.h"

namespace sprat {

template <class Body>
std::optional<Fault> fault_of(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Error& error) {
    return error.fault();
  }
}

}  // namespace sprat
