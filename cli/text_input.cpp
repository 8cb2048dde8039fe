#include "text_input.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "json_input.h"
#include "text.h"
#include "unicode.h"

namespace sprat::cli {

std::vector<std::string> lines_of(const Bytes& file) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  std::string_view text(file.data(), file.size());
  if (text.starts_with(kMark)) text.remove_prefix(kMark.size());
  if (!is_utf8(text) || text.find('\0') != std::string_view::npos) {
    fail(SPRAT_INPUT_ERROR, "it is not text in UTF-8; save it in that encoding");
  }
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  while (!lines.empty() && lines.back().find_first_not_of(" \t") == std::string::npos) {
    lines.pop_back();
  }
  return lines;
}

Array strings_for(const sprat_spec& input, const std::vector<std::string>& strings) {
  if (input.kind != SPRAT_TENSOR || input.dtype != SPRAT_STRING) {
    fail(SPRAT_INPUT_ERROR, R"(input "{}" does not take text)", input.name);
  }
  Array array = json_to_array(strings, SPRAT_STRING);
  if (input.rank < 0 || (input.rank == 0 && strings.size() != 1)) return array;
  array.shape.assign(input.rank, 1);
  if (input.rank == 0) return array;
  const int64_t* roomy = std::find_if(input.shape, input.shape + input.rank - 1,
                                      [](int64_t size) { return size != 1; });
  array.shape[roomy - input.shape] = std::ssize(strings);
  return array;
}

}  // namespace sprat::cli
