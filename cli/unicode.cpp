#include "unicode.h"

#include <utf8proc.h>

#include <cstdlib>

namespace sprat::cli {

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &code);
    if (size < 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string normalised(std::string_view text, bool folds_case) {
  const int options =
      UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE | (folds_case ? UTF8PROC_CASEFOLD : 0);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(options));
  std::string result(size < 0 ? text : std::string_view(reinterpret_cast<char*>(mapped), size));
  std::free(mapped);
  return result;
}

}  // namespace sprat::cli
