#include "core/dtype.h"

#include <array>

namespace sprat {
namespace {

struct Traits {
  const char* name;
  size_t size;
};

constexpr auto kTraits = std::to_array<Traits>({
    {"unknown", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", sizeof(Text)},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"bfloat16", 2},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"uint4", 1},
    {"int4", 1},
    {"float4_e2m1fn", 1},
    {"float8_e8m0fnu", 1},
    {"uint2", 1},
    {"int2", 1},
    {"float6_e2m3fn", 1},
    {"float6_e3m2fn", 1},
});
static_assert(kTraits.size() == static_cast<size_t>(DType::kFloat6E3M2) + 1);

const Traits& traits_of(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kTraits[index < kTraits.size() ? index : 0];
}

}  // namespace

const char* name_of(DType dtype) { return traits_of(dtype).name; }

size_t size_of(DType dtype) { return traits_of(dtype).size; }

}  // namespace sprat
