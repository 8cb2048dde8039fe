// DLR's interface sees Sprat through sprat.h alone, as any program does.
#pragma once

#include <dlpack/dlpack.h>
#include <fmt/core.h>

#include "sprat/dlr.h"
#include "sprat/sprat.hpp"

namespace sprat::dlr {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(arguments)...));
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("argument \"{}\" is null", name);
  return *pointer;
}

using Shape = std::vector<int64_t>;

// -1 if any size is.
int64_t count_of(const Shape& shape);

std::string to_string(const Shape& shape);

// Row-major elements. Copies share them.
struct Array {
  sprat_dtype dtype = SPRAT_UNDEFINED;
  Shape shape = {};
  void* data = nullptr;
  std::shared_ptr<void> owner = nullptr;  // Null if the elements are the client's.

  bool is_set() const { return dtype != SPRAT_UNDEFINED; }
  size_t bytes() const;
  void copy_to(void* target) const;
};

// The program's own functions, if it has set them.
struct Memory {
  DLRMallocFunctionPtr malloc = nullptr;
  DLRMemalignFunctionPtr memalign = nullptr;
  DLRFreeFunctionPtr free = nullptr;

  // The elements are uninitialised.
  Array allocate(sprat_dtype dtype, Shape shape) const;

  // Makes `kept` a copy of `array`, in the memory that it has if that is of the right size.
  void keep(const Array& array, Array& kept) const;
};

// Each refers to the client's elements.
Array view_of(sprat_dtype dtype, const int64_t* shape, int rank, const void* data);
Array view_of(const DLTensor& tensor);

Array adopt(Value result);

DLManagedTensor* to_dlpack(Array array);

}  // namespace sprat::dlr
