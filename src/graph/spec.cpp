#include "graph/spec.h"

#include <fmt/format.h>

namespace sprat {

const char* name_of(ValueKind kind) {
  switch (kind) {
    case ValueKind::kTensor: return "tensor";
    case ValueKind::kSequence: return "sequence";
    case ValueKind::kMap: return "map";
    case ValueKind::kOptional: return "optional";
  }
  return "unknown";
}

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
