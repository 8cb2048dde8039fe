// What the operators of classical machine learning have in common: lists in attributes.
#pragma once

#include <initializer_list>
#include <string>

#include "core/hash_index.h"
#include "core/keyed_hash.h"
#include "graph/graph.h"

namespace sprat::ops {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

// Attributes do not count against a model's memory, and neither do tensors copied from them.
inline Allocator attribute_allocator() { return Allocator(std::numeric_limits<size_t>::max()); }

// The first of these attributes that the node has, as a vector. A model error if it has none.
Tensor listed(const Node& node, std::initializer_list<std::string_view> names);

Tensor class_labels(const Node& node);

// The result_type of a classifier, which gives labels and scores.
DType classifier_type(const Node& node, size_t output, std::span<const DType> inputs);

// Finds strings or numbers in a list. NaN equals NaN, and of repeated entries the last is found.
class Vocabulary {
 public:
  static constexpr int64_t kMissing = -1;

  explicit Vocabulary(const Tensor& entries);

  int64_t size() const { return entries_.count(); }

  // The place of each element. They must be strings, integers or floats as the entries are.
  Ints find(const Tensor& elements) const;

 private:
  Tensor entries_;
  KeyedMap<std::string_view, int64_t> strings_;
  HashIndex numbers_;
  Ints places_{kMissing};  // For each number that the index gives.
};

// Element i of the result is element `places[i]` of `list`, or for kMissing that of `otherwise`.
Tensor elements_at(const Tensor& list, const Ints& places, Shape shape, const Tensor& otherwise,
                   const Allocator& allocator);

}  // namespace sprat::ops
