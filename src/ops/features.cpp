// The operators of ai.onnx.ml that prepare numeric features, each defined by ONNX's own.
#include <cmath>

#include "ops/attribute_checks.h"
#include "ops/definition.h"
#include "ops/result_types.h"
#include "ops/vocabulary.h"

namespace sprat::ops {
namespace {

// An attribute with one number for each feature, or one for them all.
Value* per_feature(const Definition& f, const Value& x,
                   std::initializer_list<std::string_view> names) {
  Tensor list = listed(f.node(), names);
  if (list.count() == 1) list = list.reshaped({});
  Value* value = f.cast(f.graph().add_constant(list, std::string(*names.begin())), x.dtype);
  expect_broadcasts_to(value, x.shape);
  return value;
}

Values scale(const Definition& f) {
  Value* x = f.input(0);
  if (x->dtype != DType::kFloat64) x = f.cast(x, DType::kFloat32);
  if (f.attributes().has("offset")) x = f("Sub", {x, per_feature(f, *x, {"offset"})});
  return {f.cast(f("Mul", {x, per_feature(f, *x, {"scale"})}), DType::kFloat32)};
}

Values binarize(const Definition& f) {
  Value* x = f.input(0);
  Value* wide = x->dtype == DType::kFloat32 ? x : f.cast(x, DType::kFloat64);
  return {f.cast(f.with("Greater", wide, f.attributes().get<float>("threshold", 0)), x->dtype)};
}

Values impute(const Definition& f) {
  Value* x = f.input(0);
  Value* is_missing = nullptr;
  if (FloatTypes::contains(x->dtype)) {
    const float replaced = f.attributes().get<float>("replaced_value_float", 0);
    is_missing = std::isnan(replaced) ? f("IsNaN", {x}) : f.with("Equal", x, replaced);
  } else {
    Value* replaced = f.size(f.attributes().get<int64_t>("replaced_value_int64", 0));
    is_missing = f("Equal", {f.cast(x, DType::kInt64), replaced});
  }
  Value* imputed = per_feature(f, *x, {"imputed_value_floats", "imputed_value_int64s"});
  return {f("Where", {is_missing, imputed, x})};
}

std::string_view norm_operator(const Attributes& attributes) {
  constexpr std::array<std::string_view, 3> kNorms{"ReduceMax", "ReduceL1", "ReduceL2"};
  return kNorms.at(choice_index(attributes, "norm", {"MAX", "L1", "L2"}));
}

// A row whose norm is zero stays as it is.
Values normalize(const Definition& f) {
  Value* x = f.cast(f.input(0), DType::kFloat32);
  expect_rank_at_least(*x, 1);
  Value* norm = f.reduce(norm_operator(f.attributes()), x, {-1});
  return {f("Div", {x, f("Where", {f.with("Equal", norm, 0), f.number(1), norm})})};
}

// A vector stands for one row.
Values extract(const Definition& f) {
  Value* x = f.input(0);
  expect_rank_at_least(*x, 1);
  if (x->rank() == 1) x = f.unsqueeze(x, 0);
  Value* indices = f.reshape(f.input(1), {product(f.input(1)->shape)});
  return {f("Gather", {x, indices}, {{"axis", int64_t{-1}}})};
}

// Each input's rows are cut, or padded with zeros, to its listed width.
Values vectorize(const Definition& f) {
  const auto& widths = f.attributes().get<Ints>("inputdimensions");
  Values parts = f.node().inputs;
  if (widths.size() != parts.size()) {
    fail(Fault::kModel, "it has {} inputs, but {} inputdimensions", parts.size(), widths.size());
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    Value* rows = f("Flatten", {f.cast(parts[i], DType::kFloat32)},
                    {{"axis", int64_t{parts[i]->rank() > 1 ? 1 : 0}}});
    parts[i] = f("Pad", {rows, f.sizes({0, 0, 0, Dim(widths[i]) - rows->shape[1]})});
  }
  return {f.concat(parts, 1)};
}

constexpr auto kFloats = type_is<DType::kFloat32>;

constexpr std::array kOperators{
    defined<extract>(kMlDomain, "ArrayFeatureExtractor", {2, 2}),
    defined<binarize>(kMlDomain, "Binarizer", {}, "threshold"),
    defined<vectorize>(kMlDomain, "FeatureVectorizer", {1, Arity::kAny}, "inputdimensions",
                       kFloats),
    defined<impute>(kMlDomain, "Imputer", {},
                    "imputed_value_floats imputed_value_int64s replaced_value_float "
                    "replaced_value_int64"),
    checked(by_reading<norm_operator>,
            defined<normalize>(kMlDomain, "Normalizer", {}, "norm", kFloats)),
    defined<scale>(kMlDomain, "Scaler", {}, "offset scale", kFloats),
};

}  // namespace

std::span<const Operator> feature_operators() { return kOperators; }

}  // namespace sprat::ops
