#include "ops/tokenizers/wordpiece.h"

#include <algorithm>

#include "ops/rules.h"

namespace sprat::ops::text {
namespace {

// A longer word is unknown, as in BERT. That also bounds the time that one takes.
constexpr size_t kLongestWord = 100;

// Hugging Face's list, which has Extension E start 256 characters late.
bool is_ideograph(char32_t c) {
  const auto in = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  return c >= 0x3400 &&
         (in(0x4e00, 0x9fff) || in(0x3400, 0x4dbf) || in(0xf900, 0xfaff) || in(0x20000, 0x2a6df) ||
          in(0x2a700, 0x2b81f) || in(0x2b920, 0x2ceaf) || in(0x2f800, 0x2fa1f));
}

bool is_dropped(char32_t c, Kind kind) {
  return kind == Kind::kInvisible || c == 0xfffd || c == '\v' || c == '\f' || c == 0x85;
}

bool has_accent(std::string_view token) {
  std::u32string parts;
  for (size_t at = 0; at < token.size();) decompose(read_character(token, at), parts);
  return std::any_of(parts.begin(), parts.end(),
                     [](char32_t c) { return kind_of(c) == Kind::kAccent; });
}

}  // namespace

WordPiece::WordPiece(const Attributes& attributes)
    : cleans_(flag(attributes, "do_basic_tokenize", true)),
      lowers_(flag(attributes, "do_lower_case", true)),
      splits_ideographs_(flag(attributes, "tokenize_chinese_chars", true)) {
  const auto& file = attributes.get<std::string>("vocab_file");
  if (with_replacements(file) != file) fail(Fault::kModel, "its vocabulary is not valid UTF-8");
  const std::vector<std::string_view> tokens = lines_of(file);
  const std::string prefix = attributes.get<std::string>("suffix_indicator", "##");
  for (int32_t id = 0; id < std::ssize(tokens); ++id) {
    starts_.add(tokens[id], id);
    if (tokens[id].starts_with(prefix)) continuations_.add(tokens[id].substr(prefix.size()), id);
  }
  // Exporters write strip_accents=0 where Hugging Face has it unset, which means "if lowering".
  // The vocabulary tells the two apart: it has accents only if the model was trained with them.
  strips_accents_ = flag(attributes, "strip_accents") ||
                    (lowers_ && std::none_of(tokens.begin(), tokens.end(), has_accent));

  const auto special = [&](const char* attribute, const char* otherwise, bool is_needed) {
    const std::string token = attributes.get<std::string>(attribute, otherwise);
    const int32_t id = starts_.find(token);
    if (id >= 0) specials_.add(token, id);
    if (id >= 0 || !is_needed) return id;
    fail(Fault::kModel, "its vocabulary, of {} lines, does not have {}, which is its {}",
         tokens.size(), excerpt(token), attribute);
  };
  unknown_ = special("unk_token", "[UNK]", true);
  first_ = special("cls_token", "[CLS]", true);
  separator_ = special("sep_token", "[SEP]", true);
  special("pad_token", "[PAD]", false);
  special("mask_token", "[MASK]", false);
}

// Gathers normalised characters into words.
class WordPiece::Scanner {
 public:
  Scanner(const WordPiece& model, Tokens& tokens) : model_(model), tokens_(tokens) {}

  void scan(std::string_view text, size_t at) {
    while (at < text.size()) {
      source_.begin = at;
      const char32_t character = read_character(text, at);
      source_.end = at;
      take(character);
    }
    end_word();
  }

 private:
  struct Span {
    uint32_t begin;
    uint32_t end;
  };

  void take(char32_t character) {
    const Kind kind = kind_of(character);
    if (model_.cleans_ && is_dropped(character, kind)) return;
    if (kind == Kind::kSpace) return end_word();
    if (!model_.cleans_) return add(character, false);
    const bool is_alone = model_.splits_ideographs_ && is_ideograph(character);
    if (character < 0x80 || !model_.strips_accents_) {
      return add(character, is_alone || kind == Kind::kPunctuation);
    }
    parts_.clear();
    decompose(character, parts_);
    for (const char32_t part : parts_) {
      const Kind part_kind = kind_of(part);
      if (part_kind != Kind::kAccent) add(part, is_alone || part_kind == Kind::kPunctuation);
    }
  }

  void add(char32_t character, bool is_alone) {
    if (is_alone) end_word();
    size_t from = word_.size();
    if (model_.cleans_ && model_.lowers_) {
      append_lowered(word_, character);
    } else {
      append_character(word_, character);
    }
    for (; from < word_.size(); ++from) sources_.push_back(source_);
    if (is_alone) end_word();
  }

  void end_word() {
    if (word_.empty()) return;
    const size_t first = tokens_.size();
    if (!add_pieces()) {
      tokens_.resize(first);
      tokens_.push_back({model_.unknown_, sources_.front().begin, sources_.back().end});
    }
    word_.clear();
    sources_.clear();
  }

  bool add_pieces() {
    const std::string_view word = word_;
    if (word.size() > kLongestWord &&
        static_cast<size_t>(std::count_if(word.begin(), word.end(), starts_character)) >
            kLongestWord) {
      return false;
    }
    for (size_t at = 0; at < word.size();) {
      const Trie::Match piece =
          (at == 0 ? model_.starts_ : model_.continuations_).longest(word.substr(at));
      if (piece.length == 0) return false;
      tokens_.push_back({piece.id, sources_[at].begin, sources_[at + piece.length - 1].end});
      at += piece.length;
    }
    return true;
  }

  const WordPiece& model_;
  Tokens& tokens_;
  Span source_{};
  std::string word_;
  std::vector<Span> sources_;  // For each byte of the word, the character that it came from.
  std::u32string parts_;
};

void WordPiece::encode(std::string_view text, Tokens& tokens) const {
  Scanner scanner(*this, tokens);
  specials_.split(text, tokens,
                  [&](uint32_t begin, uint32_t end) { scanner.scan(text.substr(0, end), begin); });
}

}  // namespace sprat::ops::text
