#include "runtime/footprint.h"

#include <algorithm>

namespace sprat {

namespace {

uintptr_t line_of(const char* byte) { return reinterpret_cast<uintptr_t>(byte) / kAlignment; }

}  // namespace

void Footprint::add(const void* start, size_t size) {
  if (size == 0) return;
  const auto* first = static_cast<const char*>(start);
  for (size_t i = 0; i < size; i += kAlignment) bytes_.push_back(first + i);
  bytes_.push_back(first + size - 1);
}

void Footprint::add(const Value& value) {
  add(&value, sizeof(Value));
  add(value.shape);
  if (value.sizes) add(*value.sizes);
  if (!value.constant) return;
  add(value.constant.get(), sizeof(Constant));
  add(value.constant->shape());
}

void Footprint::add(const Node& node) {
  add(&node, sizeof(Node));
  add(node.op, sizeof(Operator));
  add(node.op->name.data(), node.op->name.size());
  for (const std::vector<Value*>* operands : {&node.inputs, &node.outputs}) {
    add(operands->data(), operands->size() * sizeof(void*));
    for (const Value* value : *operands) {
      if (value != nullptr) add(*value);
    }
  }
  for (const auto& entry : node.attributes.entries()) {
    add(&entry, sizeof(entry));
    if (const auto* list = std::get_if<Ints>(&entry.second)) add(*list);
    if (const auto* list = std::get_if<Dims>(&entry.second)) add(*list);
  }
}

void Footprint::finish() {
  std::sort(bytes_.begin(), bytes_.end(), std::less());
  const auto share_line = [](const char* a, const char* b) { return line_of(a) == line_of(b); };
  bytes_.erase(std::unique(bytes_.begin(), bytes_.end(), share_line), bytes_.end());
  bytes_.shrink_to_fit();
}

// These are loads, since a core drops many of so long a run of prefetches.
void Footprint::fetch() const {
  for (const volatile char* byte : bytes_) [[maybe_unused]] const char ignored = *byte;
}

}  // namespace sprat
