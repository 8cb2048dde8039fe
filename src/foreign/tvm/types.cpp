#include "foreign/tvm/types.h"

#include <array>

namespace sprat::foreign::tvm {
namespace {

// Codes that are newer than Debian's dlpack.h.
constexpr uint8_t kBoolean = 6;
constexpr uint8_t kFloat8E4M3Fn = 10;
constexpr uint8_t kFloat8E5M2 = 12;

constexpr auto kCodes = std::to_array<std::pair<DType, uint8_t>>({
    {DType::kFloat32, kDLFloat},
    {DType::kFloat64, kDLFloat},
    {DType::kFloat16, kDLFloat},
    {DType::kBFloat16, kDLBfloat},
    {DType::kFloat8E4M3Fn, kFloat8E4M3Fn},
    {DType::kFloat8E5M2, kFloat8E5M2},
    {DType::kInt8, kDLInt},
    {DType::kInt16, kDLInt},
    {DType::kInt32, kDLInt},
    {DType::kInt64, kDLInt},
    {DType::kUint8, kDLUInt},
    {DType::kUint16, kDLUInt},
    {DType::kUint32, kDLUInt},
    {DType::kUint64, kDLUInt},
    {DType::kBool, kBoolean},
});

}  // namespace

DType dtype_of(DLDataType type) {
  if (type.lanes == 1) {
    if (type.code == kOldBoolean.code && type.bits == kOldBoolean.bits) return DType::kBool;
    for (const auto& [dtype, code] : kCodes) {
      if (code == type.code && 8 * size_of(dtype) == type.bits) return dtype;
    }
  }
  fail(Fault::kModel, "the element type with DLPack code {}, {} bits and {} lanes is not supported",
       type.code, type.bits, type.lanes);
}

DType dtype_named(std::string_view name) {
  if (name == "uint1") return DType::kBool;
  for (const auto& entry : kCodes) {
    if (name == name_of(entry.first)) return entry.first;
  }
  fail(Fault::kModel, "the element type \"{}\" is not supported", name);
}

DLDataType to_dlpack(DType dtype) {
  for (const auto& [known, code] : kCodes) {
    if (known == dtype) return {code, static_cast<uint8_t>(8 * size_of(dtype)), 1};
  }
  fail(Fault::kModel, "TVM has no element type {}", name_of(dtype));
}

}  // namespace sprat::foreign::tvm
