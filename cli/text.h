// Messages and reports for people.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::cli {

template <class... Args>
[[noreturn]] void fail(sprat_status status, fmt::format_string<Args...> format,
                       Args&&... arguments) {
  throw Error(status, fmt::format(format, std::forward<Args>(arguments)...));
}

// Names and metadata come from files, so control characters are escaped.
void write_line(std::FILE* stream, std::string_view text);

template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... arguments) {
  write_line(stdout, fmt::format(format, std::forward<Args>(arguments)...));
}

// No parts for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);

// Nothing unless the whole text is a number of that type.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// "float32 [1, 3, 224, 224]"
std::string type_text(sprat_dtype dtype, std::span<const int64_t> shape);

// "x", "mask"
std::string names_text(Model::Specs specs);

std::string bytes_text(double bytes);
std::string seconds_text(double seconds);

}  // namespace sprat::cli
