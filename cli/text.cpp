#include "text.h"

#include <cctype>

namespace sprat::cli {

void write_line(std::FILE* stream, std::string_view text) {
  std::string line;
  for (const unsigned char character : text) {
    if (std::iscntrl(character) != 0 && character != '\n') {
      line += fmt::format("\\x{:02x}", character);
    } else {
      line += static_cast<char>(character);
    }
  }
  fmt::print(stream, "{}\n", line);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string type_text(sprat_dtype dtype, std::span<const int64_t> shape) {
  return fmt::format("{} [{}]", sprat_dtype_name(dtype), fmt::join(shape, ", "));
}

std::string names_text(Model::Specs specs) {
  std::string text;
  for (const sprat_spec* spec : specs) {
    text += fmt::format(R"({}"{}")", text.empty() ? "" : ", ", spec->name);
  }
  return text.empty() ? "none" : text;
}

std::string bytes_text(double bytes) {
  if (bytes < 1e3) return fmt::format("{:.0f} bytes", bytes);
  if (bytes < 1e6) return fmt::format("{:.1f} kB", bytes / 1e3);
  if (bytes < 1e9) return fmt::format("{:.1f} MB", bytes / 1e6);
  return fmt::format("{:.2f} GB", bytes / 1e9);
}

std::string seconds_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.2f} µs", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

}  // namespace sprat::cli
