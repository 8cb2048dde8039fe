#include "forest/frame.h"

#include <algorithm>
#include <limits>

namespace sprat::forest {

std::string_view Cells::text(int64_t index) const {
  const std::byte* item = items.at(index);
  if (layout == Layout::kStrided) return load<Text>(item).view();
  if (layout == Layout::kOffsets) {
    const int64_t start = items.integer(index);
    return {characters + start, static_cast<size_t>(items.integer(index + 1) - start)};
  }
  constexpr size_t kMostInPlace = 12;
  const size_t size = load<uint32_t>(item);
  if (size <= kMostInPlace) return {reinterpret_cast<const char*>(item + 4), size};
  return {static_cast<const char*>(buffers[load<int32_t>(item + 8)]) + load<int32_t>(item + 12),
          size};
}

template <class T>
void Cells::read(int64_t first, int64_t count, T* values) const {
  if (layout == Layout::kStrided) items.read(first, count, values);
  if (layout == Layout::kBits) {
    for (int64_t i = 0; i < count; ++i) values[i] = bit(items.data, first + i) ? 1 : 0;
  }
  if (layout != Layout::kNulls && validity == nullptr) return;
  for (int64_t i = 0; i < count; ++i) {
    values[i] = is_null(first + i) ? std::numeric_limits<T>::quiet_NaN() : values[i];
  }
}

template void Cells::read(int64_t, int64_t, float*) const;
template void Cells::read(int64_t, int64_t, double*) const;

}  // namespace sprat::forest
