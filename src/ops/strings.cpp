// Operators on text.
#include <re2/re2.h>
#include <utf8proc.h>

#include <cstring>

#include "core/keyed_hash.h"
#include "core/strided.h"
#include "ops/pace.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/texts.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;

// The elements of `tensor`, broadcast to `shape`. They refer to its characters.
Tensor broadcast_texts(const Tensor& tensor, const Shape& shape, const Allocator& allocator) {
  Tensor result(DType::kString, shape, allocator, kResults);
  copy_strided(copy_loop(shape, sizeof(Text), dense_strides(shape),
                         broadcast_strides(tensor.shape(), shape.size())),
               sizeof(Text), result.data(), texts_of(tensor).data(), 0, result.count());
  return result;
}

Data concat(const Call& call) {
  const Shape shape =
      pin(broadcast(to_dims(call.tensor(0).shape()), to_dims(call.tensor(1).shape())));
  const Tensor heads = broadcast_texts(call.tensor(0), shape, call.allocator);
  const Tensor tails = broadcast_texts(call.tensor(1), shape, call.allocator);
  size_t bytes = 0;
  for (const Tensor* side : {&heads, &tails}) {
    for (const Text& text : texts_of(*side)) bytes = checked_add(bytes, text.size);
  }
  const Buffer characters = call.allocator.allocate(bytes, kResults);
  char* next = characters.data<char>();
  const Text* tail = tails.data<Text>();
  for (Text& text : heads.elements<Text>()) {
    const Text joined{next, text.size + tail->size};
    next = std::copy_n(tail->data, tail->size, std::copy_n(text.data, text.size, next));
    text = joined;
    ++tail;
  }
  return {heads.copy(call.allocator, kResults)};
}

// Unlike std::string_view::find, this takes linear time whatever the two hold.
size_t find_in(std::string_view text, std::string_view delimiter) {
  const void* found = memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : text.size();
}

// Appends the parts. With no delimiter, each run of blank space is one, and the ends are trimmed.
void split(std::string_view text, std::string_view delimiter, int64_t cuts,
           std::vector<Text>& parts, const Allocator& allocator) {
  const auto add = [&](std::string_view part) {
    // The list is not counted, so it may double only while the result would still fit.
    if (parts.size() == parts.capacity()) allocator.allocate(parts.size() * sizeof(Text), kResults);
    parts.push_back(Text::of(part));
  };
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  const auto skip_blank = [&] {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  };
  if (delimiter.empty()) {
    skip_blank();
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  }
  if (text.empty()) return;
  for (; cuts != 0; --cuts) {
    const size_t end = delimiter.empty()
                           ? std::find_if(text.begin(), text.end(), is_blank) - text.begin()
                           : find_in(text, delimiter);
    if (end >= text.size()) break;
    add(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
    if (delimiter.empty()) skip_blank();
  }
  add(text);
}

Computation prepare_split(const Node& node) {
  return {[delimiter = node.attributes.get<std::string>("delimiter", ""),
           cuts = std::max<int64_t>(node.attributes.get<int64_t>("maxsplit", -1), -1)](
              const Call& call) -> Data {
    Shape shape = call.tensor(0).shape();
    const Tensor counts(DType::kInt64, shape, call.allocator, kResults);
    std::vector<Text> parts;
    int64_t widest = 0;
    auto* count = counts.data<int64_t>();
    for (const Text& text : texts_of(call.tensor(0))) {
      const int64_t before = std::ssize(parts);
      split(text.view(), delimiter, cuts, parts, call.allocator);
      *count = std::ssize(parts) - before;
      widest = std::max(widest, *count++);
    }
    shape.push_back(widest);
    const Tensor rows = zeros(DType::kString, shape, call.allocator);
    const Text* part = parts.data();
    Text* row = rows.data<Text>();
    for (const int64_t length : counts.elements<int64_t>()) {
      std::copy_n(part, length, row);
      part += length;
      row += widest;
    }
    return {rows.copy(call.allocator, kResults), counts};
  }};
}

DType type_of_split(const Node& /*node*/, size_t output, InputTypes /*inputs*/) {
  return output == 0 ? DType::kString : DType::kInt64;
}

Computation prepare_match(const Node& node) {
  const auto pattern =
      std::make_shared<const RE2>(node.attributes.get<std::string>("pattern"), RE2::Quiet);
  if (!pattern->ok()) fail(Fault::kModel, "its pattern is not valid: {}", pattern->error());
  return {[pattern](const Call& call) -> Data {
    const Tensor matches(DType::kBool, call.tensor(0).shape(), call.allocator, kResults);
    bool* next = matches.data<bool>();
    Pace pace(call.team);
    for (const Text& text : texts_of(call.tensor(0))) {
      pace.spend(std::ssize(text.view()) * pattern->ProgramSize());
      *next++ = RE2::FullMatch({text.data, text.size}, *pattern);
    }
    return {matches};
  }};
}

using CaseMap = utf8proc_int32_t (*)(utf8proc_int32_t);

// Null leaves the text as it is.
std::string change_case(std::string_view text, CaseMap map) {
  if (map == nullptr) return std::string(text);
  std::string result;
  while (!text.empty()) {
    if (const char c = text.front(); static_cast<unsigned char>(c) < 0x80) {
      const char first = map == utf8proc_tolower ? 'A' : 'a';
      result += c >= first && c < first + 26 ? static_cast<char>(c ^ ('A' ^ 'a')) : c;
      text.remove_prefix(1);
      continue;
    }
    utf8proc_int32_t point = 0;
    const int64_t length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                            std::ssize(text), &point);
    if (length < 0) fail(Fault::kInput, "a string is not valid UTF-8");
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(map(point), bytes.data()));
    text.remove_prefix(length);
  }
  return result;
}

Computation prepare_normalizer(const Node& node) {
  const Attributes& attributes = node.attributes;
  const CaseMap action = std::array<CaseMap, 3>{nullptr, utf8proc_tolower, utf8proc_toupper}.at(
      choice_index(attributes, "case_change_action", {"NONE", "LOWER", "UPPER"}));
  const std::string locale = attributes.get<std::string>("locale", "");
  if (locale.starts_with("tr") || locale.starts_with("az")) {
    fail(Fault::kModel, "locale \"{}\" has its own case rules, which are not supported", locale);
  }
  const CaseMap fold = flag(attributes, "is_case_sensitive") ? nullptr : utf8proc_tolower;
  KeyedSet<std::string> stopwords;
  for (const std::string& word : attributes.get<std::vector<std::string>>("stopwords", {})) {
    stopwords.insert(change_case(word, fold));
  }
  return {[=](const Call& call) -> Data {
    Shape shape = call.tensor(0).shape();
    if (shape.size() != 1 && (shape.size() != 2 || shape[0] != 1)) {
      fail(Fault::kInput, "its input has shape {}, but must be a vector or one row",
           to_string(shape));
    }
    std::vector<std::string> kept;
    kept.reserve(call.tensor(0).count());
    for (const Text& text : texts_of(call.tensor(0))) {
      if (stopwords.empty() || !stopwords.contains(change_case(text.view(), fold))) {
        kept.push_back(change_case(text.view(), action));
      }
    }
    if (kept.empty()) kept.emplace_back();
    shape.back() = std::ssize(kept);
    return {string_tensor(kept, call.allocator).reshaped(shape)};
  }};
}

constexpr std::array kOperators{
    Operator{.name = "RegexFullMatch",
             .attributes = "pattern",
             .prepare = prepare_match,
             .result_type = type_is<DType::kBool>},
    Operator{.name = "StringConcat", .inputs = {2, 2}, .prepare = always<concat>},
    Operator{.name = "StringNormalizer",
             .attributes = "case_change_action is_case_sensitive locale stopwords",
             .prepare = prepare_normalizer},
    Operator{.name = "StringSplit",
             .outputs = {1, 2},
             .attributes = "delimiter maxsplit",
             .prepare = prepare_split,
             .result_type = type_of_split},
};

}  // namespace

std::span<const Operator> string_operators() { return kOperators; }

}  // namespace sprat::ops
