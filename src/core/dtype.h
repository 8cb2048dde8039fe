#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/error.h"

namespace sprat {

// Element types, numbered as in ONNX.
enum class DType : int32_t {
  kUndefined = 0,
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBFloat16,
  kFloat8E4M3Fn,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kUint4,
  kInt4,
  kFloat4E2M1,
  kFloat8E8M0,
  kUint2,
  kInt2,
  kFloat6E2M3,
  kFloat6E3M2,
};

// NumPy's or ml_dtypes' name; "unknown" for a number that is not in the list.
const char* name_of(DType dtype);

// Bytes in one element; 0 for an unknown type. A type narrower than a byte takes a whole one, in
// its low bits, as in ml_dtypes.
size_t size_of(DType dtype);

// An element of a string tensor, laid out as sprat_string. It only refers to its characters, so
// code that moves elements needs no case for strings. All zeros is the empty string.
struct Text {
  const char* data = nullptr;
  size_t size = 0;

  static Text of(std::string_view view) { return {view.data(), view.size()}; }
  std::string_view view() const { return {data, size}; }
};

template <class T>
inline constexpr DType kDTypeOf = DType::kUndefined;
// clang-format off
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <> inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <> inline constexpr DType kDTypeOf<Text> = DType::kString;
// clang-format on

// A set of element types that some code is written for.
template <class First, class... Rest>
struct Types {
  static constexpr bool contains(DType dtype) {
    return ((dtype == kDTypeOf<First>) || ... || (dtype == kDTypeOf<Rest>));
  }

  // Calls `body` with a zero of the C++ type that `dtype` names.
  template <class Body>
  static auto dispatch(DType dtype, Body&& body) {
    if (dtype == kDTypeOf<First>) return body(First{});
    if constexpr (sizeof...(Rest) > 0) {
      return Types<Rest...>::dispatch(dtype, body);
    } else {
      fail(Fault::kModel, "element type {} is not supported here", name_of(dtype));
    }
  }
};

using FloatTypes = Types<float, double>;
using IndexTypes = Types<int64_t, int32_t>;
using NumberTypes =
    Types<float, double, int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t, uint16_t, uint8_t>;

// Every type that a model may compute with.
using ComputeTypes = Types<float, double, int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t,
                           uint16_t, uint8_t, bool>;

}  // namespace sprat
