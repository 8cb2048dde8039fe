// JSON and UBJSON as one tree that refers to the file's own bytes. Faults are model errors.
#pragma once

#include <deque>
#include <span>
#include <string>

#include "formats/forest/numbers.h"

namespace sprat::forest {

struct Json {
  enum class Kind : uint8_t { kNull, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string_view key = {};  // In its object.

  // A string, a number, or all of an array that has only numbers. Truth values count as numbers.
  Numbers content = {};
  std::vector<Json> items = {};

  bool is_null() const { return kind == Kind::kNull; }
  bool is_string() const { return kind == Kind::kString; }

  // A member that may be lacking, and is then null.
  const Json& optional(std::string_view name) const;
  const Json& operator[](std::string_view name) const;

  std::string_view string() const;

  // A string as it is, or a number as it is written.
  std::string spelling() const;

  // The items of an array, even one of numbers. Null has none.
  std::vector<Json> elements() const;

  // A number or an array of them, or a string that spells those. Null has none.
  template <class T>
  std::vector<T> list() const;

  template <class T>
  std::vector<T> list(int64_t count) const {
    return counted(list<T>(), key, count);
  }

  template <class T>
  T number() const {
    return list<T>(1).front();
  }

  template <class T>
  T number(std::string_view name, T otherwise) const {
    return optional(name).is_null() ? otherwise : optional(name).number<T>();
  }
};

// The bytes must outlive it.
class JsonFile {
 public:
  // NaN and Infinity are numbers, as XGBoost writes them.
  // With `only`, the root's members of other names are checked and dropped.
  static JsonFile of_text(std::string_view text, std::string_view only = {});
  static JsonFile of_ubjson(std::string_view bytes);

  const Json& root() const { return root_; }

 private:
  Json root_;
  std::deque<std::string> unescaped_;
};

}  // namespace sprat::forest
