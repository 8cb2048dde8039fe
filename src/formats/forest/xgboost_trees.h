#pragma once

#include "formats/forest/file.h"

namespace sprat::forest {

// Makes the file's forest. It has its head, schema and metadata already. `drop_weights` are DART's.
void read_xgboost_trees(const Json& learner, const Json& model, const Json& drop_weights,
                        ForestFile& file);

}  // namespace sprat::forest
