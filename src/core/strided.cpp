#include "core/strided.h"

#include <cstring>

namespace sprat {
namespace {

// `size` is a compile-time constant for the common widths, which makes each copy one move.
template <class Size>
void copy_elements(const StridedLoop<2>& loop, Size size, std::byte* target,
                   const std::byte* source, int64_t begin, int64_t end) {
  const int64_t target_step = loop.row().strides[0];
  const int64_t source_step = loop.row().strides[1];
  const bool dense = target_step == source_step && target_step == static_cast<int64_t>(size);
  loop.for_each_row(begin, end, [&](const StridedLoop<2>::Offsets& at, int64_t length) {
    std::byte* to = target + at[0];
    const std::byte* from = source + at[1];
    if (dense) {
      std::memcpy(to, from, length * size);
      return;
    }
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(to + i * target_step, from + i * source_step, size);
    }
  });
}

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kWidth;

}  // namespace

void copy_strided(const StridedLoop<2>& loop, size_t element_size, void* target, const void* source,
                  int64_t begin, int64_t end) {
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  switch (element_size) {
    case 1: return copy_elements(loop, kWidth<1>, to, from, begin, end);
    case 2: return copy_elements(loop, kWidth<2>, to, from, begin, end);
    case 4: return copy_elements(loop, kWidth<4>, to, from, begin, end);
    case 8: return copy_elements(loop, kWidth<8>, to, from, begin, end);
    default: return copy_elements(loop, element_size, to, from, begin, end);
  }
}

StridedLoop<2> copy_loop(std::span<const int64_t> shape, size_t element_size, Shape target_strides,
                         Shape source_strides) {
  for (int64_t& stride : target_strides) stride *= static_cast<int64_t>(element_size);
  for (int64_t& stride : source_strides) stride *= static_cast<int64_t>(element_size);
  return {shape, {std::move(target_strides), std::move(source_strides)}};
}

}  // namespace sprat
