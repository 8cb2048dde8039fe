#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/activation.h"
#include "core/tensor.h"
#include "graph/dim.h"

namespace sprat {

class Graph;

using Ints = std::vector<int64_t>;

// What a reader hands to one operator in a form of that operator's own, such as a forest.
class Payload {
 public:
  virtual ~Payload() = default;
};

// Files give all but the last three. Dims are what a shape rule or a rewrite has worked out from
// sizes, such as a convolution's padding, so that no device works it out again.
//
// A graph holds the constants that it uses from the graphs round it. Their other values are
// passed: the node's last "captures" inputs are also the last inputs of each of its graphs.
using Attribute =
    std::variant<int64_t, float, std::string, Ints, std::vector<float>, std::vector<std::string>,
                 Tensor, std::shared_ptr<Graph>, Dims, Activation, std::shared_ptr<const Payload>>;

class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

  bool has(std::string_view name) const { return entries_.contains(name); }
  void set(std::string_view name, Attribute value);
  void erase(std::string_view name);
  const Map& entries() const { return entries_; }

  // A model error if the attribute is missing or has another type.
  template <class T>
  const T& get(std::string_view name) const {
    const T* value = std::get_if<T>(&at(name));
    if (value == nullptr) fail(Fault::kModel, "attribute \"{}\" has the wrong type", name);
    return *value;
  }

  template <class T>
  T get(std::string_view name, std::type_identity_t<T> otherwise) const {
    return has(name) ? get<T>(name) : std::move(otherwise);
  }

 private:
  const Attribute& at(std::string_view name) const;

  Map entries_;
};

}  // namespace sprat
