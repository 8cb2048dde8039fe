#include "graph/spec.h"

#include <fmt/format.h>

namespace sprat {

std::string to_string(const std::vector<AxisSpec>& axes) {
  std::vector<std::string> names;
  names.reserve(axes.size());
  for (const AxisSpec& axis : axes) {
    names.push_back(axis.size ? std::to_string(*axis.size)
                              : (axis.symbol.empty() ? "?" : axis.symbol));
  }
  return fmt::format("[{}]", fmt::join(names, ", "));
}

}  // namespace sprat
