// The lines of LightGBM's text model.
#pragma once

#include <algorithm>

#include "formats/forest/file.h"

namespace sprat::forest::lightgbm {

inline constexpr std::string_view kEndOfTrees = "end of trees";

inline std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

// The lines of key=value up to the next tree.
class Fields {
 public:
  Fields(std::string_view& text, std::string_view known, ForestFile& file) {
    while (!text.starts_with("Tree=") && !text.starts_with(kEndOfTrees)) {
      if (text.empty()) refuse_short_file();
      const std::string_view line = take_line(text);
      const size_t equals = std::min(line.find('='), line.size());
      if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
      file.expect_known(line.substr(0, equals), known);
      fields_.emplace_back(line.substr(0, equals), line.substr(std::min(equals + 1, line.size())));
    }
  }

  bool has(std::string_view key) const { return find(key) != fields_.end(); }

  std::string_view text(std::string_view key) const {
    if (!has(key)) fail(Fault::kModel, "it lacks \"{}\"", key);
    return find(key)->second;
  }

  template <class T>
  std::vector<T> list(std::string_view key, int64_t count) const {
    if (count == 0) return {};
    return Numbers{text(key)}.as<T>(key, count);
  }

  int64_t integer(std::string_view key) const { return list<int64_t>(key, 1).front(); }

 private:
  using List = std::vector<std::pair<std::string_view, std::string_view>>;

  List::const_iterator find(std::string_view key) const {
    return std::find_if(fields_.begin(), fields_.end(),
                        [&](const auto& field) { return field.first == key; });
  }

  List fields_;
};

// Takes the lines of tree `index` from the start of `text`.
void add_tree(std::string_view& text, int64_t index, Builder& builder, ForestFile& file);

}  // namespace sprat::forest::lightgbm
