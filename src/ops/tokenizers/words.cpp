#include "ops/tokenizers/words.h"

#include "ops/tokenizers/unicode.h"

namespace sprat::ops::text {
namespace {

Kind read_group(std::string_view text, size_t& at) {
  const Kind kind = kind_of(read_character(text, at));
  return kind == Kind::kLetter || kind == Kind::kNumber || kind == Kind::kSpace ? kind
                                                                                : Kind::kOther;
}

size_t end_of_run(std::string_view text, size_t end, Kind group) {
  for (size_t next = end; next < text.size() && read_group(text, next) == group;) end = next;
  return end;
}

size_t contraction_length(std::string_view text) {
  if (text.front() != '\'') return 0;
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  return 0;
}

}  // namespace

size_t end_of_gpt2_word(std::string_view text, size_t begin) {
  if (const size_t length = contraction_length(text.substr(begin))) return begin + length;
  size_t end = text[begin] == ' ' && begin + 1 < text.size() ? begin + 1 : begin;
  const Kind group = read_group(text, end);
  end = end_of_run(text, end, group);
  if (group != Kind::kSpace || end == text.size()) return end;
  // The last space before a word is left for that word, or to be one by itself.
  size_t last = end - 1;
  while (!starts_character(text[last])) --last;
  return last > begin ? last : end;
}

size_t end_of_clip_word(std::string_view text, size_t begin) {
  if (const size_t length = contraction_length(text.substr(begin))) return begin + length;
  const Kind group = read_group(text, begin);
  return group == Kind::kNumber ? begin : end_of_run(text, begin, group);
}

ClipText::ClipText(std::string_view original) {
  text.reserve(original.size());
  sources.reserve(original.size());
  const auto add = [&](char32_t character, Span source) {
    append_lowered(text, kind_of(character) == Kind::kSpace ? ' ' : character);
    while (sources.size() < text.size()) sources.push_back(source);
  };
  // A character with the marks that follow it.
  std::u32string cluster;
  std::vector<Span> spans;
  const auto end_cluster = [&] {
    if (cluster.size() > 1) compose(cluster);
    for (size_t i = 0; i < cluster.size(); ++i)
      add(cluster[i], spans[std::min(i, spans.size() - 1)]);
    cluster.clear();
    spans.clear();
  };
  for (size_t at = 0; at < original.size();) {
    const auto begin = static_cast<uint32_t>(at);
    const char32_t character = read_character(original, at);
    if (!may_combine(character)) end_cluster();
    spans.push_back({begin, static_cast<uint32_t>(at)});
    if (character < 0x80) {
      cluster += character;
    } else {
      decompose(character, cluster);
    }
  }
  end_cluster();
}

}  // namespace sprat::ops::text
