// Tables and sparse matrices as a caller gives them, before they meet a model.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "forest/matrix.h"

namespace sprat::forest {

// A stretch of one column, in any of Arrow's layouts for numbers and text.
struct Cells {
  enum class Layout {
    kStrided,  // Numbers, or Texts.
    kBits,
    kOffsets,  // Where each text starts in `characters`, and where the last one ends.
    kViews,    // Short texts in place, and for long ones their place in one of `buffers`.
    kNulls,
  };

  Layout layout = Layout::kStrided;
  int64_t length = 0;
  Strided items = {};
  const char* characters = nullptr;
  const void* const* buffers = nullptr;

  const std::byte* validity = nullptr;  // One bit each, clear for a null. May itself be null.
  int64_t first_bit = 0;                // Of `validity`, and of kBits.

  bool holds_text() const {
    return layout == Layout::kOffsets || layout == Layout::kViews || items.dtype == DType::kString;
  }

  bool is_null(int64_t index) const {
    return layout == Layout::kNulls || (validity != nullptr && !bit(validity, index));
  }

  std::string_view text(int64_t index) const;

  // For numbers. A null is NaN.
  template <class T>
  void read(int64_t first, int64_t count, T* values) const;

 private:
  bool bit(const std::byte* bits, int64_t index) const {
    return (static_cast<int>(bits[(first_bit + index) / 8]) >> (first_bit + index) % 8 & 1) != 0;
  }
};

// With a dictionary, the cells are places in it, and a negative one is a null.
struct Chunk {
  Cells cells;
  std::optional<Cells> dictionary = std::nullopt;

  // Whether those places are the categories' codes, for a model that has no names for them.
  bool has_codes = false;
};

struct Frame {
  struct Column {
    std::string name;
    std::string unreadable_type = {};  // "the type x"; an error only if it is needed.
  };

  std::vector<Column> columns;
  bool has_names = true;

  // The rows come in batches: the first row of each and then the count of all, and batch by batch
  // the chunk of each column.
  std::vector<int64_t> starts{0};
  std::vector<Chunk> chunks;

  std::shared_ptr<void> owner = nullptr;  // Of the cells, unless the caller is.

  int64_t rows() const { return starts.back(); }
};

// Compressed sparse rows.
struct Sparse {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t entries = 0;
  Strided starts;  // Of each row's entries, and then the end of the last.
  Strided entry_columns;
  Strided values;
};

}  // namespace sprat::forest
