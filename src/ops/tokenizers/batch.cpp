#include "ops/tokenizers/batch.h"

#include <algorithm>
#include <charconv>

#include "ops/texts.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops::text {

std::vector<Tokens> encode_all(const Call& call, const Encode& encode) {
  // About 50 microseconds of work, which is worth waking a thread for.
  constexpr int64_t kGrainBytes = 4096;
  constexpr size_t kLongestText = 1 << 30;
  const std::span<const Text> texts = texts_of(call.tensor(0));
  int64_t bytes = 1;
  for (const Text& text : texts) {
    if (text.size > kLongestText) fail(Fault::kLimit, "a text to tokenize must be at most 1 GiB");
    bytes += static_cast<int64_t>(text.size);
  }
  std::vector<Tokens> rows(texts.size());
  const int64_t grain = std::ssize(texts) * kGrainBytes / bytes;
  call.team.for_ranges(std::ssize(texts), grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      rows[i].reserve(texts[i].size / 3 + 4);
      encode(texts[i].view(), rows[i]);
    }
  });
  return rows;
}

void count_characters(std::string_view text, Tokens& tokens) {
  if (std::all_of(text.begin(), text.end(), starts_character)) return;
  std::vector<uint32_t> before(text.size() + 1);
  for (size_t i = 0; i < text.size(); ++i) {
    before[i + 1] = before[i] + (starts_character(text[i]) ? 1 : 0);
  }
  // A token with a part of a character stands for all of it.
  for (Token& token : tokens) {
    token.begin = token.begin < token.end ? before[token.begin + 1] - 1 : before[token.begin];
    token.end = before[token.end];
  }
}

Tensor decode_all(const Call& call,
                  const std::function<std::string(std::span<const int64_t> ids)>& decode) {
  const Tensor& given = call.tensor(0);
  if (!IndexTypes::contains(given.dtype())) expect_dtype(given, DType::kInt64);
  const std::vector<int64_t> ids = given.to_vector<int64_t>();
  Shape shape = given.shape();
  const int64_t length = shape.empty() ? 1 : shape.back();
  if (shape.size() < 2) shape = {1, length};
  shape.pop_back();
  // Rows with no ids take no room, so their number has yet to meet the memory limit.
  if (length == 0) return zeros(DType::kString, shape, call.allocator);
  std::vector<std::string> rows;
  for (size_t at = 0; at < ids.size(); at += length) {
    rows.push_back(decode(std::span(ids).subspan(at, length)));
  }
  return string_tensor(rows, call.allocator).reshaped(shape);
}

int32_t parse_id(std::string_view digits, std::string_view attribute, std::string_view line) {
  int32_t id = -1;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, id).ptr != end || id < 0) {
    fail(Fault::kModel, "attribute \"{}\" has a line without a valid number: {}", attribute,
         excerpt(line));
  }
  return id;
}

}  // namespace sprat::ops::text
