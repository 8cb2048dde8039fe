#pragma once

#include "formats/forest/file.h"

namespace sprat::forest {

// A fitted object may predict differently from the file that it saves: it knows its classes, and a
// classifier gives both probabilities of two. The bindings pass that on as a JSON object under this
// name, among the file's own metadata.
inline constexpr std::string_view kEstimatorKey = "sprat_estimator";

void apply_estimator(std::string_view json, ForestFile& file);

}  // namespace sprat::forest
