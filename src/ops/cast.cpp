#include "ops/elementwise.h"
#include "ops/families.h"

namespace sprat::ops {
namespace {

void infer_cast(Node& node) {
  const auto to = static_cast<DType>(node.attributes.get<int64_t>("to"));
  if (!ComputeTypes::contains(to)) {
    fail(Fault::kModel, "element type {} is not supported", name_of(to));
  }
  node.output()->set_type(to, node.input(0)->shape);
}

void infer_cast_like(Node& node) {
  node.output()->set_type(node.input(1)->dtype, node.input(0)->shape);
}

template <class From, class To>
void cast_row(const Row& row) {
  const auto* x = static_cast<const From*>(row.inputs[0]);
  auto* y = static_cast<To*>(row.output);
  for (int64_t i = 0; i < row.length; ++i) y[i] = convert<To>(x[i]);
}

Step bind_cast(const Site& site) {
  return bind_rows(site, 1, ComputeTypes::dispatch(site.input_dtype(0), [&]<class From>(From) {
                     return ComputeTypes::dispatch(
                         site.output_dtype(), []<class To>(To) { return &cast_row<From, To>; });
                   }));
}

MaybeDim cast_size(const Node& node, Operands x) {
  const DType to = node.output()->dtype;
  if (FloatTypes::contains(to)) return std::nullopt;
  if (to == DType::kBool) return x[0] != 0 ? 1 : 0;
  return x[0];
}

// "saturate" and "round_mode" concern only the 8-bit floating types.
constexpr std::array kOperators{
    Operator{.name = "Cast",
             .attributes = "to saturate round_mode",
             .flow = Flow::kElementwise,
             .infer = infer_cast,
             .bind = bind_cast,
             .on_sizes = cast_size},
    Operator{.name = "CastLike",
             .inputs = {2, 2},
             .attributes = "saturate round_mode",
             .infer = infer_cast_like,
             .bind = bind_cast},
};

}  // namespace

std::span<const Operator> cast_operators() { return kOperators; }

}  // namespace sprat::ops
