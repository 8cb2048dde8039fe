#pragma once

#include "formats/bytes.h"
#include "formats/source.h"

namespace sprat::forest {

// Null unless the bytes are a forest: of XGBoost, LightGBM, CatBoost or Treelite.
std::unique_ptr<Source> open(const SourceBytes& bytes);

}  // namespace sprat::forest
