#include "ops/vocabulary.h"

#include <bit>
#include <cmath>

#include "ops/whole.h"

namespace sprat::ops {
namespace {

// A number for each element, the same for those that count as equal.
Ints keys_of(const Tensor& tensor) {
  if (!FloatTypes::contains(tensor.dtype())) return tensor.to_vector<int64_t>();
  Ints keys;
  for (const double number : tensor.to_vector<double>()) {
    // Adding zero turns -0 into 0.
    keys.push_back(std::isnan(number) ? -1 : std::bit_cast<int64_t>(number + 0.0));
  }
  return keys;
}

}  // namespace

Tensor listed(const Node& node, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = node.attributes.entries().find(name);
    if (found == node.attributes.entries().end()) continue;
    const Tensor list = to_tensor(found->second, attribute_allocator());
    if (list.count() > 0) return list.reshaped({list.count()});
  }
  fail(Fault::kModel, "attribute \"{}\" is missing", *names.begin());
}

Tensor class_labels(const Node& node) {
  return listed(node, {"classlabels_strings", "classlabels_ints"});
}

DType classifier_type(const Node& node, size_t output, std::span<const DType> /*inputs*/) {
  return output == 0 ? class_labels(node).dtype() : DType::kFloat32;
}

Vocabulary::Vocabulary(const Tensor& entries) : entries_(entries) {
  int64_t place = 0;
  if (entries.dtype() == DType::kString) {
    for (const Text& text : entries_.elements<Text>()) strings_[text.view()] = place++;
  } else {
    for (const int64_t key : keys_of(entries)) {
      const uint32_t number = numbers_.add(key);
      places_.resize(numbers_.size() + 1);
      places_[number] = place++;
    }
  }
}

Ints Vocabulary::find(const Tensor& elements) const {
  const auto family = [](DType dtype) {
    return std::pair(dtype == DType::kString, FloatTypes::contains(dtype));
  };
  if (family(elements.dtype()) != family(entries_.dtype()))
    expect_dtype(elements, entries_.dtype());
  Ints places;
  places.reserve(elements.count());
  if (elements.dtype() == DType::kString) {
    for (const Text& text : elements.elements<Text>()) {
      const auto found = strings_.find(text.view());
      places.push_back(found == strings_.end() ? kMissing : found->second);
    }
  } else {
    for (const int64_t key : keys_of(elements)) places.push_back(places_[numbers_.find(key)]);
  }
  return places;
}

Tensor elements_at(const Tensor& list, const Ints& places, Shape shape, const Tensor& otherwise,
                   const Allocator& allocator) {
  const Tensor result(list.dtype(), std::move(shape), allocator, kResults);
  const size_t width = size_of(list.dtype());
  std::byte* next = result.data();
  for (const int64_t place : places) {
    const bool is_missing = place == Vocabulary::kMissing;
    next = std::copy_n(is_missing ? otherwise.data() : list.data() + place * width, width, next);
  }
  return owning(result, allocator);
}

}  // namespace sprat::ops
