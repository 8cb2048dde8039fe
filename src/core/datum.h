#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/tensor.h"

namespace sprat {

// Numbered as sprat_kind.
enum class ValueKind { kTensor, kSequence, kMap, kOptional, kTable };

const char* name_of(ValueKind kind);

class Table;

// Counts what the items of a list take beside their elements, for as long as the result lives.
Buffer room_for_items(size_t count, const Allocator& allocator);

// A value of any kind, in a run. Copies are cheap, and no change to one shows in another.
class Datum {
 public:
  // An operand that is left out.
  Datum() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): a tensor is a value.
  Datum(Tensor tensor) : tensor_(std::move(tensor)) {}

  // A sequence has any number of items and an optional at most one. A map has two: a vector of
  // its keys and a vector of their values.
  Datum(ValueKind kind, std::vector<Datum> items, Buffer room = {});

  // A sequence of maps with the same keys, held as those and a matrix with a row for each map, so
  // that it costs no more than the matrix. It has no items until it is spelt out.
  static Datum of_maps(Tensor keys, Tensor values);
  bool holds_maps() const { return items_ && tensor_.dtype() != DType::kUndefined; }
  const Tensor& map_keys() const;
  const Tensor& map_values() const { return tensor_; }
  Datum map_at(int64_t row) const;

  // The same value with an item for each map.
  Datum spelt_out(Buffer room = {}) const;

  // Rows of features, read where the caller keeps them. Only ever an input.
  explicit Datum(std::shared_ptr<const Table> table)
      : kind_(ValueKind::kTable), table_(std::move(table)) {}

  ValueKind kind() const { return kind_; }
  bool is_absent() const { return !items_ && !table_ && tensor_.dtype() == DType::kUndefined; }

  // Each is a model error for a value of another kind.
  const Tensor& tensor() const;
  const Table& table() const;
  std::span<const Datum> items(ValueKind kind) const;

  // Counts the list, with `added` more items. Copies it only if it is shared, so that appending in
  // a loop takes linear time.
  std::vector<Datum>& edit_items(ValueKind kind, const Allocator& allocator, size_t added = 0);

  // As Tensor's, for everything within.
  void unshare(const Allocator& allocator);
  void hand_over();

 private:
  struct List;

  void expect(ValueKind kind) const;

  ValueKind kind_ = ValueKind::kTensor;
  Tensor tensor_;
  std::shared_ptr<List> items_;
  std::shared_ptr<const Table> table_;
};

}  // namespace sprat
