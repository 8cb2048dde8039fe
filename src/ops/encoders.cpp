// Operators that look strings and numbers up in lists, and those that make or read maps.
#include <numeric>

#include "ops/cast.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;

// What a key that is not listed becomes.
Tensor default_value(const Node& node, DType dtype) {
  const Allocator allocator = attribute_allocator();
  if (node.attributes.has("default_tensor")) return listed(node, {"default_tensor"});
  if (dtype == DType::kString) {
    return string_tensor({node.attributes.get<std::string>("default_string", "_Unused")},
                         allocator);
  }
  return NumberTypes::dispatch(dtype, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      return scalar_tensor<T>(node.attributes.get<float>("default_float", -0.0F), allocator);
    } else {
      return scalar_tensor(static_cast<T>(node.attributes.get<int64_t>("default_int64", -1)),
                           allocator);
    }
  });
}

Computation look_up(const Node& node, const Tensor& keys, const Tensor& values) {
  if (keys.count() != values.count()) {
    fail(Fault::kModel, "it has {} keys, but {} values", keys.count(), values.count());
  }
  const Tensor otherwise = default_value(node, values.dtype());
  expect_dtype(otherwise, values.dtype());
  return {[=, vocabulary = Vocabulary(keys)](const Call& call) -> Data {
    const Tensor& x = call.tensor(0);
    return {elements_at(values, vocabulary.find(x), x.shape(), otherwise, call.allocator)};
  }};
}

// From strings to integers or back, as the input's type decides.
Computation look_up_either_way(const Node& node, const Tensor& strings, const Tensor& integers) {
  return {[forth = look_up(node, strings, integers),
           back = look_up(node, integers, strings)](const Call& call) {
    return (call.tensor(0).dtype() == DType::kString ? forth : back).compute(call);
  }};
}

DType other_way(const Node& /*node*/, size_t /*output*/, InputTypes inputs) {
  return inputs[0] == DType::kString ? DType::kInt64 : DType::kString;
}

Computation prepare_category_mapper(const Node& node) {
  return look_up_either_way(node, listed(node, {"cats_strings"}), listed(node, {"cats_int64s"}));
}

Tensor label_values(const Node& node) {
  return listed(node, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
}

// The first version has only "classes_strings", whose places are the integers.
Computation prepare_label_encoder(const Node& node) {
  if (!node.attributes.has("classes_strings")) {
    return look_up(node,
                   listed(node, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"}),
                   label_values(node));
  }
  const Tensor classes = listed(node, {"classes_strings"});
  Ints places(classes.count());
  std::iota(places.begin(), places.end(), 0);
  return look_up_either_way(node, classes, to_tensor(places, attribute_allocator()));
}

DType type_of_label(const Node& node, size_t output, InputTypes inputs) {
  return node.attributes.has("classes_strings") ? other_way(node, output, inputs)
                                                : label_values(node).dtype();
}

Computation prepare_one_hot(const Node& node) {
  return {[categories = Vocabulary(listed(node, {"cats_strings", "cats_int64s"})),
           allows_unknown = flag(node.attributes, "zeros", true)](const Call& call) -> Data {
    const Tensor& x = call.tensor(0);
    Shape shape = x.shape();
    shape.push_back(categories.size());
    const Tensor rows = zeros(DType::kFloat32, shape, call.allocator);
    const Ints places = categories.find(
        FloatTypes::contains(x.dtype()) ? cast_tensor(x, DType::kInt64, call.allocator) : x);
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i] != Vocabulary::kMissing) {
        rows.data<float>()[i * categories.size() + places[i]] = 1;
      } else if (!allows_unknown) {
        fail(Fault::kInput, "element {} is not one of its categories", i);
      }
    }
    return {rows};
  }};
}

Computation prepare_zip_map(const Node& node) {
  return {[keys = listed(node, {"classlabels_strings", "classlabels_int64s"})](const Call& call) {
    const Tensor& x = call.tensor(0);
    if (x.shape().empty() || x.shape().size() > 2 || x.shape().back() != keys.count()) {
      fail(Fault::kInput, "shape {} does not fit {} labels", to_string(x.shape()), keys.count());
    }
    expect_dtype(x, DType::kFloat32);
    return only(Datum::of_maps(keys, x.reshaped({x.count() / keys.count(), keys.count()})));
  }};
}

Computation prepare_dict_vectorizer(const Node& node) {
  return {
      [words = listed(node, {"string_vocabulary", "int64_vocabulary"})](const Call& call) -> Data {
        const std::span<const Datum> map = call.inputs[0].items(ValueKind::kMap);
        const Tensor& values = map[1].tensor();
        const Ints places = values.count() == 0 ? Ints(words.count(), Vocabulary::kMissing)
                                                : Vocabulary(map[0].tensor()).find(words);
        return {elements_at(values, places, {1, words.count()},
                            zeros(values.dtype(), {}, call.allocator), call.allocator)};
      }};
}

DType cast_map_type(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return std::array{DType::kFloat32, DType::kString, DType::kInt64}.at(
      choice_index(node.attributes, "cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"}));
}

// Unlike Cast, this writes numbers with six decimals, as ONNX Runtime does.
Tensor cast_values(const Tensor& values, DType to, const Allocator& allocator) {
  if (values.dtype() == to || to != DType::kString) return cast_tensor(values, to, allocator);
  expect_dtype(values, DType::kFloat32);
  std::vector<std::string> strings;
  for (const float number : values.elements<float>())
    strings.push_back(fmt::format("{:f}", number));
  return string_tensor(strings, allocator);
}

// The dense form lists the values in the order of their keys; the sparse one puts each at its key.
Computation prepare_cast_map(const Node& node) {
  const DType to = cast_map_type(node, 0, {});
  const bool is_sparse = choice_index(node.attributes, "map_form", {"DENSE", "SPARSE"}) == 1;
  const int64_t length = node.attributes.get<int64_t>("max_map", 1);
  if (is_sparse && length < 1) fail(Fault::kModel, "max_map is {}, but must be positive", length);
  return {[=](const Call& call) -> Data {
    const std::span<const Datum> map = call.inputs[0].items(ValueKind::kMap);
    const Tensor& keys = map[0].tensor();
    expect_dtype(keys, DType::kInt64);
    Ints places(keys.count());
    if (is_sparse) {
      const Tensor wanted(DType::kInt64, {length}, call.allocator, kResults);
      std::iota(wanted.data<int64_t>(), wanted.data<int64_t>() + length, 0);
      places = Vocabulary(keys).find(wanted);
    } else {
      std::iota(places.begin(), places.end(), 0);
      std::stable_sort(
          places.begin(), places.end(),
          [key = keys.data<int64_t>()](int64_t a, int64_t b) { return key[a] < key[b]; });
    }
    const Tensor padding =
        to == DType::kString ? string_tensor({"0"}, call.allocator) : zeros(to, {}, call.allocator);
    return {elements_at(cast_values(map[1].tensor(), to, call.allocator), places,
                        {1, std::ssize(places)}, padding, call.allocator)};
  }};
}

constexpr std::array kOperators{
    Operator{.domain = kMlDomain,
             .name = "CastMap",
             .attributes = "cast_to map_form max_map",
             .prepare = prepare_cast_map,
             .result_type = cast_map_type},
    Operator{.domain = kMlDomain,
             .name = "CategoryMapper",
             .attributes = "cats_int64s cats_strings default_int64 default_string",
             .prepare = prepare_category_mapper,
             .result_type = other_way},
    Operator{.domain = kMlDomain,
             .name = "DictVectorizer",
             .attributes = "int64_vocabulary string_vocabulary",
             .prepare = prepare_dict_vectorizer},
    Operator{.domain = kMlDomain,
             .name = "LabelEncoder",
             .attributes = "classes_strings default_float default_int64 default_string "
                           "default_tensor keys_floats keys_int64s keys_strings keys_tensor "
                           "values_floats values_int64s values_strings values_tensor",
             .prepare = prepare_label_encoder,
             .result_type = type_of_label},
    Operator{.domain = kMlDomain,
             .name = "OneHotEncoder",
             .attributes = "cats_int64s cats_strings zeros",
             .prepare = prepare_one_hot,
             .result_type = type_is<DType::kFloat32>},
    Operator{.domain = kMlDomain,
             .name = "ZipMap",
             .attributes = "classlabels_int64s classlabels_strings",
             .prepare = prepare_zip_map},
};

}  // namespace

std::span<const Operator> encoder_operators() { return kOperators; }

}  // namespace sprat::ops
