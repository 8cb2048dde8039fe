#include "core/datum.h"

namespace sprat {

const char* name_of(ValueKind kind) {
  switch (kind) {
    case ValueKind::kTensor: return "tensor";
    case ValueKind::kSequence: return "sequence";
    case ValueKind::kMap: return "map";
    case ValueKind::kOptional: return "optional";
    case ValueKind::kTable: return "table";
  }
  return "unknown";
}

Datum::Datum(ValueKind kind, std::vector<Datum> items)
    : kind_(kind), items_(std::make_shared<std::vector<Datum>>(std::move(items))) {}

Datum Datum::of_maps(Tensor keys, Tensor values) {
  Datum maps(ValueKind::kSequence, {std::move(keys)});
  maps.tensor_ = std::move(values);
  return maps;
}

Datum Datum::map_at(int64_t row) const {
  return {ValueKind::kMap, {map_keys(), map_values().row(row)}};
}

Datum Datum::spelt_out() const {
  if (!holds_maps()) return *this;
  std::vector<Datum> maps(tensor_.shape()[0]);
  for (size_t row = 0; row < maps.size(); ++row) maps[row] = map_at(static_cast<int64_t>(row));
  return {ValueKind::kSequence, std::move(maps)};
}

void Datum::expect(ValueKind kind) const {
  if (is_absent() || kind_ != kind) {
    fail(Fault::kModel, "an operand must be of kind {}, but is {}", name_of(kind),
         is_absent() ? "left out" : fmt::format("of kind {}", name_of(kind_)));
  }
}

const Tensor& Datum::tensor() const {
  expect(ValueKind::kTensor);
  return tensor_;
}

const Table& Datum::table() const {
  expect(ValueKind::kTable);
  return *table_;
}

std::span<const Datum> Datum::items(ValueKind kind) const {
  expect(kind);
  if (holds_maps()) fail(Fault::kInternal, "maps that share their keys are not spelt out");
  return *items_;
}

std::vector<Datum>& Datum::edit_items(ValueKind kind) {
  expect(kind);
  if (items_.use_count() > 1) items_ = std::make_shared<std::vector<Datum>>(*items_);
  return *items_;
}

void Datum::hand_over(const Allocator& allocator) {
  if (kind_ == ValueKind::kTensor) return tensor_.hand_over(allocator);
  if (holds_maps()) tensor_.hand_over(allocator);
  for (Datum& item : edit_items(kind_)) item.hand_over(allocator);
}

}  // namespace sprat
