#pragma once

#include <memory>
#include <string>

#include "forest/schema.h"

namespace sprat {

// What a description says of a forest.
struct ForestSummary {
  std::string objective;
  int64_t trees = 0;
  int64_t leaves = 0;
  int64_t depth = 0;  // Of the deepest tree.
  std::shared_ptr<const Schema> schema;
};

}  // namespace sprat
