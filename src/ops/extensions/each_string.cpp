// onnxruntime-extensions' operators that give one element for each string.
#include <re2/re2.h>

#include "core/keyed_hash.h"
#include "graph/expansion.h"
#include "ops/extensions/domains.h"
#include "ops/extensions/hash.h"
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

// The result can be as long as the text times the replacement, and RE2 makes it uncounted.
void expect_room_to_replace(std::string_view text, const RE2& pattern, std::string_view rewrite,
                            bool is_global, const Allocator& allocator) {
  if (checked_mul(text.size(), rewrite.size()) <= allocator.limit() - allocator.used()) return;
  std::string rest(text);
  const size_t matches =
      is_global ? RE2::GlobalReplace(&rest, pattern, "") : size_t{RE2::Replace(&rest, pattern, "")};
  const size_t groups = std::count(rewrite.begin(), rewrite.end(), '\\');
  allocator.allocate(matches * rewrite.size() + groups * (text.size() - rest.size()), kResults);
}

Computation prepare_replace(const Node& node) {
  const std::shared_ptr<const Constant>& constant = node.input(1)->constant;
  return {[fixed = constant ? compile(constant->tensor()) : nullptr,
           is_global = flag(node.attributes, "global_replace", true)](const Call& call) {
    const std::shared_ptr<const RE2> pattern = fixed ? fixed : compile(call.tensor(1));
    const std::string rewrite(only_text(call.tensor(2), "the replacement"));
    if (std::string cause; !pattern->CheckRewriteString(rewrite, &cause)) {
      fail(Fault::kInput, "replacement {} is not valid: {}", text::excerpt(rewrite), cause);
    }
    return change_each(call, [&](std::string_view text) {
      expect_room_to_replace(text, *pattern, rewrite, is_global, call.allocator);
      std::string result(text);
      if (is_global) {
        RE2::GlobalReplace(&result, *pattern, rewrite);
      } else {
        RE2::Replace(&result, *pattern, rewrite);
      }
      return result;
    });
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
