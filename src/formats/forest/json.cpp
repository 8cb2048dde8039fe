#include "formats/forest/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "core/limits.h"

namespace sprat::forest {
namespace {

using Kind = Json::Kind;

constexpr std::string_view kBlanks = ", \t\r\n";

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these.
class TreeMaker : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeMaker> {
 public:
  TreeMaker(std::string_view text, std::string_view only, const rapidjson::MemoryStream& stream,
            std::deque<std::string>& unescaped)
      : text_(text), only_(only), stream_(stream), unescaped_(unescaped) {}

  Json take() && { return std::move(open_.front().items.front()); }

  // A number or a truth value, which ends where the stream now is.
  bool Default() {
    if (drops_) return true;
    const char* end = text_.data() + stream_.Tell();
    Json& parent = open_.back();
    if (!parent.content.bytes.empty()) {
      parent.content.bytes = {parent.content.bytes.data(), end};
      return true;
    }
    const size_t start = text_.find_last_of(",:[ \t\r\n", stream_.Tell() - 1) + 1;
    const Numbers number{{text_.data() + start, end}};
    if (parent.kind != Kind::kArray || !parent.items.empty())
      return add({Kind::kNumber, key_, number});
    parent.content = number;
    return true;
  }

  bool Null() { return add({Kind::kNull, key_}); }
  bool String(const char* text, size_t size, bool /*copy*/) {
    return add({Kind::kString, key_, {kept({text, size})}});
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    key_ = kept({text, size});
    if (open_.size() == 2) drops_ = !only_.empty() && key_ != only_;
    return true;
  }
  bool StartObject() { return start(Kind::kObject); }
  bool StartArray() { return start(Kind::kArray); }
  bool EndObject(size_t /*count*/) { return end(); }
  bool EndArray(size_t /*count*/) { return end(); }

 private:
  std::string_view kept(std::string_view string) {
    const std::string_view spelt = text_.substr(stream_.Tell() - 1 - string.size(), string.size());
    return spelt == string ? spelt : unescaped_.emplace_back(string);
  }

  bool add(Json item) {
    if (drops_ && open_.size() > 1) return true;
    Json& parent = open_.back();
    if (!parent.content.bytes.empty()) {
      parent.items = parent.elements();
      parent.content = {};
    }
    parent.items.push_back(std::move(item));
    return true;
  }

  bool start(Kind kind) {
    open_.push_back({kind, key_});
    return open_.size() <= limits::kNesting;
  }

  bool end() {
    Json item = std::move(open_.back());
    open_.pop_back();
    key_ = open_.back().key;  // An array's items go by its key in errors.
    return add(std::move(item));
  }

  std::string_view text_;
  std::string_view only_;
  const rapidjson::MemoryStream& stream_;
  std::deque<std::string>& unescaped_;
  std::vector<Json> open_{Json{Kind::kObject}};
  std::string_view key_;
  bool drops_ = false;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

JsonFile JsonFile::of_text(std::string_view text, std::string_view only) {
  JsonFile file;
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeMaker maker(text, only, stream, file.unescaped_);
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNanAndInfFlag>(stream, maker);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    fail(Fault::kLimit, "its JSON is nested more than {} deep", limits::kNesting);
  }
  if (result.IsError() && stream.Tell() == text.size()) refuse_short_file();
  if (result.IsError()) {
    fail(Fault::kModel, "its JSON is wrong at byte {}: {}", result.Offset(),
         rapidjson::GetParseError_En(result.Code()));
  }
  file.root_ = std::move(maker).take();
  return file;
}

const Json& Json::optional(std::string_view name) const {
  static const Json& lacking = *new Json;
  if (kind != Kind::kObject) return lacking;
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Json& item) { return item.key == name; });
  return found != items.end() ? *found : lacking;
}

const Json& Json::operator[](std::string_view name) const {
  const Json& member = optional(name);
  if (member.key != name) fail(Fault::kModel, "it lacks \"{}\"", name);
  return member;
}

std::string_view Json::string() const {
  if (!is_string()) fail(Fault::kModel, "\"{}\" must be a string", key);
  return content.bytes;
}

std::string Json::spelling() const {
  if (kind != Kind::kNumber) return std::string(string());
  if (content.dtype == DType::kUndefined) return std::string(content.bytes);
  if (FloatTypes::contains(content.dtype)) return fmt::format("{}", number<double>());
  if (content.dtype == DType::kUint64)
    return std::to_string(static_cast<uint64_t>(number<int64_t>()));
  return std::to_string(number<int64_t>());
}

std::vector<Json> Json::elements() const {
  if (kind != Kind::kArray && !is_null()) fail(Fault::kModel, "\"{}\" must be a list", key);
  std::vector<Json> all = items;
  for (std::string_view rest = content.bytes; !rest.empty();) {
    const bool is_text = content.dtype == DType::kUndefined;
    Numbers number = content;
    number.bytes = rest.substr(0, is_text ? rest.find_first_of(kBlanks) : size_of(content.dtype));
    rest.remove_prefix(number.bytes.size());
    if (is_text) rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
    all.push_back({Kind::kNumber, key, number});
  }
  return all;
}

template <class T>
std::vector<T> Json::list() const {
  if (kind == Kind::kObject) fail(Fault::kModel, "\"{}\" must hold numbers", key);
  Numbers numbers = content;
  if (is_string() && numbers.bytes.starts_with('[') && numbers.bytes.ends_with(']')) {
    numbers.bytes = numbers.bytes.substr(1, numbers.bytes.size() - 2);
  }
  std::vector<T> all = numbers.as<T>(key);
  for (const Json& item : items) all.push_back(item.number<T>());
  return all;
}

template std::vector<float> Json::list() const;
template std::vector<double> Json::list() const;
template std::vector<int64_t> Json::list() const;

}  // namespace sprat::forest
