#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/datum.h"

namespace sprat {

struct Schema;

// The sizes that the user allows on an axis. Warm-up and tuning use `usual`.
struct SizeRange {
  int64_t least;
  int64_t usual;
  int64_t most;
};

struct AxisSpec {
  std::optional<int64_t> size;
  std::string symbol;  // The file's name for a size that varies. A hint: files get them wrong.
  std::optional<SizeRange> range = {};
};

// What a file declares about one of its inputs or outputs.
struct Spec {
  std::string name;
  ValueKind kind = ValueKind::kTensor;
  DType dtype = DType::kUndefined;  // Of a tensor's elements, or of a map's keys.
  std::optional<std::vector<AxisSpec>> axes;

  // What a sequence or an optional holds, or a map's values. It has no name.
  std::shared_ptr<const Spec> element = nullptr;

  // For an input that takes a table as well as a tensor: what the model knows of its columns.
  std::shared_ptr<const Schema> schema = nullptr;
};

// "[batch, 3, ?, 32..640]"
std::string to_string(const std::vector<AxisSpec>& axes);

}  // namespace sprat
