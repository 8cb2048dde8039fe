#include "image_flags.h"

#include <cmath>

#include "text.h"

namespace sprat::cli {

void parse_resize(std::string_view text, ImageOptions& options) {
  std::vector<int64_t> sizes;
  for (const std::string_view part : split(text, ',')) {
    sizes.push_back(parse_number<int64_t>(part).value_or(0));
  }
  if (sizes.empty() || sizes.size() > 2 || sizes.front() <= 0 || sizes.back() <= 0) {
    fail(SPRAT_USAGE_ERROR, R"(--resize takes the shorter side or HEIGHT,WIDTH, not "{}")", text);
  }
  if (sizes.size() == 1) {
    options.shorter_side = sizes[0];
  } else {
    options.height = sizes[0];
    options.width = sizes[1];
  }
}

std::vector<float> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<float> numbers;
  for (const std::string_view part : split(text, ',')) {
    const size_t slash = part.find('/');
    double number = parse_number<double>(part.substr(0, slash)).value_or(NAN);
    if (slash != std::string_view::npos) {
      number /= parse_number<double>(part.substr(slash + 1)).value_or(NAN);
    }
    if (!std::isfinite(numbers.emplace_back(number))) {
      fail(SPRAT_USAGE_ERROR, R"({} takes numbers such as 0.5,1/255, not "{}")", flag, text);
    }
  }
  return numbers;
}

}  // namespace sprat::cli
