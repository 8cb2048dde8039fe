#pragma once

#include <cstdint>
#include <string_view>

namespace sprat::forest {

// What CatBoost knows a category by: the low half of its name's CityHash64. That is version 1.0 of
// the algorithm, whose results no packaged library gives any more.
int32_t category_hash(std::string_view name);

}  // namespace sprat::forest
