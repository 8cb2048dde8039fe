#pragma once

#include "core/error.h"
#include "core/os.h"

namespace sprat::gpu {

// A function of a library that is opened at run time.
template <class Signature>
class Entry;

template <class Result, class... Parameters>
class Entry<Result(Parameters...)> {
 public:
  Entry(void* library, const char* name)
      : name_(name),
        function_(reinterpret_cast<Result (*)(Parameters...)>(os::find_symbol(library, name))) {
    if (function_ == nullptr) fail(Fault::kDevice, "the library is too old: it has no {}", name);
  }

  const char* name() const { return name_; }
  Result operator()(Parameters... arguments) const { return function_(arguments...); }

 private:
  const char* name_;
  Result (*function_)(Parameters...);
};

}  // namespace sprat::gpu
