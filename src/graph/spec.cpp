#include "graph/spec.h"

#include <fmt/format.h>

namespace sprat {

std::string to_string(const std::vector<AxisSpec>& axes) {
  std::vector<std::string> names;
  names.reserve(axes.size());
  for (const AxisSpec& axis : axes) {
    if (axis.size) {
      names.push_back(std::to_string(*axis.size));
    } else if (axis.range) {
      names.push_back(fmt::format("{}..{}", axis.range->least, axis.range->most));
    } else {
      names.push_back(axis.symbol.empty() ? "?" : axis.symbol);
    }
  }
  return fmt::format("[{}]", fmt::join(names, ", "));
}

}  // namespace sprat
