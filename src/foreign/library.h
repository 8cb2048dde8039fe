#pragma once

#include <span>

#include "core/error.h"
#include "core/os.h"

namespace sprat::foreign {

// A model's shared library, opened from a copy of its own. Opening one runs its code.
class Library {
 public:
  explicit Library(std::span<const std::byte> bytes);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { os::close_library(handle_); }

  // The name under which the loader knows it.
  std::filesystem::path path() const { return copy_.path(); }

  // A function or a variable; null if there is none.
  template <class T>
  T* find(const char* name) const {
    return reinterpret_cast<T*>(os::find_symbol(handle_, name));
  }

  template <class T>
  T* get(const char* name) const {
    T* symbol = find<T>(name);
    if (symbol == nullptr) fail(Fault::kModel, "its library has no function {}", name);
    return symbol;
  }

  // Fills a pointer through which the library calls its host, if it has one of that name.
  template <class Function>
  void provide(const char* name, Function* function) const {
    if (auto** pointer = find<Function*>(name)) *pointer = function;
  }

 private:
  os::LibraryCopy copy_;
  void* handle_;
};

}  // namespace sprat::foreign
