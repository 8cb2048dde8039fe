// The highest scores of a classifier's output.
#pragma once

#include "commands.h"
#include "json.h"

namespace sprat::cli {

// For each row of scores, a list of {"index", "label", "score"} from the highest down. Null for a
// value that is not scores of shape [classes] or [rows, classes], axes of 1 aside, or that has
// another number of classes than there are labels, if there are any.
Json top_classes(const Value& value, size_t count, const std::vector<std::string>& labels);

void print_top_classes(const Json& rows);

}  // namespace sprat::cli
