#include "ops/tokenizers/byte_pairs.h"

#include <algorithm>

#include "core/error.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops::text {
namespace {

// GPT-2's files spell a byte as itself if it is visible in Latin-1, and the rest from U+0100 on.
std::array<std::string, 256> byte_spellings() {
  std::array<std::string, 256> spellings;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < spellings.size(); ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    append_character(spellings[byte], is_visible ? byte : spare++);
  }
  return spellings;
}

}  // namespace

BytePairs::BytePairs(const Vocabulary& vocabulary, std::string_view merges,
                     std::string_view word_end, int32_t unknown) {
  const auto id_or = [&](const std::string& token, int32_t otherwise) {
    const auto found = vocabulary.find(token);
    return found != vocabulary.end() ? found->second : otherwise;
  };
  std::array<std::string, 256> spellings = byte_spellings();
  for (size_t byte = 0; byte < spellings.size(); ++byte) {
    byte_ids_[byte] = id_or(spellings[byte], unknown);
    last_byte_ids_[byte] = id_or(spellings[byte].append(word_end), unknown);
  }
  int32_t rank = 0;
  for (const std::string_view line : lines_of(merges)) {
    if (line.starts_with("#version")) continue;
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || space != line.rfind(' ')) {
      fail(Fault::kModel, "merge {} is not two tokens with a space between", excerpt(line));
    }
    const auto id_of = [&](const std::string& token) {
      if (const int32_t id = id_or(token, -1); id >= 0) return id;
      fail(Fault::kModel, "merge {} needs token {}, which its vocabulary does not have",
           excerpt(line), excerpt(token));
    };
    const std::string left(line.substr(0, space));
    const std::string right(line.substr(space + 1));
    const std::array ids{id_of(left), id_of(right), id_of(left + right)};
    merges_.at(ids[0], ids[1]) = {rank++, ids[2]};
  }
  if (rank == 0) fail(Fault::kModel, "it has no merges");
}

void BytePairs::encode(std::string_view word, Scratch& scratch, Tokens& tokens) const {
  std::vector<Scratch::Symbol>& symbols = scratch.symbols_;
  std::vector<uint64_t>& queue = scratch.queue_;
  const auto size = static_cast<int32_t>(word.size());
  symbols.resize(size);
  for (int32_t i = 0; i < size; ++i) {
    const auto byte = static_cast<uint8_t>(word[i]);
    symbols[i] = {(i + 1 < size ? byte_ids_ : last_byte_ids_)[byte], i - 1, i + 1};
    if (symbols[i].id < 0)
      fail(Fault::kInput, "its vocabulary has no token for byte {:#04x}", byte);
  }

  const auto merge_at = [&](int32_t at) -> const Merge* {
    if (at < 0 || symbols[at].id < 0 || symbols[at].next == size) return nullptr;
    return merges_.find(symbols[at].id, symbols[symbols[at].next].id);
  };
  const auto offer = [&](int32_t at) {
    const Merge* merge = merge_at(at);
    if (merge == nullptr) return;
    queue.push_back(static_cast<uint64_t>(merge->rank) << 32 | at);
    std::push_heap(queue.begin(), queue.end(), std::greater());
  };
  for (int32_t i = 0; i < size; ++i) offer(i);
  while (!queue.empty()) {
    const auto rank = static_cast<int32_t>(queue.front() >> 32);
    const auto at = static_cast<int32_t>(queue.front());
    std::pop_heap(queue.begin(), queue.end(), std::greater());
    queue.pop_back();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;  // A side has been merged since.
    Scratch::Symbol& right = symbols[symbols[at].next];
    symbols[at].id = merge->id;
    symbols[at].next = right.next;
    right.id = -1;
    if (right.next < size) symbols[right.next].previous = at;
    offer(symbols[at].previous);
    offer(at);
  }

  for (int32_t at = 0; at < size; at = symbols[at].next) {
    tokens.push_back(
        {symbols[at].id, static_cast<uint32_t>(at), static_cast<uint32_t>(symbols[at].next)});
  }
}

}  // namespace sprat::ops::text
