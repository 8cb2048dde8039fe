// The linear models of ai.onnx.ml, which become a matrix product.
#include "graph/expansion.h"
#include "ops/post_transform.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Values = std::vector<Value*>;

Step bind_post_transform(const Site& site) {
  return {[transform = post_transform_of(site.attributes()),
           shape = site.input_shape(0)](const Frame& frame) {
    std::copy_n(frame.input<float>(0), shape[0] * shape[1], frame.output<float>());
    for (int64_t row = 0; row < shape[0]; ++row) {
      apply(transform, std::span(frame.output<float>() + row * shape[1], shape[1]));
    }
  }};
}

constexpr Operator kPostTransform{.domain = kMlDomain,
                                  .name = "PostTransform",
                                  .infer = same_as_input<Types<float>>,
                                  .bind = bind_post_transform};

Value* post_transform(Expansion& e, Value* scores) {
  const Attributes& attributes = e.node().attributes;
  switch (post_transform_of(attributes)) {
    case PostTransform::kNone: return scores;
    case PostTransform::kSoftmax: return e.emit("Softmax", {scores});
    case PostTransform::kLogistic: return e.emit("Sigmoid", {scores});
    default:
      return e.emit(kPostTransform, {scores},
                    {{"post_transform", attributes.get<std::string>("post_transform")}}, 1)[0];
  }
}

// One column for each of the `count` rows of coefficients. A vector is one row of input.
Value* linear_scores(Expansion& e, int64_t count) {
  const Node& node = e.node();
  const Tensor weights = listed(node, {"coefficients"});
  if (count < 1 || weights.count() % count != 0) {
    fail(Fault::kModel, "{} coefficients do not make {} rows", weights.count(), count);
  }
  Value* x = e.emit("Cast", {node.input(0)}, {{"to", static_cast<int64_t>(DType::kFloat32)}});
  if (x->rank() == 1) x = e.emit("Flatten", {x}, {{"axis", int64_t{0}}});
  if (x->rank() != 2 || x->shape[1] != weights.count() / count) {
    fail(Fault::kInput, "shape {} is not rows of {} features", to_string(x->shape),
         weights.count() / count);
  }
  Values operands{x, e.graph().add_constant(weights.reshaped({count, weights.count() / count}))};
  if (!node.attributes.get<std::vector<float>>("intercepts", {}).empty()) {
    operands.push_back(e.graph().add_constant(listed(node, {"intercepts"}), "intercepts"));
  }
  return e.emit("Gemm", operands, {{"transB", int64_t{1}}});
}

Values regress(Expansion& e) {
  return {post_transform(e, linear_scores(e, e.node().attributes.get<int64_t>("targets", 1)))};
}

// Two classes may share one row, which then scores for the second and against the first.
Values classify(Expansion& e) {
  const Tensor labels = class_labels(e.node());
  const Dims& shape = e.node().input(0)->shape;
  const bool shares_row = labels.count() == 2 && !shape.empty() &&
                          shape.back() == listed(e.node(), {"coefficients"}).count();
  Value* scores = linear_scores(e, shares_row ? 1 : labels.count());
  if (shares_row) {
    scores = e.emit("Concat", {e.emit("Neg", {scores}), scores}, {{"axis", int64_t{1}}});
  }
  Value* best = e.emit("ArgMax", {scores}, {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}});
  return {e.emit("Gather", {e.graph().add_constant(labels), best}), post_transform(e, scores)};
}

// "multi_class" tells only how the model was trained.
constexpr std::array kOperators{
    Operator{.domain = kMlDomain,
             .name = "LinearClassifier",
             .outputs = {2, 2},
             .attributes = "classlabels_ints classlabels_strings coefficients intercepts "
                           "multi_class post_transform",
             .expand = classify,
             .result_type = classifier_type},
    Operator{.domain = kMlDomain,
             .name = "LinearRegressor",
             .attributes = "coefficients intercepts post_transform targets",
             .expand = regress,
             .result_type = type_is<DType::kFloat32>},
};

}  // namespace

std::span<const Operator> linear_model_operators() { return kOperators; }

}  // namespace sprat::ops
