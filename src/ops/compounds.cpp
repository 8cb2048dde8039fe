// Elementwise operators and losses that are a few others put together.
#include "ops/attribute_checks.h"
#include "ops/formula.h"

namespace sprat::ops {
namespace {

Value* mean(const Formula& f) {
  return f.with("Div", f("Sum", f.node().inputs), static_cast<double>(f.node().inputs.size()));
}

Value* gated_unit(const Formula& f) {
  expect_shape(f.input(1), f.input(0)->shape);
  Value* gate = f(f.node().is("GeGLU") ? "Gelu" : "Swish", {f.input(0)}, f.attributes());
  return f("Mul", {gate, f.input(1)});
}

enum class Reduction { kMean, kSum, kNone };

Reduction reduction_of(const Attributes& attributes) {
  return choice<Reduction>(attributes, "reduction", {"mean", "sum", "none"});
}

Value* loss_of(const Formula& f, Value* log_likelihoods) {
  const Reduction reduction = reduction_of(f.attributes());
  const Value& x = *f.input(0);
  expect_floats(f.node(), {1});
  expect_type<IndexTypes>(*f.input(1));
  expect_rank_at_least(x, 2);
  Dims shape = x.shape;
  shape.erase(shape.begin() + 1);
  expect_shape(f.input(1), shape);
  expect_shape(f.input(2), {x.shape[1]});

  Value* classes = f.cast(f.input(1), DType::kInt64);
  Value* ignored = f.attributes().has("ignore_index")
                       ? f("Equal", {classes, f.size(f.attributes().get<int64_t>("ignore_index"))})
                       : nullptr;
  const auto counted = [&](Value* value) {
    return ignored != nullptr ? f("Where", {ignored, f.scalar(0, value->dtype), value}) : value;
  };
  classes = counted(classes);
  Value* picked =
      f("GatherElements", {log_likelihoods, f.unsqueeze(classes, 1)}, {{"axis", int64_t{1}}});
  Value* weights =
      f.input(2) != nullptr ? f("Gather", {f.input(2), classes}) : f.filled(1, x.dtype, shape);
  Value* losses = counted(f("Mul", {f("Neg", {f.reshape(picked, shape)}), weights}));
  if (reduction == Reduction::kNone) return losses;
  const auto total = [&](Value* value) { return f.reshape(f.reduce("ReduceSum", value, {}), {}); };
  if (reduction == Reduction::kSum) return total(losses);
  return f("Div", {total(losses), total(counted(weights))});
}

Value* likelihood_loss(const Formula& f) { return loss_of(f, f.input(0)); }

Values cross_entropy_loss(const Formula& f) {
  Value* logarithms = f("LogSoftmax", {f.input(0)}, {{"axis", int64_t{1}}});
  return {loss_of(f, logarithms), logarithms};
}

constexpr std::array kOperators{
    Operator{.name = "Mean", .inputs = {1, Arity::kAny}, .expand = defined_by<mean>},
    Operator{.name = "GeGLU",
             .inputs = {2, 2},
             .attributes = "approximate",
             .expand = defined_by<gated_unit>},
    Operator{.name = "SwiGLU",
             .inputs = {2, 2},
             .attributes = "alpha",
             .expand = defined_by<gated_unit>},
    Operator{.name = "NegativeLogLikelihoodLoss",
             .inputs = {2, 3},
             .attributes = "ignore_index reduction",
             .expand = defined_by<likelihood_loss>,
             .check = by_reading<reduction_of>},
    Operator{.name = "SoftmaxCrossEntropyLoss",
             .inputs = {2, 3},
             .outputs = {1, 2},
             .attributes = "ignore_index reduction",
             .expand = defined_by<cross_entropy_loss>,
             .check = by_reading<reduction_of>},
};

}  // namespace

std::span<const Operator> compound_operators() { return kOperators; }

}  // namespace sprat::ops
