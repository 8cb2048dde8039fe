#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace sprat {

// Who or what is at fault. Numbered as sprat_status.
enum class Fault { kModel = 1, kInput, kDevice, kLimit, kCancelled, kUsage, kInternal };

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

[[noreturn]] void throw_error(Fault fault, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... arguments) {
  throw_error(fault, format, fmt::make_format_args(arguments...));
}

}  // namespace sprat
