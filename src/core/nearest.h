#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sprat {

// For a message about a name that is not among `names`: `the nearest are "a", "b", "c"`.
std::string suggest(std::string_view unknown, std::span<const std::string_view> names);

}  // namespace sprat
