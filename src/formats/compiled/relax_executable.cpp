#include "formats/compiled/relax_executable.h"

#include "foreign/tvm/ffi.h"

namespace sprat::compiled {
namespace {

using foreign::tvm::Kind;

constexpr uint64_t kMagic = 0xD225DE2F4214151D;
constexpr uint64_t kMagicWithScopes = 0xD225DE2F4214151E;
constexpr std::string_view kVersion = "0.14";

RelaxExecutable::Function read_function(Cursor& cursor) {
  constexpr int32_t kBytecode = 1;
  RelaxExecutable::Function function{};
  function.is_bytecode = cursor.read<int32_t>() == kBytecode;
  function.name = cursor.text();
  function.begin = cursor.read<int64_t>();
  function.end = cursor.read<int64_t>();
  cursor.take(2, sizeof(int64_t));  // How many arguments and registers it has.
  function.parameters = cursor.texts();
  return function;
}

// Empty for a kind that is newer than this reader.
std::optional<RelaxExecutable::Constant> read_constant(Cursor& cursor) {
  switch (cursor.read<Kind>()) {
    case Kind::kTensor: return read_tensor(cursor);
    case Kind::kShape: return cursor.read<int64_t>(cursor.length());
    case Kind::kDataType: return read_dtype(cursor);
    case Kind::kString: cursor.text(); return std::monostate();
    case Kind::kInteger:
    case Kind::kFloat: cursor.take(sizeof(int64_t)); return std::monostate();
    default: return std::nullopt;
  }
}

}  // namespace

std::map<std::string_view, std::string_view> read_modules(std::string_view packed) {
  Cursor cursor(Cursor(packed).text());
  // The tree of imports comes first: where each module's children start, and then those.
  const uint64_t bounds = cursor.read<uint64_t>(cursor.length()).size();
  cursor.take(cursor.length(), sizeof(uint64_t));
  std::map<std::string_view, std::string_view> modules;
  for (uint64_t i = 1; i < bounds; ++i) {
    const std::string_view kind = cursor.text();
    if (kind != "_lib") modules[kind] = cursor.text();
  }
  return modules;
}

std::optional<RelaxExecutable> read_relax_executable(std::string_view module) {
  Cursor cursor(module);
  const auto magic = cursor.read<uint64_t>();
  if ((magic != kMagic && magic != kMagicWithScopes) || cursor.text() != kVersion) {
    return std::nullopt;
  }
  RelaxExecutable executable;
  for (uint64_t count = cursor.length(); count > 0; --count) {
    executable.functions.push_back(read_function(cursor));
  }
  for (uint64_t scopes = magic == kMagic ? 0 : cursor.length(); scopes > 0; --scopes) {
    cursor.take(sizeof(int64_t));
    cursor.text();
  }
  for (uint64_t count = cursor.length(); count > 0; --count) {
    std::optional<RelaxExecutable::Constant> constant = read_constant(cursor);
    if (!constant) return std::nullopt;
    executable.constants.push_back(std::move(*constant));
  }
  executable.offsets = cursor.read<int64_t>(cursor.length());
  executable.words = cursor.read<int64_t>(cursor.length());
  return executable;
}

}  // namespace sprat::compiled
