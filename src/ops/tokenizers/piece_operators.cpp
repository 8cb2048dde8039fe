// SentencepieceTokenizer and SentencepieceDecoder.
#include "ops/extensions/domains.h"
#include "ops/result_types.h"
#include "ops/tokenizers/batch.h"
#include "ops/tokenizers/piece_file.h"
#include "ops/tokenizers/special_tokens.h"
#include "ops/tokenizers/word_cache.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using text::Token;
using text::Tokens;

// Fairseq, and so XLM-RoBERTa, numbers <s>, <pad>, </s> and <unk> first, and <mask> last. The file
// starts with <unk>, <s> and </s>, and has neither of the others.
constexpr int32_t kFairseqPadding = 1;

int32_t to_fairseq(int32_t id) { return id < 3 ? std::array{3, 0, 2}.at(id) : id + 1; }

int64_t from_fairseq(int64_t id) { return id < 4 ? std::array{1, 1, 2, 0}.at(id) : id - 1; }

bool is_set(const Call& call, size_t input, std::string_view name) {
  return call.has_input(input) && only_integer(call.tensor(input), name) != 0;
}

class Tokenizer {
 public:
  explicit Tokenizer(const Node& node) : file_(node.attributes.get<std::string>("model")) {
    for (const auto& [piece, id] : file_.specials) {
      specials_.add(piece, id);
      fairseq_specials_.add(piece, to_fairseq(id));
    }
    fairseq_specials_.add("<pad>", kFairseqPadding);
    fairseq_specials_.add("<mask>", file_.piece_count + 1);
  }

  // All the ids end to end, where each text's ids start, and the byte at which each token starts.
  std::vector<Datum> run(const Call& call) const {
    const bool is_fairseq = is_set(call, 6, "fairseq");
    const std::optional<int32_t> first =
        end_id(call, 3, "add_bos", file_.model->first_id(), is_fairseq);
    const std::optional<int32_t> last =
        end_id(call, 4, "add_eos", file_.model->last_id(), is_fairseq);
    const bool is_reversed = is_set(call, 5, "reverse");
    const std::vector<Tokens> rows =
        text::encode_all(call, [&](std::string_view text, Tokens& row) {
          if (first) row.push_back({*first});
          encode(text, is_fairseq, row);
          if (last) row.push_back({*last, static_cast<uint32_t>(text.size())});
          if (is_reversed) std::reverse(row.begin(), row.end());
        });

    const Tensor starts(DType::kInt64, {std::ssize(rows) + 1}, call.allocator, kResults);
    auto* start = starts.data<int64_t>();
    *start = 0;
    for (const Tokens& row : rows) {
      start[1] = start[0] + std::ssize(row);
      ++start;
    }
    const Tensor ids(DType::kInt32, {*start}, call.allocator, kResults);
    const Tensor places(DType::kInt32, {*start}, call.allocator, kResults);
    int64_t at = 0;
    for (const Tokens& row : rows) {
      for (const Token& token : row) {
        ids.data<int32_t>()[at] = token.id;
        places.data<int32_t>()[at++] = static_cast<int32_t>(token.begin);
      }
    }
    return {ids, starts, places};
  }

 private:
  static std::optional<int32_t> end_id(const Call& call, size_t input, std::string_view name,
                                       int32_t id, bool is_fairseq) {
    if (!is_set(call, input, name)) return std::nullopt;
    if (id < 0) fail(Fault::kInput, "{} is set, but its model has no such piece", name);
    return is_fairseq ? to_fairseq(id) : id;
  }

  void encode(std::string_view text, bool is_fairseq, Tokens& tokens) const {
    // The library would take bytes that are not UTF-8 for U+FFFD.
    for (size_t at = 0; at < text.size();) text::read_character(text, at);
    text::WordCaches::Lease cache(caches_);
    (is_fairseq ? fairseq_specials_ : specials_).split(text, tokens, [&](size_t begin, size_t end) {
      const size_t first = tokens.size();
      encode_words(text.substr(0, end), begin, cache, tokens);
      if (!is_fairseq) return;
      for (Token& token : std::span(tokens).subspan(first)) token.id = to_fairseq(token.id);
    });
  }

  void encode_words(std::string_view text, size_t begin, text::WordCaches::Lease& cache,
                    Tokens& tokens) const {
    const auto parts_words = [&](char byte) {
      return file_.has_separate_words && (byte == ' ' || byte == '\n');
    };
    const size_t first = tokens.size();
    for (size_t end = begin; begin < text.size(); begin = ++end) {
      while (end < text.size() && !parts_words(text[end])) ++end;
      if (begin == end) continue;
      const size_t before = tokens.size();
      cache.append(text.substr(begin, end - begin), begin, tokens,
                   [&](std::string_view word) { file_.encode(word, tokens); });
      // A word's first piece stands for the space in front of it too.
      if (first < before && before < tokens.size()) tokens[before].begin = tokens[before - 1].end;
    }
  }

  text::PieceFile file_;
  text::SpecialTokens specials_;
  text::SpecialTokens fairseq_specials_;
  text::WordCaches caches_;
};

Computation prepare_tokenizer(const Node& node) {
  return {[tokenizer = std::make_shared<const Tokenizer>(node)](const Call& call) {
    return tokenizer->run(call);
  }};
}

DType type_of_tokens(const Node& /*node*/, size_t output, InputTypes /*inputs*/) {
  return output == 1 ? DType::kInt64 : DType::kInt32;
}

Computation prepare_decoder(const Node& node) {
  const auto file =
      std::make_shared<const text::PieceFile>(node.attributes.get<std::string>("model"));
  return {[file](const Call& call) {
    const bool is_fairseq = is_set(call, 1, "fairseq");
    return only(text::decode_all(call, [&](std::span<const int64_t> ids) {
      std::vector<int> pieces;
      for (const int64_t id : ids) {
        if (is_fairseq && (id == kFairseqPadding || id == file->piece_count + 1)) continue;
        const int64_t piece = is_fairseq && id >= 0 ? from_fairseq(id) : id;
        if (piece < 0 || piece >= file->piece_count) {
          fail(Fault::kInput, "id {} is none of its model's {} pieces", id, file->piece_count);
        }
        pieces.push_back(static_cast<int>(piece));
      }
      return file->decode(pieces);
    }));
  }};
}

// The tokenizer's inputs 1 and 2 ask for sampling, which onnxruntime-extensions ignores too.
constexpr auto kOperators = in_both_domains(std::array{
    Operator{.name = "SentencepieceTokenizer",
             .inputs = {6, 7},
             .outputs = {0, 3},
             .attributes = "model",
             .prepare = prepare_tokenizer,
             .result_type = type_of_tokens},
    Operator{.name = "SentencepieceDecoder",
             .inputs = {1, 2},
             .attributes = "model",
             .prepare = prepare_decoder,
             .result_type = type_is<DType::kString>},
});

}  // namespace

std::span<const Operator> piece_operators() { return kOperators; }

}  // namespace sprat::ops
