#include "formats/compiled/tvm_tensors.h"

#include "core/limits.h"
#include "foreign/tvm/types.h"

namespace sprat::compiled {
namespace {

constexpr uint64_t kListMagic = 0xF7E58D4F05049CB7;
constexpr uint64_t kTensorMagic = 0xDD5E40F096B4A13F;

}  // namespace

// A Relax model may compute in a type that never reaches its inputs or outputs.
DType read_dtype(Cursor& cursor) {
  const auto type = cursor.read<DLDataType>();
  try {
    return foreign::tvm::dtype_of(type);
  } catch (const Error&) {
    return DType::kUndefined;
  }
}

SavedTensor read_tensor(Cursor& cursor) {
  if (cursor.read<uint64_t>() != kTensorMagic) fail(Fault::kModel, "a tensor in it is damaged");
  cursor.take(sizeof(uint64_t) + sizeof(DLDevice));
  const auto rank = cursor.read<uint32_t>();
  limits::check_rank(rank);
  SavedTensor tensor{.dtype = read_dtype(cursor)};
  tensor.shape = cursor.read<int64_t>(rank);
  if (std::ranges::any_of(tensor.shape, [](int64_t size) { return size < 0; })) {
    fail(Fault::kModel, "a tensor in it has the shape {}", to_string(tensor.shape));
  }
  tensor.elements = cursor.text();
  return tensor;
}

std::vector<SavedTensor> read_parameters(std::string_view file) {
  Cursor cursor(file);
  if (cursor.read<uint64_t>() != kListMagic) {
    fail(Fault::kModel, "it is not a list of parameters from TVM");
  }
  cursor.take(sizeof(uint64_t));
  const std::vector<std::string_view> names = cursor.texts();
  if (cursor.length() != names.size()) fail(Fault::kModel, "it has not one tensor for each name");
  std::vector<SavedTensor> tensors;
  for (const std::string_view name : names) tensors.emplace_back(read_tensor(cursor)).name = name;
  return tensors;
}

}  // namespace sprat::compiled
