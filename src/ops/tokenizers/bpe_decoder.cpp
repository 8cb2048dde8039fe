// BpeDecoder: from the ids of a byte-level tokenizer back to text.

#include "core/keyed_hash.h"
#include "ops/extensions/domains.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/tokenizers/batch.h"
#include "ops/tokenizers/unicode.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

// Calls take(number, rest, line) for each line, where a tab comes before the rest.
template <class Take>
void read_numbered(const Attributes& attributes, std::string_view name, const Take& take) {
  const std::string lines = attributes.get<std::string>(name, "");
  for (const std::string_view line : text::lines_of(lines)) {
    const size_t tab = std::min(line.find('\t'), line.size());
    take(text::parse_id(line.substr(0, tab), name, line),
         line.substr(std::min(tab + 1, line.size())), line);
  }
}

class Decoder {
 public:
  explicit Decoder(const Attributes& attributes)
      : unknown_(attributes.get<std::string>("unk_token", "<|endoftext|>")),
        skips_specials_(flag(attributes, "skip_special_tokens")),
        spaces_specials_(flag(attributes, "whitespace_token")) {
    read_tokens(attributes.get<std::string>("id_vocab"), read_bytes(attributes));
    read_numbered(
        attributes, "added_tokens",
        [&](int32_t id, std::string_view token, std::string_view) { added_[id] = token; });
    read_numbered(attributes, "all_special_ids",
                  [&](int32_t id, std::string_view, std::string_view) { specials_.insert(id); });
    text::check_token_length(unknown_);
    for (const std::string& token : tokens_) text::check_token_length(token);
    for (const auto& entry : added_) text::check_token_length(entry.second);
  }

  std::string decode(std::span<const int64_t> ids) const {
    std::string bytes;
    bool is_after_special = true;
    bool is_after_word = false;
    for (size_t i = 0; i < ids.size(); ++i) {
      const bool is_special = specials_.contains(ids[i]);
      const std::string* found = find(ids[i]);
      if (skips_specials_ && (is_special || found == nullptr)) continue;
      std::string_view token = found != nullptr ? *found : unknown_;
      if (is_after_word || (spaces_specials_ && is_special && !is_after_special)) bytes += ' ';
      // CLIP marks the ends of words, where others keep the spaces.
      is_after_word = token.ends_with(kWordEnd);
      bytes += token.substr(0, token.size() - (is_after_word ? kWordEnd.size() : 0));
      if (spaces_specials_ && is_special && i + 1 < ids.size()) bytes += ' ';
      is_after_special = is_special;
    }
    return text::with_replacements(bytes);
  }

 private:
  static constexpr std::string_view kWordEnd = "</w>";

  using Bytes = KeyedMap<int64_t, char>;

  static Bytes read_bytes(const Attributes& attributes) {
    Bytes bytes;
    read_numbered(attributes, "byte_decoder",
                  [&](int32_t character, std::string_view rest, std::string_view line) {
                    const int32_t byte = text::parse_id(rest, "byte_decoder", line);
                    if (byte <= UINT8_MAX) bytes[character] = static_cast<char>(byte);
                  });
    if (bytes.size() != 256) {
      fail(Fault::kModel, "its byte_decoder spells {} bytes, but must spell all 256", bytes.size());
    }
    return bytes;
  }

  // An empty line keeps its id.
  void read_tokens(std::string_view lines, const Bytes& bytes) {
    if (lines.empty() || text::with_replacements(lines) != lines) {
      fail(Fault::kModel, "its id_vocab is empty, or is not valid UTF-8");
    }
    constexpr char32_t kByteOrderMark = 0xfeff;
    tokens_.emplace_back();
    for (size_t at = 0; at < lines.size();) {
      const char32_t character = text::read_character(lines, at);
      if (const auto found = bytes.find(int64_t{character}); found != bytes.end()) {
        tokens_.back() += found->second;
      } else if (character == '\n') {
        if (at < lines.size()) tokens_.emplace_back();
      } else if (character != '\r' && character != kByteOrderMark) {
        text::append_character(tokens_.back(), character);
      }
    }
  }

  const std::string* find(int64_t id) const {
    if (const auto found = added_.find(id); found != added_.end()) return &found->second;
    return id >= 0 && id < std::ssize(tokens_) ? &tokens_[id] : nullptr;
  }

  std::vector<std::string> tokens_;
  KeyedMap<int64_t, std::string> added_;
  KeyedSet<int64_t> specials_;
  std::string unknown_;
  bool skips_specials_;
  bool spaces_specials_;
};

Computation prepare(const Node& node) {
  return {[decoder = std::make_shared<const Decoder>(node.attributes)](const Call& call) {
    return only(
        text::decode_all(call, [&](std::span<const int64_t> ids) { return decoder->decode(ids); }));
  }};
}

// onnxruntime-extensions reads bos_token, eos_token and en_normalization too, to no effect.
constexpr auto kOperators = in_both_domains(std::array{
    Operator{.name = "BpeDecoder",
             .attributes = "added_tokens all_special_ids bos_token byte_decoder en_normalization "
                           "eos_token id_vocab skip_special_tokens unk_token whitespace_token",
             .prepare = prepare,
             .result_type = type_is<DType::kString>}});

}  // namespace

std::span<const Operator> bpe_decoder_operators() { return kOperators; }

}  // namespace sprat::ops
