// A table of a FlatBuffers file. FlatBuffers' own accessors check no bounds unless they are
// generated from the schema, together with a verifier; these check each read.
#pragma once

#include <memory>

#include "formats/forest/numbers.h"

namespace sprat::forest {

class FlatTable {
 public:
  static FlatTable root(std::string_view bytes) {
    return {bytes, follow(bytes, 0), std::make_shared<size_t>(kMostReadings * bytes.size())};
  }

  // Fields are numbered in the schema's order. One that is absent is empty.
  template <class T>
  T scalar(int field, T otherwise = {}) const {
    const size_t place = place_of(field);
    return place == 0 ? otherwise : at<T>(bytes_, place);
  }

  // A string, or a vector of scalars or structs of `size` bytes.
  std::string_view bytes(int field, size_t size = 1) const {
    const size_t place = place_of(field);
    return place == 0 ? std::string_view() : vector_at(follow(bytes_, place), size);
  }

  Numbers numbers(int field, DType dtype, size_t each = 1) const {
    return {bytes(field, each * size_of(dtype)), dtype};
  }

  FlatTable table(int field) const {
    const size_t place = place_of(field);
    if (place == 0) fail(Fault::kModel, "a part of it is lacking");
    return {bytes_, follow(bytes_, place), bytes_left_};
  }

  std::vector<FlatTable> tables(int field) const {
    std::vector<FlatTable> all;
    for (const size_t place : targets(field)) all.push_back({bytes_, place, bytes_left_});
    return all;
  }

  std::vector<std::string_view> strings(int field) const {
    std::vector<std::string_view> all;
    for (const size_t place : targets(field)) all.push_back(vector_at(place, 1));
    return all;
  }

  // Whether it has a field beyond the first `known`.
  bool has_more_than(int known) const {
    for (int field = known; field < field_count(); ++field) {
      if (place_of(field) != 0) return true;
    }
    return false;
  }

 private:
  // Tables may share a list, so a small file could stand for a vast one.
  static constexpr size_t kMostReadings = 8;

  FlatTable(std::string_view bytes, size_t place, std::shared_ptr<size_t> bytes_left)
      : bytes_(bytes),
        place_(place),
        directory_(place - at<int32_t>(bytes, place)),
        bytes_left_(std::move(bytes_left)) {}

  static Cursor from(std::string_view bytes, size_t place) {
    if (place > bytes.size()) fail(Fault::kModel, "a part of it is said to lie beyond its end");
    return Cursor(bytes.substr(place));
  }

  template <class T>
  static T at(std::string_view bytes, size_t place) {
    return from(bytes, place).read<T>();
  }

  static size_t follow(std::string_view bytes, size_t place) {
    return place + at<uint32_t>(bytes, place);
  }

  int field_count() const { return at<uint16_t>(bytes_, directory_) / 2 - 2; }

  size_t place_of(int field) const {
    const size_t offset =
        field < field_count() ? at<uint16_t>(bytes_, directory_ + 4 + 2 * field) : 0;
    return offset == 0 ? 0 : place_ + offset;
  }

  std::string_view vector_at(size_t place, size_t size) const {
    Cursor cursor = from(bytes_, place);
    const std::string_view vector = cursor.take(cursor.read<uint32_t>(), size);
    if (vector.size() > *bytes_left_) {
      fail(Fault::kLimit, "its shared lists come to more than {} times its size", kMostReadings);
    }
    *bytes_left_ -= vector.size();
    return vector;
  }

  std::vector<size_t> targets(int field) const {
    const std::string_view offsets = bytes(field, 4);
    std::vector<size_t> places;
    for (size_t i = 0; i < offsets.size(); i += 4) {
      places.push_back(follow(bytes_, offsets.data() - bytes_.data() + i));
    }
    return places;
  }

  std::string_view bytes_;
  size_t place_;
  size_t directory_;
  std::shared_ptr<size_t> bytes_left_;
};

}  // namespace sprat::forest
