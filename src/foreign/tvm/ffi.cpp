#include "foreign/tvm/ffi.h"

#include <fmt/format.h>

#include "core/os.h"
#include "core/packages.h"

namespace sprat::foreign::tvm {
namespace {

namespace fs = std::filesystem;

constexpr auto kFunction = static_cast<Kind>(68);

// TVMFFIByteArray.
struct Bytes {
  const char* data;
  size_t size;
};

// An object's fields follow its reference counts, its type and its deleter.
template <class Fields>
const Fields& fields_of(const void* object) {
  constexpr size_t kHeaderBytes = 24;
  return *reinterpret_cast<const Fields*>(static_cast<const std::byte*>(object) + kHeaderBytes);
}

// A copy that the process has open comes first, since two would each keep their own registry.
// Null if there is none anywhere.
void* open(const std::string& name, std::string_view package, std::string& cause) {
  std::string ignored;
  if (os::open_library(name, ignored, os::Linking::kIfOpen) == nullptr) {
    std::vector<fs::path> folders;
    if (const auto own = os::environment("TVM_LIBRARY_PATH")) folders.emplace_back(*own);
    for (const fs::path& folder : package_folders(package)) folders.push_back(folder / "lib");
    for (const fs::path& folder : folders) {
      if (std::error_code absent; !folder.empty() && fs::exists(folder / name, absent)) {
        return os::open_library(folder / name, cause, os::Linking::kShared);
      }
    }
  }
  return os::open_library(name, cause, os::Linking::kShared);
}

void* open_core(const char* name, std::string_view package) {
  std::string cause;
  if (void* library = open(name, package, cause)) return library;
  fail(Fault::kModel,
       "it needs TVM's runtime, which cannot be opened ({}); `pip install apache-tvm` provides it, "
       "or TVM_LIBRARY_PATH names its folder",
       cause);
}

class Api {
 public:
  static const Api& instance() {
    static const Api kApi;
    return kApi;
  }

 private:
  Api() {
    // Only some models use what is in this one, such as sorting.
    std::string ignored;
    open_core("libtvm_runtime.so", "tvm");
    open("libtvm_runtime_extra.so", "tvm", ignored);
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* symbol = os::find_symbol(library_, name)) return reinterpret_cast<Function*>(symbol);
    fail(Fault::kModel, "TVM's runtime is of a version that has no {}", name);
  }

  // The layouts here are those of the interface's version 0.1.
  static void* checked(void* library) {
    std::array<uint32_t, 3> version{};
    if (void* get = os::find_symbol(library, "TVMFFIGetVersion")) {
      reinterpret_cast<void (*)(uint32_t*)>(get)(version.data());
    }
    if (version[0] == 0 && version[1] == 1) return library;
    fail(Fault::kModel, "libtvm_ffi.so has version {}, but Sprat knows only 0.1",
         fmt::format("{}", fmt::join(version, ".")));
  }

  void* library_ = checked(open_core("libtvm_ffi.so", "tvm_ffi"));

 public:
  int (*get_global)(const Bytes*,
                    void**) = find<int(const Bytes*, void**)>("TVMFFIFunctionGetGlobal");
  int (*call)(void*, const Any*, int32_t,
              Any*) = find<int(void*, const Any*, int32_t, Any*)>("TVMFFIFunctionCall");
  int (*release)(void*) = find<int(void*)>("TVMFFIObjectDecRef");
  void (*take_error)(void**) = find<void(void**)>("TVMFFIErrorMoveFromRaised");
};

void check(int status) {
  if (status == 0) return;
  struct ErrorFields {
    Bytes kind;
    Bytes message;
  };
  void* raised = nullptr;
  Api::instance().take_error(&raised);
  // A kernel that fails on another thread raises its error there.
  if (raised == nullptr) fail(Fault::kModel, "a call to TVM failed with code {}", status);
  const std::unique_ptr<void, int (*)(void*)> error(raised, Api::instance().release);
  const Bytes& message = fields_of<ErrorFields>(raised).message;
  const std::string_view text(message.data, message.size);
  fail(Fault::kModel, "TVM says: {}", text.substr(0, text.find_last_not_of(" \n") + 1));
}

// None if the runtime has no such function.
Object find_global(std::string_view name) {
  const Bytes key{name.data(), name.size()};
  Any function;
  check(Api::instance().get_global(&key, &function.pointer));
  if (function.pointer != nullptr) function.kind = kFunction;
  return Object(function);
}

}  // namespace

Object::~Object() {
  if (kind() >= Kind::kFirstObject) Api::instance().release(value_.pointer);
}

const DLTensor& Object::tensor() const { return fields_of<DLTensor>(value_.pointer); }

Object Object::call(std::span<const Any> arguments) const {
  if (kind() != kFunction) fail(Fault::kModel, "its library lacks a function that TVM gives all");
  Any result;
  check(Api::instance().call(value_.pointer, arguments.data(),
                             static_cast<int32_t>(arguments.size()), &result));
  return Object(result);
}

void open_runtime(std::string_view device) {
  const std::string api = fmt::format("device_api.{}", device);
  if (find_global(api).kind() == kFunction) return;
  std::string cause = "its library does not register the device";
  open(fmt::format("libtvm_runtime_{}.so", device), "tvm", cause);
  if (find_global(api).kind() == kFunction) return;
  fail(Fault::kDevice, "this build of TVM's runtime cannot use {}: {}", device, cause);
}

Object global(std::string_view name) {
  Object function = find_global(name);
  if (function.kind() == kFunction) return function;
  fail(Fault::kModel, "TVM's runtime is of a version that has no {}", name);
}

}  // namespace sprat::foreign::tvm
