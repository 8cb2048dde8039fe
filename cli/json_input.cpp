#include "json_input.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "text.h"

namespace sprat::cli {
namespace {

using nlohmann::json;

// The library's own limit on rank, plus the object that names the inputs.
constexpr size_t kDeepest = 33;

// Above this a number with a decimal point or exponent may already have been rounded.
constexpr double kLargestExact = 0x1p53 - 1;

// Checks depth and repeated keys. The parser's own hook for that takes quadratic time on a list of
// objects.
class TreeMaker {
 public:
  explicit TreeMaker(json& root) : next_(&root) {}

  const std::string& fault() const { return fault_; }

  bool null() { return add(nullptr); }
  bool boolean(bool truth) { return add(truth); }
  bool number_integer(int64_t number) { return add(number); }
  bool number_unsigned(uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& /*digits*/) { return add(number); }
  bool string(const std::string& text) { return add(text); }
  bool binary(const json::binary_t& bytes) { return add(bytes); }
  bool start_array(size_t /*size*/) { return add(json::array()); }
  bool start_object(size_t /*size*/) { return add(json::object()); }
  bool end_object() { return end_array(); }

  bool end_array() {
    open_.pop_back();
    return true;
  }

  bool key(const std::string& name) {
    const auto [member, is_new] = open_.back()->emplace(name, nullptr);
    if (!is_new) fail(SPRAT_INPUT_ERROR, "it gives {} twice", json(name).dump());
    next_ = &*member;
    return true;
  }

  bool parse_error(size_t /*place*/, const std::string& /*token*/, const json::exception& error) {
    fault_ = error.what();
    fault_.erase(0, fault_.find("] ") + 2);
    return false;
  }

 private:
  bool add(json value) {
    if (open_.size() > kDeepest) fail(SPRAT_INPUT_ERROR, "its lists are nested too deeply");
    json& place =
        !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
    place = std::move(value);
    if (place.is_structured()) open_.push_back(&place);
    return true;
  }

  json* next_;  // The root, or the member whose key came last.
  std::vector<json*> open_;
  std::string fault_;
};

std::optional<double> to_double(const json& element) {
  if (element.is_number()) return element.get<double>();
  if (element == "NaN") return NAN;
  if (element == "Infinity") return INFINITY;
  if (element == "-Infinity") return -INFINITY;
  return std::nullopt;
}

template <class T, class From>
std::optional<T> if_in_range(From number) {
  return std::in_range<T>(number) ? std::optional(static_cast<T>(number)) : std::nullopt;
}

template <class T>
std::optional<T> to_integer(const json& element) {
  if (element.is_number_unsigned()) return if_in_range<T>(element.get<uint64_t>());
  if (element.is_number_integer()) return if_in_range<T>(element.get<int64_t>());
  if (!element.is_number_float()) return std::nullopt;
  const auto number = element.get<double>();
  if (number != std::trunc(number) || std::abs(number) > kLargestExact) return std::nullopt;
  return if_in_range<T>(static_cast<int64_t>(number));
}

// Flattens nested lists into elements of type T, checking them against the first list's shape.
template <class T>
class Flattener {
 public:
  Flattener(const json& lists, sprat_dtype model_type) : model_type_(model_type) {
    for (const json* list = &lists; list->is_array(); list = &list->front()) {
      array_.shape.push_back(std::ssize(*list));
      if (list->empty()) break;
    }
    add(lists);
  }

  Array take() { return std::move(array_); }

 private:
  void add(const json& item) {
    const size_t axis = position_.size();
    if (axis == array_.shape.size()) return add_element(item);
    if (!item.is_array() || std::ssize(item) != array_.shape[axis]) {
      fail(SPRAT_INPUT_ERROR, "the lists are ragged: {} is {}, but the first beside it has {}",
           where(), describe(item), array_.shape[axis]);
    }
    position_.push_back(0);
    for (const json& child : item) {
      add(child);
      ++position_.back();
    }
    position_.pop_back();
  }

  void add_element(const json& item) {
    if (item.is_object()) {
      fail(SPRAT_INPUT_ERROR, "{} is an object where a number or a list should be", where());
    }
    std::optional<T> element;
    if constexpr (std::is_same_v<T, sprat_string>) {
      if (item.is_string()) {
        array_.strings.push_back(std::make_shared<const std::string>(item.get<std::string>()));
        element = {array_.strings.back()->data(), array_.strings.back()->size()};
      }
    } else if (item.is_boolean()) {
      element = static_cast<T>(item.get<bool>());
    } else if constexpr (std::is_integral_v<T>) {
      element = to_integer<T>(item);
    } else {
      element = to_double(item);
    }
    if (!element) {
      fail(SPRAT_INPUT_ERROR, "{} is {}, where the model takes {}", where(), describe(item),
           sprat_dtype_name(model_type_));
    }
    const auto* bytes = reinterpret_cast<const char*>(&*element);
    array_.bytes.insert(array_.bytes.end(), bytes, bytes + sizeof(T));
  }

  std::string where() const {
    return position_.empty() ? "the value" : fmt::format("item [{}]", fmt::join(position_, "]["));
  }

  static std::string describe(const json& item) {
    if (item.is_array()) return fmt::format("a list of {}", item.size());
    return fmt::format("{}{:.40}", item.is_string() ? "the text " : "", item.dump());
  }

  sprat_dtype model_type_;
  Array array_{.dtype = dtype_of<T>()};
  std::vector<size_t> position_;
};

// JSON's keys are strings, so integers are spelt out.
Array json_to_map(const json& object, const sprat_spec& input) {
  json keys = json::array();
  json values = json::array();
  for (const auto& entry : object.items()) {
    values.push_back(entry.value());
    if (input.dtype == SPRAT_STRING) {
      keys.push_back(entry.key());
    } else if (const std::optional<int64_t> key = parse_number<int64_t>(entry.key())) {
      keys.push_back(*key);
    } else {
      fail(SPRAT_INPUT_ERROR, R"(the key "{}" is not an integer)", entry.key());
    }
  }
  return {.kind = SPRAT_MAP,
          .items = {json_to_array(keys, input.dtype), json_to_array(values, input.element->dtype)}};
}

}  // namespace

json parse_json_input(const Bytes& file) {
  const auto holds = [text = std::string_view(file.data(), file.size())](auto part) {
    return text.find(part) != std::string_view::npos;
  };
  // The parser would take a zero byte for the end of the file.
  if (holds('\0')) {
    fail(SPRAT_INPUT_ERROR, "it is neither a .npy file nor JSON in UTF-8, nor a JPEG or PNG image");
  }
  json root;
  TreeMaker maker(root);
  if (json::sax_parse(file, &maker, json::input_format_t::json, /*strict=*/true,
                      /*ignore_comments=*/true))
    return root;
  // Python's json module writes these bare, which JSON does not allow.
  const char* hint = holds("NaN") || holds("Infinity") ? " (NaN and Infinity go in quotes)" : "";
  fail(SPRAT_INPUT_ERROR, "it is neither a .npy file nor valid JSON: {:.300}{}", maker.fault(),
       hint);
}

Array json_to_array(const json& lists, sprat_dtype model_type) {
  const std::string_view name = sprat_dtype_name(model_type);
  if (model_type == SPRAT_STRING) return Flattener<sprat_string>(lists, model_type).take();
  if (model_type == SPRAT_UINT64) return Flattener<uint64_t>(lists, model_type).take();
  if (model_type == SPRAT_BOOL || name.find("int") != std::string_view::npos) {
    return Flattener<int64_t>(lists, model_type).take();
  }
  return Flattener<double>(lists, model_type).take();
}

Array json_to_input(const json& value, const sprat_spec& input) {
  if (input.kind == SPRAT_TENSOR) return json_to_array(value, input.dtype);
  if (input.kind == SPRAT_MAP && value.is_object()) return json_to_map(value, input);
  if (input.kind == SPRAT_OPTIONAL) {
    return value.is_null() ? Array{.kind = SPRAT_OPTIONAL} : json_to_input(value, *input.element);
  }
  if (input.kind != SPRAT_SEQUENCE || !value.is_array()) {
    fail(SPRAT_INPUT_ERROR, "the model takes {}", input.kind == SPRAT_MAP ? "an object" : "a list");
  }
  Array sequence{.kind = SPRAT_SEQUENCE};
  for (const json& item : value) sequence.items.push_back(json_to_input(item, *input.element));
  return sequence;
}

}  // namespace sprat::cli
