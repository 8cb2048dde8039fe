#pragma once

#include <string>
#include <string_view>

namespace sprat::cli {

bool is_utf8(std::string_view text);

// One spelling of texts that look the same: NFKC. Bytes that are not UTF-8 stay as they are.
std::string normalised(std::string_view text, bool folds_case = false);

}  // namespace sprat::cli
