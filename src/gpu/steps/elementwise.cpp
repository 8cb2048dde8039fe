#include "gpu/steps/elementwise.h"

#include <algorithm>

#include "gpu/operators.h"
#include "gpu/steps/axes.h"
#include "gpu/steps/binders.h"

namespace sprat::gpu {
namespace {

bool is_packed(const Shape& strides, int64_t start, int64_t pack) {
  return pack > 1 && strides.back() == 1 && start % pack == 0 &&
         std::all_of(strides.begin(), strides.end() - 1,
                     [&](int64_t stride) { return stride % pack == 0; });
}

// Operand `index` of a Formula node, broadcast to `rank` axes.
Strided formula_operand(const Builder& builder, size_t index, size_t rank) {
  const Site& site = builder.site();
  const std::string name = selection_attribute(index);
  if (!site.attributes().has(name)) {
    return {builder.input(index), broadcast_strides(site.input_shape(index), rank)};
  }
  const Shape selection = site.sizes(name);
  const size_t axes = selection.size() / 2;
  Strided operand{builder.input(index), Shape(rank), selection[0]};
  for (size_t axis = 0; axis < axes; ++axis) {
    if (selection[1 + axes + axis] != 1) operand.strides[rank - axes + axis] = selection[1 + axis];
  }
  return operand;
}

}  // namespace

void add_formula(Builder& builder, std::string_view formula, const Shape& shape,
                 const Strided& target, const std::vector<Strided>& operands,
                 const std::optional<Operand>& fault) {
  const int64_t count = element_count(shape);
  if (count == 0) return;
  std::vector<Shape> strides{target.strides};
  DType narrowest = target.operand.dtype;
  for (const Strided& operand : operands) {
    strides.push_back(operand.strides);
    if (operand.operand.dtype == DType::kFloat16) narrowest = DType::kFloat16;
  }
  const Axes axes(shape, strides);
  const int64_t pack = pack_for({narrowest}, {axes.sizes.back()});

  Launch launch = Launch::over("elementwise", count / pack);
  launch.define("RANK", axes.rank()).define("PACK", pack);
  launch.number("packs", count / pack).numbers("sizes", axes.sizes);
  const auto describe = [&](const std::string& name, const Strided& operand, const Shape& steps) {
    launch.number(name + "_start", operand.start).numbers(name + "_strides", steps);
    launch.define(name + "_PACKED", is_packed(steps, operand.start, pack));
  };
  describe("y", target, axes.strides[0]);
  launch.output("y", target.operand).define("RESULT", number_type(target.operand.dtype));
  std::string fetches;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string name = fmt::format("a{}", i);
    describe(name, operands[i], axes.strides[i + 1]);
    launch.input(name, operands[i].operand);
    fetches += fmt::format("FETCH({}, {}) ", number_type(operands[i].operand.dtype), name);
  }
  if (fault) launch.output("fault", *fault);
  builder.add(launch.define("FETCH_OPERANDS", fetches).define("FORMULA", formula));
}

void bind_formula(Builder& builder) {
  const Shape shape = builder.site().output_shape();
  std::vector<Strided> operands;
  for (size_t i = 0; i < builder.site().node().inputs.size(); ++i) {
    operands.push_back(formula_operand(builder, i, shape.size()));
  }
  std::optional<Operand> fault;
  if (builder.attributes().has("divides_integers")) {
    fault = builder.fault([](int64_t) { fail(Fault::kInput, "an integer is divided by zero"); });
  }
  add_formula(builder, builder.attributes().get<std::string>("formula"), shape,
              {builder.output(), dense_strides(shape)}, operands, fault);
}

void bind_range(Builder& builder) {
  const bool is_float = builder.site().input_dtype(0) == DType::kFloat32;
  add_formula(builder,
              is_float ? "results[e] = fma((f32)position, a1_values[e], a0_values[e]);"
                       : "results[e] = (u64)a0_values[e] + (u64)position * (u64)a1_values[e];",
              builder.site().output_shape(), {builder.output(), {1}},
              {{builder.input(0), {0}}, {builder.input(2), {0}}});
}

}  // namespace sprat::gpu
