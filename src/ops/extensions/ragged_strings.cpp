// onnxruntime-extensions' operators that part strings and join them, and that pad ragged rows.
#include <set>

#include "ops/extensions/domains.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/texts.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;

// Takes a byte and those that continue it, so that bytes which are not UTF-8 pass through.
std::string_view take_character(std::string_view& text) {
  size_t length = 1;
  while (length < text.size() && !text::starts_character(text[length])) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);
  return character;
}

using Characters = std::set<std::string_view>;

// Each of the separators parts words. With none, each byte is a word, as in TensorFlow.
void split_words(std::string_view text, const Characters& separators, bool keeps_empty,
                 std::vector<Text>& words) {
  if (separators.empty() || text.empty()) {
    for (const char& byte : text) words.push_back({&byte, 1});
    return;
  }
  const char* begin = text.data();
  const auto end_word = [&](const char* end) {
    if (keeps_empty || end > begin) words.push_back({begin, static_cast<size_t>(end - begin)});
    begin = text.data();
  };
  while (!text.empty()) {
    const std::string_view character = take_character(text);
    if (separators.contains(character)) end_word(character.data());
  }
  end_word(text.data());
}

// A sparse matrix with a row for each string: the places of the words, the words, and its shape.
Data split(const Call& call) {
  const std::span<const Text> texts = texts_of(call.tensor(0));
  if (call.tensor(0).shape().size() != 1) {
    fail(Fault::kInput, "its input has shape {}, but must be a vector",
         to_string(call.tensor(0).shape()));
  }
  Characters separators;
  for (std::string_view rest = only_text(call.tensor(1), "the separator"); !rest.empty();) {
    separators.insert(take_character(rest));
  }
  const bool keeps_empty = only_integer(call.tensor(2), "skip_empty") == 0;
  std::vector<Text> words;
  Ints places;
  int64_t widest = 0;
  for (int64_t row = 0; row < std::ssize(texts); ++row) {
    const int64_t before = std::ssize(words);
    split_words(texts[row].view(), separators, keeps_empty, words);
    const int64_t count = std::ssize(words) - before;
    for (int64_t column = 0; column < count; ++column) places.insert(places.end(), {row, column});
    widest = std::max(widest, count);
  }
  return {Tensor::of(places, {std::ssize(words), 2}, call.allocator),
          Tensor::of_texts(words, {std::ssize(words)}, call.allocator),
          Tensor::of<int64_t>({std::ssize(texts), widest}, {2}, call.allocator)};
}

DType type_of_split(const Node& /*node*/, size_t output, InputTypes /*inputs*/) {
  return output == 1 ? DType::kString : DType::kInt64;
}

// The axis goes, but a vector or a single string gives a vector of one.
Data join(const Call& call) {
  const std::span<const Text> texts = texts_of(call.tensor(0));
  const std::string_view separator = only_text(call.tensor(1), "the separator");
  Shape shape = call.tensor(0).shape();
  int64_t axis = only_integer(call.tensor(2), "the axis");
  axis = shape.empty() ? 0 : normalise_axis(axis, shape.size());
  if (shape.empty()) shape = {1};
  const int64_t count = shape[axis];
  const int64_t inner = dense_strides(shape)[axis];
  shape.erase(shape.begin() + axis);
  const Tensor results = zeros(DType::kString, shape.empty() ? Shape{1} : shape, call.allocator);

  size_t bytes = checked_mul(texts.size(), separator.size());
  for (const Text& text : texts) bytes = checked_add(bytes, text.size);
  const Buffer characters = call.allocator.allocate(bytes, kResults);
  char* next = characters.data<char>();
  for (int64_t i = 0; count > 0 && i < std::ssize(texts) / count; ++i) {
    const char* begin = next;
    for (int64_t k = 0; k < count; ++k) {
      if (k > 0) next += separator.copy(next, separator.size());
      const Text& part = texts[(i / inner * count + k) * inner + i % inner];
      next = std::copy_n(part.data, part.size, next);
    }
    results.data<Text>()[i] = {begin, static_cast<size_t>(next - begin)};
  }
  return only(owning(results, call.allocator));
}

// Takes a shape, which onnxruntime-extensions ignores too, the values, the one to pad with, and
// where each row starts.
Data ragged_to_dense(const Call& call) {
  const Tensor& values = call.tensor(1);
  const Tensor& filler = call.tensor(2);
  expect_dtype(filler, values.dtype());
  expect_dtype(call.tensor(3), DType::kInt64);
  const std::span<const int64_t> starts = call.tensor(3).elements<int64_t>();
  if (filler.count() == 0) fail(Fault::kInput, "it is given no value to pad with");
  if (starts.empty() || starts.front() < 0 || starts.back() > values.count() ||
      !std::is_sorted(starts.begin(), starts.end())) {
    fail(Fault::kInput, "the starts of its rows must rise, within its {} values", values.count());
  }
  const int64_t rows = std::ssize(starts) - 1;
  int64_t widest = 0;
  for (int64_t row = 0; row < rows; ++row) widest = std::max(widest, starts[row + 1] - starts[row]);
  const Tensor dense(values.dtype(), {rows, widest}, call.allocator, kResults);
  const size_t size = size_of(values.dtype());
  std::byte* next = dense.data();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t count = starts[row + 1] - starts[row];
    next = std::copy_n(values.data() + starts[row] * size, count * size, next);
    for (int64_t i = count; i < widest; ++i) next = std::copy_n(filler.data(), size, next);
  }
  return only(owning(dense, call.allocator));
}

constexpr auto kOperators = in_both_domains(std::array{
    // The attribute has no effect in onnxruntime-extensions either.
    Operator{.name = "RaggedTensorToDense",
             .inputs = {4, 4},
             .attributes = "missing_value",
             .prepare = always<ragged_to_dense>,
             .result_type = type_of_input<1>},
    Operator{.name = "StringJoin", .inputs = {3, 3}, .prepare = always<join>},
    Operator{.name = "StringSplit",
             .inputs = {3, 3},
             .outputs = {0, 3},
             .prepare = always<split>,
             .result_type = type_of_split},
});

}  // namespace

std::span<const Operator> ragged_string_operators() { return kOperators; }

}  // namespace sprat::ops
