#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace sprat {

// Numbered as sprat_kind.
enum class ValueKind { kTensor, kSequence, kMap, kOptional };

const char* name_of(ValueKind kind);

struct AxisSpec {
  std::optional<int64_t> size;
  std::string symbol;  // The file's name for a size that varies. A hint: files get them wrong.
};

// What a file declares about one of its inputs or outputs.
struct Spec {
  std::string name;
  ValueKind kind = ValueKind::kTensor;
  DType dtype = DType::kUndefined;
  std::optional<std::vector<AxisSpec>> axes;
};

// "[batch, 3, ?, ?]"
std::string to_string(const std::vector<AxisSpec>& axes);

}  // namespace sprat
