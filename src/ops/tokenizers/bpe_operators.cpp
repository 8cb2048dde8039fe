// GPT2Tokenizer, RobertaTokenizer and CLIPTokenizer: a batch of texts, padded to one length.
#include "ops/extensions/domains.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/tokenizers/batch.h"
#include "ops/tokenizers/byte_pairs.h"
#include "ops/tokenizers/special_tokens.h"
#include "ops/tokenizers/word_cache.h"
#include "ops/tokenizers/words.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using text::Token;
using text::Tokens;

enum class Family { kGpt2, kRoberta, kClip };

class Bpe {
 public:
  Bpe(const Node& node, Family family)
      : family_(family),
        padding_length_(node.attributes.get<int64_t>("padding_length", -1)),
        needs_offsets_(text::is_used(node, 2)) {
    const Attributes& attributes = node.attributes;
    const int64_t shortest = family == Family::kGpt2 ? 1 : 2;
    if (padding_length_ != -1 && padding_length_ < shortest) {
      fail(Fault::kModel, "padding_length is {}, but must be -1 or at least {}", padding_length_,
           shortest);
    }
    if (family == Family::kGpt2) choice_index(attributes, "model_name", {"GPT2", "CodeGen"});
    text::Vocabulary vocabulary = text::read_vocabulary(attributes.get<std::string>("vocab"));
    add_tokens(attributes.get<std::string>("added_token", ""), vocabulary);
    add_special_tokens(vocabulary);
    const bool is_clip = family == Family::kClip;
    pairs_.emplace(vocabulary, attributes.get<std::string>("merges"), is_clip ? "</w>" : "",
                   is_clip ? last_ : -1);
  }

  // Ids, a mask and offsets.
  std::vector<Datum> run(const Call& call) const {
    const std::vector<Tokens> rows = text::encode_all(
        call, [this](std::string_view text, Tokens& tokens) { encode(text, tokens); });
    int64_t length = std::max<int64_t>(padding_length_, 0);
    for (const Tokens& row : rows) length = std::max(length, std::ssize(row));
    Shape shape = call.tensor(0).shape();
    shape.push_back(length);
    const Tensor ids(DType::kInt64, shape, call.allocator, kResults);
    const Tensor mask(DType::kInt64, shape, call.allocator, kResults);
    shape.push_back(2);
    const Tensor offsets =
        needs_offsets_ ? Tensor(DType::kInt64, shape, call.allocator, kResults) : Tensor();
    int64_t at = 0;
    for (const Tokens& row : rows) {
      for (int64_t i = 0; i < length; ++i, ++at) {
        const Token token = i < std::ssize(row) ? row[i] : Token{padding_};
        ids.data<int64_t>()[at] = token.id;
        mask.data<int64_t>()[at] = i < std::ssize(row) ? 1 : 0;
        if (!needs_offsets_) continue;
        offsets.data<int64_t>()[2 * at] = token.begin;
        offsets.data<int64_t>()[2 * at + 1] = token.end;
      }
    }
    return {ids, mask, offsets};
  }

 private:
  // Each line is token=id.
  void add_tokens(std::string_view lines, text::Vocabulary& vocabulary) {
    if (text::with_replacements(lines) != lines) {
      fail(Fault::kModel, "attribute \"added_token\" is not valid UTF-8");
    }
    for (const std::string_view line : text::lines_of(lines)) {
      const size_t sign = std::min(line.rfind('='), line.size());
      const int32_t id =
          text::parse_id(line.substr(std::min(sign + 1, line.size())), "added_token", line);
      const std::string token(line.substr(0, sign));
      vocabulary.emplace(token, id);
      specials_.add(family_ == Family::kClip ? text::ClipText(token).text : token, id);
    }
  }

  void add_special_tokens(const text::Vocabulary& vocabulary) {
    const auto special = [&](const char* token, bool is_needed) {
      const auto found = vocabulary.find(token);
      if (found == vocabulary.end() && is_needed) {
        fail(Fault::kModel, "its vocabulary does not have \"{}\"", token);
      }
      if (found == vocabulary.end()) return -1;
      specials_.add(token, found->second);
      return found->second;
    };
    if (family_ == Family::kGpt2) {
      special("<|endoftext|>", false);
    } else if (family_ == Family::kClip) {
      first_ = special("<|startoftext|>", true);
      last_ = padding_ = special("<|endoftext|>", true);
    } else {
      first_ = special("<s>", true);
      last_ = special("</s>", true);
      padding_ = special("<pad>", true);
      special("<unk>", false);
      specials_.let_take_space(special("<mask>", false));
    }
  }

  void encode(std::string_view text, Tokens& tokens) const {
    if (family_ == Family::kClip) {
      const text::ClipText read(text);
      encode_words(read.text, tokens);
      for (Token& token : tokens) {
        token = {token.id, read.sources[token.begin].begin, read.sources[token.end - 1].end};
      }
    } else {
      encode_words(text, tokens);
    }
    const bool has_ends = family_ != Family::kGpt2;
    if (padding_length_ > 0) {
      tokens.resize(std::min<size_t>(tokens.size(), padding_length_ - (has_ends ? 2 : 0)));
    }
    if (needs_offsets_ && family_ == Family::kRoberta) trim_spaces(text, tokens);
    if (needs_offsets_) text::count_characters(text, tokens);
    if (!has_ends) return;
    tokens.insert(tokens.begin(), {first_});
    tokens.push_back({last_});
  }

  void encode_words(std::string_view whole, Tokens& tokens) const {
    text::WordCaches::Lease cache(caches_);
    text::BytePairs::Scratch scratch;
    const auto merge = [&](std::string_view word) { pairs_->encode(word, scratch, tokens); };
    const bool is_clip = family_ == Family::kClip;
    specials_.split(whole, tokens, [&](size_t begin, size_t end) {
      const std::string_view text = whole.substr(0, end);
      for (size_t next = 0; begin < end; begin = next) {
        next = is_clip ? text::end_of_clip_word(text, begin) : text::end_of_gpt2_word(text, begin);
        if (is_clip && text[begin] == ' ') continue;
        cache.append(text.substr(begin, next - begin), begin, tokens, merge);
      }
    });
  }

  static void trim_spaces(std::string_view text, Tokens& tokens) {
    for (Token& token : tokens) {
      while (token.begin < token.end && text[token.begin] == ' ') ++token.begin;
      while (token.begin < token.end && text[token.end - 1] == ' ') --token.end;
    }
  }

  Family family_;
  int64_t padding_length_;
  bool needs_offsets_;
  int32_t first_ = 0;
  int32_t last_ = 0;
  int32_t padding_ = 0;
  text::SpecialTokens specials_;
  std::optional<text::BytePairs> pairs_;
  text::WordCaches caches_;
};

template <Family kFamily>
Computation prepare(const Node& node) {
  return {[bpe = std::make_shared<const Bpe>(node, kFamily)](const Call& call) {
    return bpe->run(call);
  }};
}

template <Family kFamily>
constexpr Operator bpe(std::string_view name) {
  return {.name = name,
          .outputs = {0, 3},
          .attributes = "added_token merges model_name padding_length vocab",
          .prepare = prepare<kFamily>,
          .result_type = type_is<DType::kInt64>};
}

constexpr auto kOperators = in_both_domains(std::array{bpe<Family::kGpt2>("GPT2Tokenizer"),
                                                       bpe<Family::kRoberta>("RobertaTokenizer"),
                                                       bpe<Family::kClip>("CLIPTokenizer")});

}  // namespace

std::span<const Operator> bpe_operators() { return kOperators; }

}  // namespace sprat::ops
