#include "runtime/convert.h"

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "core/checked.h"
#include "core/strided.h"
#include "core/team.h"
#include "ops/cast.h"

namespace sprat {
namespace {

bool is_row_major(const TensorView& tensor) {
  if (tensor.byte_strides.empty()) return true;
  auto stride = static_cast<int64_t>(size_of(tensor.dtype));
  for (size_t axis = tensor.shape.size(); axis-- > 0;) {
    if (tensor.shape[axis] != 1 && tensor.byte_strides[axis] != stride) return false;
    stride *= tensor.shape[axis];
  }
  return true;
}

// Whether `value`, a double or a 64-bit integer, may become a To.
template <class To, class Wide>
bool may_become(Wide value) {
  if constexpr (std::is_floating_point_v<To> && std::is_floating_point_v<Wide>) {
    return true;
  } else {
    // Every 64-bit integer is a long double on both x86-64 and aarch64.
    const auto exact = static_cast<long double>(value);
    return exact >= std::numeric_limits<To>::lowest() && exact <= std::numeric_limits<To>::max() &&
           static_cast<long double>(static_cast<To>(value)) == exact;
  }
}

// Types of 8 bits or fewer are too coarse to round to unasked.
template <class Wide>
bool may_become(Wide value, const NarrowType& type) {
  if (std::is_floating_point_v<Wide> && is_half(type.dtype)) return true;
  const float stored = type.decode(type.encode(static_cast<double>(value)));
  return static_cast<long double>(value) == stored || (std::isnan(value) && std::isnan(stored));
}

template <class Wide>
void narrow(std::span<const Wide> values, DType given, const Spec& spec, std::byte* target) {
  const auto expect = [&](bool fits, Wide value) {
    if (fits) return;
    fail(Fault::kInput, "input \"{}\" is {}, but the model takes {}, which cannot hold {}",
         spec.name, name_of(given), name_of(spec.dtype), value);
  };
  if (const NarrowType* type = NarrowType::find(spec.dtype)) {
    for (const Wide value : values) expect(may_become(value, *type), value);
    return ops::cast_elements(kDTypeOf<Wide>, values.data(), std::ssize(values), spec.dtype,
                              target);
  }
  ComputeTypes::dispatch(spec.dtype, [&]<class To>(To) {
    auto* to = reinterpret_cast<To*>(target);
    for (const Wide value : values) {
      expect(may_become<To>(value), value);
      *to++ = static_cast<To>(value);
    }
  });
}

// Going through three wide types, a block at a time, spares a loop for every pair of types.
template <class Stored, class Decode>
void convert_elements(const StridedLoop<2>& loop, const TensorView& from, const Spec& spec,
                      const Tensor& to, Decode decode) {
  using Number = decltype(decode(Stored{}));
  using Wide = std::conditional_t<std::is_floating_point_v<Number>, double,
                                  std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>>;
  constexpr int64_t kBlock = 512;
  std::array<Wide, kBlock> block;
  const int64_t step = loop.row().strides[1];
  loop.for_each_row([&](const StridedLoop<2>::Offsets& at, int64_t length) {
    const std::byte* source = static_cast<const std::byte*>(from.data) + at[1];
    for (int64_t done = 0; done < length; done += kBlock) {
      const int64_t count = std::min(kBlock, length - done);
      for (int64_t i = 0; i < count; ++i) {
        Stored element;
        std::memcpy(&element, source + (done + i) * step, sizeof(element));
        block[i] = decode(element);
      }
      narrow(std::span<const Wide>(block).first(count), from.dtype, spec,
             to.data() + at[0] + done * size_of(spec.dtype));
    }
  });
}

bool are_bits(std::span<const uint8_t> bytes) {
  // A loop of a fixed length becomes vector instructions.
  std::array<uint8_t, 64> bits{};
  size_t done = 0;
  for (; done + bits.size() <= bytes.size(); done += bits.size()) {
#pragma GCC unroll 4
    for (size_t i = 0; i < bits.size(); ++i) bits[i] |= bytes[done + i];
  }
  const int first = std::reduce(bits.begin(), bits.end(), 0, std::bit_or<>());
  const std::span rest = bytes.subspan(done);
  return std::reduce(rest.begin(), rest.end(), first, std::bit_or<>()) <= 1;
}

}  // namespace

Shape row_major_strides(const Shape& shape, DType dtype) {
  Shape strides = dense_strides(shape);
  for (int64_t& stride : strides) stride *= static_cast<int64_t>(size_of(dtype));
  return strides;
}

Extent extent_of(const TensorView& tensor) {
  const auto dense = static_cast<int64_t>(byte_size(tensor.dtype, tensor.shape));
  if (tensor.byte_strides.empty() || dense == 0) return {0, dense};
  Extent extent{0, static_cast<int64_t>(size_of(tensor.dtype))};
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t reach = checked_mul(tensor.shape[axis] - 1, tensor.byte_strides[axis]);
    extent.bytes = reach < 0 ? checked_sub(extent.bytes, reach) : checked_add(extent.bytes, reach);
    if (reach < 0) extent.begin += reach;
  }
  return extent;
}

bool is_dense(const TensorView& tensor) {
  return tensor.data != nullptr && is_row_major(tensor) &&
         reinterpret_cast<uintptr_t>(tensor.data) % size_of(tensor.dtype) == 0;
}

bool is_usable_as(const TensorView& tensor, DType dtype, Team* team) {
  if (tensor.dtype != dtype || !is_dense(tensor)) return false;
  if (dtype != DType::kBool) return true;
  // A caller's boolean may be any byte, while steps take only 0 and 1.
  const std::span bytes(static_cast<const uint8_t*>(tensor.data), element_count(tensor.shape));
  if (team == nullptr) return are_bits(bytes);
  constexpr int64_t kBytesWorthSharing = 1 << 17;
  std::atomic<bool> are_all_bits = true;
  team->for_ranges(std::ssize(bytes), kBytesWorthSharing, [&](int64_t begin, int64_t end) {
    if (!are_bits(bytes.subspan(begin, end - begin))) are_all_bits = false;
  });
  return are_all_bits;
}

Tensor convert(const TensorView& tensor, const Spec& spec, const Allocator& allocator) {
  const DType given = tensor.dtype;
  if (given != spec.dtype && !(ops::is_number(given) && ops::is_number(spec.dtype))) {
    fail(Fault::kInput, "input \"{}\" is {}, but the model takes {}", spec.name, name_of(given),
         name_of(spec.dtype));
  }
  Tensor result(spec.dtype, tensor.shape, allocator, "converting an input");
  const StridedLoop<2> loop(
      tensor.shape,
      {row_major_strides(tensor.shape, spec.dtype),
       tensor.byte_strides.empty() ? row_major_strides(tensor.shape, given) : tensor.byte_strides});
  if (given == DType::kBool) {
    convert_elements<uint8_t>(loop, tensor, spec, result, [](uint8_t x) { return x != 0; });
  } else if (given == spec.dtype) {
    copy_strided(loop, size_of(given), result.data(), tensor.data, 0, loop.count());
  } else if (const NarrowType* type = NarrowType::find(given)) {
    const auto decode = [type](uint32_t code) { return type->decode(code); };
    if (type->bits > 8) {
      convert_elements<uint16_t>(loop, tensor, spec, result, decode);
    } else {
      convert_elements<uint8_t>(loop, tensor, spec, result, decode);
    }
  } else {
    NumberTypes::dispatch(given, [&]<class T>(T) {
      convert_elements<T>(loop, tensor, spec, result, [](T x) { return +x; });
    });
  }
  return result;
}

}  // namespace sprat
