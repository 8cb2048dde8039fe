// Turns each product with constant weights into a Linear, and any other Gemm into a MatMul.
#include <numeric>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

bool is_weight_matrix(const Value& value) {
  return is_weight(value) && value.rank() == 2 && product(value.shape) > 0;
}

Value* linear(Match& m, Value* x, Value* weights, int64_t transposed) {
  return m.emit("Linear", {x, weights},
                {{"shape", m.root().output()->shape}, {"transposed", transposed}});
}

Value* expand_gemm(Match& m) {
  const Node& gemm = m.root();
  const auto oriented = [&](size_t input, std::string_view flag) {
    Value* operand = gemm.input(input);
    if (operand->rank() < 2 || gemm.attributes.get<int64_t>(flag, 0) == 0) return operand;
    Ints axes(operand->rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.back(), axes.end()[-2]);
    return transpose(m, operand, axes);
  };
  const auto scaled = [&](Value* value, std::string_view name) {
    const auto factor = gemm.attributes.get<float>(name, 1);
    return factor == 1 ? value : m.emit("Mul", {value, float_constant(m.graph(), {factor}, {})});
  };
  Value* a = oriented(0, "transA");
  Value* product =
      is_weight_matrix(*gemm.input(1))
          ? linear(m, a, gemm.input(1), gemm.attributes.get<int64_t>("transB", 0) != 0 ? 1 : 0)
          : m.emit("MatMul", {a, oriented(1, "transB")});
  product = scaled(product, "alpha");
  // As in BLAS, a beta of zero means that C is not read.
  if (gemm.input(2) == nullptr || gemm.attributes.get<float>("beta", 1) == 0) return product;
  return m.emit("Add", {product, scaled(gemm.input(2), "beta")});
}

}  // namespace

void make_linears(Graph& graph) {
  const Pattern x = any(is_float32);
  const Pattern weights = any(is_weight_matrix);
  rewrite(graph, op("MatMul", x, weights),
          [&](Match& m) { return linear(m, m[x], m[weights], 0); });
  const Pattern transposed = op("Transpose", weights);
  rewrite(graph, op("MatMul", x, transposed), [&](Match& m) {
    return linear(m, m[x], m[weights], m.node(transposed).attributes.get<Ints>("perm")[0]);
  });
  rewrite(graph, op("Gemm", x), expand_gemm);
}

}  // namespace sprat::passes
