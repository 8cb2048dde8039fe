#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <string_view>
#include <utility>

#include "sprat/sprat.hpp"

namespace sprat::python {

namespace nb = nanobind;

template <class... Args>
[[noreturn]] void fail(sprat_status status, fmt::format_string<Args...> format,
                       Args&&... arguments) {
  throw Error(status, fmt::format(format, std::forward<Args>(arguments)...));
}

// A file may hold text that is not UTF-8; such bytes come out as escapes.
nb::str to_python(std::string_view text);

// The UTF-8 of an input's or output's name, which lives as long as `name`.
const char* name_to_c(nb::handle name);

// Makes each Error that reaches Python the class of sprat._errors that stands for its status.
void translate_errors();

}  // namespace sprat::python
