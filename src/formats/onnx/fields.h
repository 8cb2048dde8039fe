#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>

#include "core/error.h"

namespace sprat::onnx {

// The fields of one protobuf message. protozero checks bounds, and this checks wire types.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Moves to the next field, passing over this one if it has not been read.
  bool next() {
    if (unread_) reader_.skip();
    unread_ = reader_.next();
    return unread_;
  }

  uint32_t number() const { return reader_.tag(); }

  // A string or a message.
  std::string_view bytes() {
    take(Wire::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  // T is float, double, or int64_t for every kind of integer.
  template <class T = int64_t>
  T scalar() {
    if constexpr (std::is_same_v<T, float>) {
      take(Wire::fixed32);
      return reader_.get_float();
    } else if constexpr (std::is_same_v<T, double>) {
      take(Wire::fixed64);
      return reader_.get_double();
    } else {
      take(Wire::varint);
      return reader_.get_int64();
    }
  }

  // Calls body(T) for each number in a repeated field, which a writer may or may not have packed.
  template <class T, class Body>
  void each(const Body& body) {
    if (reader_.wire_type() != Wire::length_delimited) return body(scalar<T>());
    take(Wire::length_delimited);
    if constexpr (std::is_same_v<T, float>) {
      for (const T number : reader_.get_packed_float()) body(number);
    } else if constexpr (std::is_same_v<T, double>) {
      for (const T number : reader_.get_packed_double()) body(number);
    } else {
      for (const T number : reader_.get_packed_int64()) body(number);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  void take(Wire wire) {
    if (reader_.wire_type() != wire) fail(Fault::kModel, "field {} has the wrong type", number());
    unread_ = false;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace sprat::onnx
