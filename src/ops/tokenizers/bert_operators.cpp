// BertTokenizer and HfBertTokenizer: one text or a pair, as one sequence.
#include "ops/extensions/domains.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/tokenizers/batch.h"
#include "ops/tokenizers/wordpiece.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using text::Token;
using text::Tokens;

enum class Truncation { kLongestFirst, kOnlyFirst, kOnlySecond, kLongestFromBack };

// Leaves `room` tokens in all, as Hugging Face does.
void truncate(std::vector<Tokens>& parts, size_t room, Truncation how) {
  std::array<size_t, 2> kept{parts[0].size(), parts.size() > 1 ? parts[1].size() : 0};
  if (kept[0] + kept[1] <= room) return;
  if (parts.size() > 1 && (how == Truncation::kOnlyFirst || how == Truncation::kOnlySecond)) {
    const size_t cut = how == Truncation::kOnlyFirst ? 0 : 1;
    if (kept[1 - cut] >= room) {
      fail(Fault::kInput, "the text that may not be cut has {} tokens, which leaves no room in {}",
           kept[1 - cut], room);
    }
    kept[cut] = room - kept[1 - cut];
  } else {
    const size_t shorter = kept[0] > kept[1] ? 1 : 0;
    kept[shorter] = std::min(kept[shorter], room / 2);
    kept[1 - shorter] = room - kept[shorter];
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    Tokens& part = parts[i];
    if (how == Truncation::kLongestFromBack) part.erase(part.begin(), part.end() - kept[i]);
    part.resize(kept[i]);
  }
}

class Bert {
 public:
  explicit Bert(const Node& node)
      : model_(node.attributes),
        max_length_(node.attributes.get<int64_t>("max_length", -1)),
        truncation_(choice<Truncation>(
            node.attributes, "truncation_strategy_name",
            {"longest_first", "only_first", "only_second", "longest_from_back"})),
        needs_offsets_(text::is_used(node, 3)) {}

  // Ids, the part that each is in, a mask of ones, and offsets.
  std::array<Tensor, 4> run(const Call& call) const {
    const std::vector<Tokens> parts = encode(call);
    int64_t length = 1;
    for (const Tokens& part : parts) length += std::ssize(part) + 1;
    const auto make = [&](Shape shape) {
      return Tensor(DType::kInt64, std::move(shape), call.allocator, kResults);
    };
    std::array results{make({length}), make({length}), make({length}),
                       needs_offsets_ ? make({length, 2}) : Tensor()};
    int64_t at = 0;
    const auto put = [&](const Token& token, int64_t part) {
      results[0].data<int64_t>()[at] = token.id;
      results[1].data<int64_t>()[at] = part;
      results[2].data<int64_t>()[at] = 1;
      if (needs_offsets_) {
        results[3].data<int64_t>()[2 * at] = token.begin;
        results[3].data<int64_t>()[2 * at + 1] = token.end;
      }
      ++at;
    };
    put({model_.first_id()}, 0);
    for (int64_t part = 0; part < std::ssize(parts); ++part) {
      for (const Token& token : parts[part]) put(token, part);
      put({model_.separator_id()}, part);
    }
    return results;
  }

 private:
  std::vector<Tokens> encode(const Call& call) const {
    const int64_t count = call.tensor(0).count();
    if (count != 1 && count != 2) {
      fail(Fault::kInput, "it takes one text or a pair, but is given {}", count);
    }
    std::vector<Tokens> parts = text::encode_all(call, [&](std::string_view text, Tokens& tokens) {
      model_.encode(text, tokens);
      if (needs_offsets_) text::count_characters(text, tokens);
    });
    if (max_length_ <= 0) return parts;
    if (max_length_ <= count) {
      fail(Fault::kModel, "max_length is {}, too short for its special tokens", max_length_);
    }
    truncate(parts, max_length_ - count - 1, truncation_);
    return parts;
  }

  text::WordPiece model_;
  int64_t max_length_;
  Truncation truncation_;
  bool needs_offsets_;
};

Computation prepare_bert(const Node& node) {
  return {[bert = std::make_shared<const Bert>(node)](const Call& call) {
    std::array<Tensor, 4> results = bert->run(call);
    return std::vector<Datum>(std::move_iterator(results.begin()),
                              std::move_iterator(results.end()));
  }};
}

// The same as a batch of one, with the outputs in the order in which Hugging Face's models take
// them.
Computation prepare_batched_bert(const Node& node) {
  return {[bert = std::make_shared<const Bert>(node)](const Call& call) -> std::vector<Datum> {
    const auto [ids, parts, mask, offsets] = bert->run(call);
    const Shape shape{1, ids.count()};
    return {ids.reshaped(shape), mask.reshaped(shape), parts.reshaped(shape), offsets};
  }};
}

constexpr Operator bert(std::string_view name, Computation (*prepare)(const Node&)) {
  return {.name = name,
          .outputs = {0, 4},
          .attributes =
              "cls_token do_basic_tokenize do_lower_case mask_token max_length pad_token sep_token "
              "strip_accents suffix_indicator tokenize_chinese_chars truncation_strategy_name "
              "unk_token vocab_file",
          .prepare = prepare,
          .result_type = type_is<DType::kInt64>};
}

constexpr auto kOperators = in_both_domains(
    std::array{bert("BertTokenizer", prepare_bert), bert("HfBertTokenizer", prepare_batched_bert)});

}  // namespace

std::span<const Operator> bert_operators() { return kOperators; }

}  // namespace sprat::ops
