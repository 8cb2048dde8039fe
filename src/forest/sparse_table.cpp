#include <algorithm>
#include <array>

#include "forest/encoder.h"
#include "forest/tables.h"

namespace sprat::forest {
namespace {

class SparseTable final : public TableOf<SparseTable> {
 public:
  SparseTable(const Sparse& sparse, const Schema& schema)
      : TableOf(sparse.rows, sparse.values.has_doubles()), sparse_(sparse), schema_(schema) {}

  template <class T>
  void fill(const Selection& selection, int64_t first, const Block<T>& block) const {
    fill_with(static_cast<T>(schema_.absent), block.values, selection.size() * block.stride);
    for (int64_t row = 0; row < block.rows; ++row) read_row(selection, first + row, row, block);
    if (!schema_.encodes_arrays) return;
    for (int64_t channel = 0; channel < selection.size(); ++channel) {
      const Encoder encoder(schema_, selection.features()[channel], /*is_array=*/true);
      for (T& value : std::span(block.channel(channel), block.rows)) {
        const std::optional<double> number = encoder.encode(value);
        if (!number) {
          fail(Fault::kInput, "row {} of column {} has {}, {}",
               first + (&value - block.channel(channel)), selection.features()[channel], value,
               encoder.complaint());
        }
        value = static_cast<T>(*number);
      }
    }
  }

 private:
  // In stretches of a fixed length, which the compiler stores as vectors.
  template <class T>
  static void fill_with(T value, T* values, int64_t count) {
    constexpr int64_t kStretch = 16;
    for (; count >= kStretch; count -= kStretch) values = std::fill_n(values, kStretch, value);
    std::fill_n(values, count, value);
  }

  template <class T>
  void read_row(const Selection& selection, int64_t row, int64_t place,
                const Block<T>& block) const {
    const int64_t begin = sparse_.starts.integer(row);
    const int64_t end = sparse_.starts.integer(row + 1);
    if (begin < 0 || end < begin || end > sparse_.entries) {
      fail(Fault::kInput, "row {} of the sparse matrix has entries {} to {}, but there are {}", row,
           begin, end, sparse_.entries);
    }
    // scikit-learn adds them only in converting to float32.
    const bool sums = schema_.sums_repeats && sparse_.values.dtype != DType::kFloat32;
    std::array<T, 256> values;
    for (int64_t first = begin; first < end; first += std::ssize(values)) {
      const int64_t count = std::min(end - first, std::ssize(values));
      sparse_.values.read(first, count, values.data());
      for (int64_t i = 0; i < count; ++i) {
        const int64_t column = sparse_.entry_columns.integer(first + i);
        if (column < 0 || column >= sparse_.columns) {
          fail(Fault::kInput, "row {} of the sparse matrix has column {}, but there are {}", row,
               column, sparse_.columns);
        }
        selection.for_channels_of(column, [&](int32_t channel) {
          T& value = block.channel(channel)[place];
          value = sums ? value + values[i] : values[i];
        });
      }
    }
  }

  Sparse sparse_;
  const Schema& schema_;
};

}  // namespace

std::shared_ptr<const Table> table_of(const Sparse& sparse, const Schema& schema) {
  return std::make_shared<SparseTable>(sparse, schema);
}

}  // namespace sprat::forest
