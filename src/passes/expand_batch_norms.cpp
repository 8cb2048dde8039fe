// Writes a BatchNormalization that no convolution took in as a product and a sum, which run in
// any layout.
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {

void expand_batch_norms(Graph& graph) {
  const Pattern x = any([](const Value& value) { return is_float32(value) && value.rank() >= 2; });
  rewrite(graph, op("BatchNormalization", x), [&](Match& m) -> Value* {
    const int64_t channels = m[x]->shape[1].pin();
    const std::optional<ChannelAffine> affine = batch_norm_affine(m.root(), channels);
    if (!affine) return nullptr;
    Shape shape(m[x]->rank() - 1, 1);
    shape[0] = channels;
    Value* scaled = m.emit("Mul", {m[x], float_constant(graph, affine->scale, shape)});
    return m.emit("Add", {scaled, float_constant(graph, affine->shift, shape)});
  });
}

}  // namespace sprat::passes
