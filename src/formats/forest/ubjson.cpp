// UBJSON. A general reader makes a value of each number in a typed array, though most are never
// used.
#include "core/limits.h"
#include "formats/forest/json.h"

namespace sprat::forest {
namespace {

using Kind = Json::Kind;

class UbjsonReader {
 public:
  explicit UbjsonReader(std::string_view bytes) : size_(bytes.size()), cursor_(bytes) {}

  Json value(std::string_view key, int depth) {
    if (depth > limits::kNesting) {
      fail(Fault::kLimit, "its UBJSON is nested more than {} deep", limits::kNesting);
    }
    const char marker = cursor_.read<char>();
    switch (marker) {
      case 'Z': return {Kind::kNull, key};
      case 'T': return {Kind::kNumber, key, {"true"}};
      case 'F': return {Kind::kNumber, key, {"false"}};
      case 'S': return {Kind::kString, key, {cursor_.take(length())}};
      case '[': return container({Kind::kArray, key}, ']', depth);
      case '{': return container({Kind::kObject, key}, '}', depth);
      default: return {Kind::kNumber, key, numbers(type_of(marker), 1)};
    }
  }

 private:
  [[noreturn]] void refuse_last_byte() const {
    fail(Fault::kModel, "its UBJSON is wrong at byte {}", size_ - cursor_.rest().size() - 1);
  }

  DType type_of(char marker) const {
    switch (marker) {
      case 'i': return DType::kInt8;
      case 'U':
      case 'C': return DType::kUint8;
      case 'I': return DType::kInt16;
      case 'l': return DType::kInt32;
      case 'L': return DType::kInt64;
      case 'd': return DType::kFloat32;
      case 'D': return DType::kFloat64;
      default: refuse_last_byte();
    }
  }

  Numbers numbers(DType dtype, uint64_t count) {
    return {cursor_.take(count, size_of(dtype)), dtype, true};
  }

  uint64_t length() {
    uint64_t length = 0;
    for (const char byte : numbers(type_of(cursor_.read<char>()), 1).bytes) {
      length = length << 8 | static_cast<uint8_t>(byte);
    }
    return length;
  }

  bool skip(char marker) {
    if (!cursor_.rest().starts_with(marker)) return false;
    cursor_.take(1);
    return true;
  }

  Json container(Json whole, char end, int depth) {
    const bool is_object = whole.kind == Kind::kObject;
    if (!is_object && skip('$')) {
      const DType dtype = type_of(cursor_.read<char>());
      if (cursor_.read<char>() != '#') refuse_last_byte();
      whole.content = numbers(dtype, length());
      return whole;
    }
    const bool is_counted = skip('#');
    const uint64_t count = is_counted ? length() : 0;
    while (is_counted ? whole.items.size() < count : !skip(end)) {
      const std::string_view key = is_object ? cursor_.take(length()) : whole.key;
      whole.items.push_back(value(key, depth + 1));
    }
    return whole;
  }

  size_t size_;
  Cursor cursor_;
};

}  // namespace

JsonFile JsonFile::of_ubjson(std::string_view bytes) {
  JsonFile file;
  file.root_ = UbjsonReader(bytes).value({}, 0);
  return file;
}

}  // namespace sprat::forest
