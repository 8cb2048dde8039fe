#include "shape_flag.h"

#include "text.h"

namespace sprat::cli {
namespace {

std::optional<Range> parse_axis(std::string_view text) {
  if (text == "?") return Range();
  std::vector<int64_t> sizes;
  for (const std::string_view part : split(text, ':')) {
    if (sizes.emplace_back(parse_number<int64_t>(part).value_or(-1)) < 0) return std::nullopt;
  }
  if (sizes.size() == 1) return Range(sizes[0]);
  if (sizes.size() == 3) return Range(sizes[0], sizes[1], sizes[2]);
  return std::nullopt;
}

}  // namespace

void add_shape(const std::string& flag, ModelOptions& options) {
  const size_t equals = flag.rfind('=');
  if (equals == std::string::npos) {
    fail(SPRAT_USAGE_ERROR, R"(--shape "{}" must start with an input's name and "=")", flag);
  }
  const auto [entry, is_new] = options.shapes.try_emplace(flag.substr(0, equals));
  if (!is_new) fail(SPRAT_USAGE_ERROR, R"(input "{}" is given two shapes)", entry->first);
  const std::string_view text = std::string_view(flag).substr(equals + 1);
  for (const std::string_view axis : split(text, ',')) {
    const std::optional<Range> range = parse_axis(axis);
    if (!range) {
      fail(SPRAT_USAGE_ERROR, R"(--shape takes axes such as 1:4:8,3,224,?, not "{}")", text);
    }
    entry->second.push_back(*range);
  }
}

}  // namespace sprat::cli
