#pragma once

#include <string>

#include "sprat/sprat.hpp"

// The source is gone by the time that the model is used.
inline sprat::Model load(const std::string& bytes, const sprat::ModelOptions& options = {}) {
  return sprat::Model(sprat::Source(std::as_bytes(std::span(bytes))), options);
}
