// TVM's runtime, opened when a model first needs it, and called through its C interface.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace sprat::foreign::tvm {

// TVMFFITypeIndex.
enum class Kind : int32_t {
  kNone = 0,
  kInteger = 1,
  kFloat = 3,
  kPointer = 4,
  kDataType = 5,
  kDevice = 6,
  kText = 8,
  kFirstObject = 64,
  kString = 65,
  kShape = 69,
  kTensor = 70,
  kArray = 71,
};

// TVMFFIAny. It owns nothing.
struct Any {
  // NOLINTBEGIN(google-explicit-constructor): each is an argument as it stands.
  Any() = default;
  Any(int64_t value) : kind(Kind::kInteger), integer(value) {}
  Any(void* value) : kind(Kind::kPointer), pointer(value) {}
  Any(const char* value) : kind(Kind::kText), text(value) {}
  Any(DLDevice value) : kind(Kind::kDevice), device(value) {}
  Any(DLDataType value) : kind(Kind::kDataType) { dtype = value; }  // The rest stays zero.
  // NOLINTEND(google-explicit-constructor)

  Kind kind = Kind::kNone;
  uint32_t padding = 0;
  union {
    int64_t integer = 0;
    void* pointer;
    const char* text;
    DLDevice device;
    DLDataType dtype;
  };
};

// What a call has returned: a number, a function, a module, a tensor and so on.
class Object {
 public:
  Object() = default;
  explicit Object(Any owned) : value_(owned) {}
  Object(Object&& other) noexcept : value_(std::exchange(other.value_, {})) {}
  Object& operator=(Object&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  // NOLINTNEXTLINE(google-explicit-constructor): an object is an argument as it stands.
  operator Any() const { return value_; }

  Kind kind() const { return value_.kind; }
  int64_t integer() const { return value_.integer; }
  const DLTensor& tensor() const;

  // Calls a function. If it fails, that is a model error in TVM's words.
  Object call(std::span<const Any> arguments) const;
  Object operator()(std::initializer_list<Any> arguments) const { return call(arguments); }

 private:
  Any value_;
};

// Opens the runtime, with its support for one kind of device, such as "cuda".
void open_runtime(std::string_view device);

// A function that the runtime must have.
Object global(std::string_view name);

}  // namespace sprat::foreign::tvm
