// SentencePiece trusts the tries of its model: it follows their links unchecked, and gathers the
// matches at a place in the text in an array of a fixed size. Each of these is a model error or a
// limit error unless that is safe.
#pragma once

#include <string_view>
#include <vector>

namespace sprat::ops::text {

[[noreturn]] void refuse_pieces(std::string_view cause);

// A normaliser's precompiled_charsmap.
void check_rules(std::string_view rules);

// The pieces of the type USER_DEFINED.
void check_user_pieces(std::vector<std::string_view> pieces);

}  // namespace sprat::ops::text
