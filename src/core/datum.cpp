#include "core/datum.h"
#include "core/checked.h"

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

Buffer room_for_items(size_t count, const Allocator& allocator) {
  constexpr size_t kItemBytes = 256;
  return allocator.reserve(checked_mul(count, kItemBytes), "a list of tensors");
}

struct Datum::List {
  std::vector<Datum> items;
  Buffer room;
};

Datum::Datum(ValueKind kind, std::vector<Datum> items, Buffer room)
    : kind_(kind), items_(std::make_shared<List>(List{std::move(items), std::move(room)})) {}

Datum Datum::of_maps(Tensor keys, Tensor values) {
  Datum maps(ValueKind::kSequence, {std::move(keys)});
  maps.tensor_ = std::move(values);
  return maps;
}

const Tensor& Datum::map_keys() const { return items_->items.front().tensor_; }

Datum Datum::map_at(int64_t row) const {
  return {ValueKind::kMap, {map_keys(), map_values().row(row)}};
}

Datum Datum::spelt_out(Buffer room) const {
  if (!holds_maps()) return *this;
  std::vector<Datum> maps(tensor_.shape()[0]);
  for (size_t row = 0; row < maps.size(); ++row) maps[row] = map_at(static_cast<int64_t>(row));
  return {ValueKind::kSequence, std::move(maps), std::move(room)};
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
  return items_->items;
}

std::vector<Datum>& Datum::edit_items(ValueKind kind, const Allocator& allocator, size_t added) {
  expect(kind);
  const bool is_shared = items_.use_count() > 1;
  if (!is_shared) items_->room = {};
  Buffer room = room_for_items(items_->items.size() + added, allocator);
  if (is_shared) items_ = std::make_shared<List>(List{items_->items, {}});
  items_->room = std::move(room);
  return items_->items;
}

void Datum::unshare(const Allocator& allocator) {
  if (tensor_.dtype() != DType::kUndefined) tensor_.unshare(allocator);
  if (!items_) return;
  for (Datum& item : edit_items(kind_, allocator)) item.unshare(allocator);
}

void Datum::hand_over() {
  if (tensor_.dtype() != DType::kUndefined) tensor_.hand_over();
  if (!items_) return;
  items_->room = {};
  for (Datum& item : items_->items) item.hand_over();
}

}  // namespace sprat
