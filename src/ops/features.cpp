// The operators of ai.onnx.ml that prepare numeric features, each defined by ONNX's own.
#include <cmath>

#include "graph/expansion.h"
#include "ops/attribute_checks.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Values = std::vector<Value*>;

Value* cast(Expansion& e, Value* x, DType to) {
  return x->dtype == to ? x : e.emit("Cast", {x}, {{"to", static_cast<int64_t>(to)}});
}

// An attribute with one number for each feature, or one for them all.
Value* per_feature(Expansion& e, const Value& x, std::initializer_list<std::string_view> names) {
  Tensor list = listed(e.node(), names);
  if (list.count() == 1) list = list.reshaped({});
  Value* value = cast(e, e.graph().add_constant(list, std::string(*names.begin())), x.dtype);
  expect_broadcasts_to(value, x.shape);
  return value;
}

Values scale(Expansion& e) {
  Value* x = e.node().input(0);
  if (x->dtype != DType::kFloat64) x = cast(e, x, DType::kFloat32);
  if (e.node().attributes.has("offset")) x = e.emit("Sub", {x, per_feature(e, *x, {"offset"})});
  return {cast(e, e.emit("Mul", {x, per_feature(e, *x, {"scale"})}), DType::kFloat32)};
}

Values binarize(Expansion& e) {
  Value* x = e.node().input(0);
  const DType wide = x->dtype == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64;
  Value* threshold = e.scalar(e.node().attributes.get<float>("threshold", 0), wide);
  return {cast(e, e.emit("Greater", {cast(e, x, wide), threshold}), x->dtype)};
}

Values impute(Expansion& e) {
  const Attributes& attributes = e.node().attributes;
  Value* x = e.node().input(0);
  Value* is_missing = nullptr;
  if (FloatTypes::contains(x->dtype)) {
    const float replaced = attributes.get<float>("replaced_value_float", 0);
    is_missing = std::isnan(replaced) ? e.emit("IsNaN", {x})
                                      : e.emit("Equal", {x, e.scalar(replaced, x->dtype)});
  } else {
    const Tensor replaced =
        scalar_tensor(attributes.get<int64_t>("replaced_value_int64", 0), e.graph().allocator());
    is_missing = e.emit("Equal", {cast(e, x, DType::kInt64), e.graph().add_constant(replaced)});
  }
  Value* imputed = per_feature(e, *x, {"imputed_value_floats", "imputed_value_int64s"});
  return {e.emit("Where", {is_missing, imputed, x})};
}

std::string_view norm_operator(const Attributes& attributes) {
  constexpr std::array<std::string_view, 3> kNorms{"ReduceMax", "ReduceL1", "ReduceL2"};
  return kNorms.at(choice_index(attributes, "norm", {"MAX", "L1", "L2"}));
}

// A row whose norm is zero stays as it is.
Values normalize(Expansion& e) {
  Value* x = cast(e, e.node().input(0), DType::kFloat32);
  expect_rank_at_least(*x, 1);
  Value* norm = e.emit(norm_operator(e.node().attributes), {x, e.sizes({-1})});
  Value* is_zero = e.emit("Equal", {norm, e.scalar(0, x->dtype)});
  return {e.emit("Div", {x, e.emit("Where", {is_zero, e.scalar(1, x->dtype), norm})})};
}

Value* reshape(Expansion& e, Value* x, Dims shape) {
  return e.emit("Reshape", {x, e.sizes(std::move(shape))}, {{"allowzero", int64_t{1}}});
}

// A vector stands for one row.
Values extract(Expansion& e) {
  Value* x = e.node().input(0);
  Value* indices = e.node().input(1);
  expect_rank_at_least(*x, 1);
  if (x->rank() == 1) x = reshape(e, x, {1, x->shape[0]});
  return {e.emit("Gather", {x, reshape(e, indices, {product(indices->shape)})},
                 {{"axis", int64_t{-1}}})};
}

// Each input's rows are cut, or padded with zeros, to its listed width.
Values vectorize(Expansion& e) {
  const auto& widths = e.node().attributes.get<Ints>("inputdimensions");
  Values parts = e.node().inputs;
  if (widths.size() != parts.size()) {
    fail(Fault::kModel, "it has {} inputs, but {} inputdimensions", parts.size(), widths.size());
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    Value* rows = e.emit("Flatten", {cast(e, parts[i], DType::kFloat32)},
                         {{"axis", int64_t{parts[i]->rank() > 1 ? 1 : 0}}});
    parts[i] = e.emit("Pad", {rows, e.sizes({0, 0, 0, Dim(widths[i]) - rows->shape[1]})});
  }
  return {e.emit("Concat", parts, {{"axis", int64_t{1}}})};
}

constexpr std::array kOperators{
    Operator{
        .domain = kMlDomain, .name = "ArrayFeatureExtractor", .inputs = {2, 2}, .expand = extract},
    Operator{
        .domain = kMlDomain, .name = "Binarizer", .attributes = "threshold", .expand = binarize},
    Operator{.domain = kMlDomain,
             .name = "FeatureVectorizer",
             .inputs = {1, Arity::kAny},
             .attributes = "inputdimensions",
             .expand = vectorize,
             .result_type = type_is<DType::kFloat32>},
    Operator{.domain = kMlDomain,
             .name = "Imputer",
             .attributes = "imputed_value_floats imputed_value_int64s replaced_value_float "
                           "replaced_value_int64",
             .expand = impute},
    Operator{.domain = kMlDomain,
             .name = "Normalizer",
             .attributes = "norm",
             .expand = normalize,
             .result_type = type_is<DType::kFloat32>,
             .check = by_reading<norm_operator>},
    Operator{.domain = kMlDomain,
             .name = "Scaler",
             .attributes = "offset scale",
             .expand = scale,
             .result_type = type_is<DType::kFloat32>},
};

}  // namespace

std::span<const Operator> feature_operators() { return kOperators; }

}  // namespace sprat::ops
