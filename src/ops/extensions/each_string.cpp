// onnxruntime-extensions' operators that give one element for each string.
#include <re2/re2.h>

#include "core/keyed_hash.h"
#include "graph/expansion.h"
#include "ops/extensions/domains.h"
#include "ops/extensions/hash.h"
#include "ops/pace.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/table.h"
#include "ops/texts.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;

template <class Change>
Data change_each(const Call& call, const Change& change) {
  const Tensor results(DType::kString, call.tensor(0).shape(), call.allocator, kResults);
  // Each is counted as it comes, since it may be far longer than its input.
  std::vector<Buffer> characters;
  Text* next = results.data<Text>();
  for (const Text& text : texts_of(call.tensor(0))) {
    const auto changed = change(text.view());
    char* kept = characters.emplace_back(call.allocator.allocate(changed.size(), kResults))
                     .template data<char>();
    *next++ = {kept, changed.copy(kept, changed.size())};
  }
  return only(owning(results, call.allocator));
}

template <class Measure>
Data measure_each(const Call& call, const Measure& measure) {
  Tensor numbers(DType::kInt64, call.tensor(0).shape(), call.allocator, kResults);
  auto* next = numbers.data<int64_t>();
  for (const Text& text : texts_of(call.tensor(0))) *next++ = measure(text.view());
  return only(std::move(numbers));
}

Data lower(const Call& call) {
  return change_each(call, [](std::string_view text) {
    std::string lowered;
    for (size_t at = 0; at < text.size();) {
      text::append_lowered(lowered, text::read_character(text, at));
    }
    return lowered;
  });
}

// ASCII's letters alone, as in onnxruntime-extensions and TensorFlow.
Data upper(const Call& call) {
  return change_each(call, [](std::string_view text) {
    std::string raised(text);
    for (char& byte : raised)
      byte = static_cast<char>(byte >= 'a' && byte <= 'z' ? byte ^ 0x20 : byte);
    return raised;
  });
}

Data strip(const Call& call) {
  return change_each(call, [](std::string_view text) {
    constexpr std::string_view kBlank = " \t\n\v\f\r";
    text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
    return text.substr(0, text.find_last_not_of(kBlank) + 1);
  });
}

Data length(const Call& call) {
  return measure_each(call, [](std::string_view text) {
    return std::count_if(text.begin(), text.end(), text::starts_character);
  });
}

template <bool kFast>
Data hash_to_bucket(const Call& call) {
  const int64_t buckets = only_integer(call.tensor(1), "the number of buckets");
  if (buckets < 1) fail(Fault::kInput, "there must be at least one bucket, not {}", buckets);
  return measure_each(call,
                      [&](std::string_view text) { return hash_text(text, kFast) % buckets; });
}

Computation prepare_mapping(const Node& node) {
  KeyedMap<std::string, std::string> map;
  for (const std::string_view line : text::lines_of(node.attributes.get<std::string>("map"))) {
    const size_t tab = line.find('\t');
    if (tab == std::string_view::npos || tab != line.rfind('\t')) {
      fail(Fault::kModel, "line {} of its map is not two strings with a tab between",
           text::excerpt(line));
    }
    map[std::string(line.substr(0, tab))] = line.substr(tab + 1);
  }
  return {[map = std::move(map)](const Call& call) {
    return change_each(call, [&](std::string_view text) {
      const auto found = map.find(std::string(text));
      return found != map.end() ? std::string_view(found->second) : text;
    });
  }};
}

std::shared_ptr<const RE2> compile(const Tensor& operand) {
  const std::string_view text = only_text(operand, "the pattern");
  auto pattern = std::make_shared<const RE2>(std::string(text), RE2::Quiet);
  if (text.empty() || !pattern->ok()) {
    fail(Fault::kInput, "pattern {} is not valid: {}", text::excerpt(text),
         text.empty() ? "it is empty" : pattern->error());
  }
  return pattern;
}

// As RE2's Replace and GlobalReplace. Those cannot be stopped, though each match may read all the
// rest of the text.
struct Replacer {
  using Groups = std::span<const re2::StringPiece>;

  template <class Visit>
  void for_each_match(std::string_view text, const Visit& visit) const {
    std::array<re2::StringPiece, 10> groups;
    const auto find = [&](size_t from) {
      pace.spend(std::ssize(text) * pattern.ProgramSize());
      return pattern.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), group_count);
    };
    for (bool is_found = find(0); is_found;) {
      visit(Groups(groups).first(group_count));
      const char* const end = groups[0].end();
      const size_t at = end - text.data();
      is_found = is_global && find(at);
      // An empty match does not count where the last one ended.
      if (!is_found || groups[0].end() != end) continue;
      if (at == text.size()) return;
      is_found = find(at + text::character_length(text.substr(at)));
    }
  }

  // The result can be as long as the text times the replacement.
  void expect_room(std::string_view text) const {
    if (checked_mul(text.size(), rewrite.size()) <= allocator.limit() - allocator.used()) return;
    const size_t references = std::count(rewrite.begin(), rewrite.end(), '\\');
    size_t bytes = 0;
    for_each_match(text,
                   [&](Groups groups) { bytes += rewrite.size() + references * groups[0].size(); });
    allocator.reserve(bytes, kResults);
  }

  std::string operator()(std::string_view text) const {
    expect_room(text);
    std::string result;
    const char* rest = text.data();
    for_each_match(text, [&](Groups groups) {
      result.append(rest, groups[0].data());
      pattern.Rewrite(&result, rewrite, groups.data(), group_count);
      rest = groups[0].end();
    });
    return result.append(rest, text.data() + text.size());
  }

  const RE2& pattern;
  const std::string& rewrite;
  bool is_global;
  Pace& pace;
  const Allocator& allocator;
  int group_count = 1 + RE2::MaxSubmatch(rewrite);
};

Computation prepare_replace(const Node& node) {
  const std::shared_ptr<const Constant>& constant = node.input(1)->constant;
  return {[fixed = constant ? compile(constant->tensor()) : nullptr,
           is_global = flag(node.attributes, "global_replace", true)](const Call& call) {
    const std::shared_ptr<const RE2> pattern = fixed ? fixed : compile(call.tensor(1));
    const std::string rewrite(only_text(call.tensor(2), "the replacement"));
    if (std::string cause; !pattern->CheckRewriteString(rewrite, &cause)) {
      fail(Fault::kInput, "replacement {} is not valid: {}", text::excerpt(rewrite), cause);
    }
    Pace pace(call.team);
    return change_each(call, Replacer{*pattern, rewrite, is_global, pace, call.allocator});
  }};
}

Computation prepare_concat(const Node& node) {
  return builtin_operators().builtin("StringConcat").prepare(node);
}

std::vector<Value*> expand_equal(Expansion& expansion) {
  expect_type<Types<Text>>(*expansion.node().input(0));
  return {expansion.emit("Equal", expansion.node().inputs)};
}

constexpr auto kOperators = in_both_domains(std::array{
    Operator{.name = "StringConcat", .inputs = {2, 2}, .prepare = prepare_concat},
    Operator{.name = "StringEqual",
             .inputs = {2, 2},
             .expand = expand_equal,
             .result_type = type_is<DType::kBool>},
    Operator{
        .name = "StringLength", .prepare = always<length>, .result_type = type_is<DType::kInt64>},
    Operator{.name = "StringLower", .prepare = always<lower>},
    Operator{.name = "StringMapping", .attributes = "map", .prepare = prepare_mapping},
    Operator{.name = "StringRegexReplace",
             .inputs = {3, 3},
             .attributes = "global_replace",
             .prepare = prepare_replace},
    Operator{.name = "StringStrip", .prepare = always<strip>},
    Operator{.name = "StringToHashBucket",
             .inputs = {2, 2},
             .prepare = always<hash_to_bucket<false>>,
             .result_type = type_is<DType::kInt64>},
    Operator{.name = "StringToHashBucketFast",
             .inputs = {2, 2},
             .prepare = always<hash_to_bucket<true>>,
             .result_type = type_is<DType::kInt64>},
    Operator{.name = "StringUpper", .prepare = always<upper>},
});

}  // namespace

std::span<const Operator> each_string_operators() { return kOperators; }

}  // namespace sprat::ops
