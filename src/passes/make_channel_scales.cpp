// A factor for each channel is a depthwise convolution of one tap. As that, it takes the sum and
// the activation after it along, so that a BatchNormalization and its Relu are one pass.
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {

void make_channel_scales(Graph& graph) {
  const Pattern x = any([](const Value& value) {
    return is_float32(value) && value.rank() == 4 && value.shape[3].is_constant() &&
           value.shape[3] >= 16 && !value.constant;
  });
  const Pattern factors = any(is_weight);
  bool is_made = false;
  rewrite(graph, x * factors, [&](Match& m) -> Value* {
    const Dims& shape = m[x]->shape;
    const Value& result = *m.root().output();
    if (m[factors]->rank() == 0 || m[factors]->shape.back() != shape[3] ||
        product(m[factors]->shape) != shape[3] || result.uses.size() != 1 ||
        !result.uses[0].node->is("Add") || product(shape) < 1) {
      return nullptr;
    }
    is_made = true;
    const Ints ones{1, 1};
    return m.emit("ConvNhwc", {m[x], view(m, m[factors], {shape[3], 1, 1, 1})},
                  {{"shape", shape},
                   {"group", shape[3].pin()},
                   {"kernel_shape", ones},
                   {"strides", ones},
                   {"dilations", ones},
                   {"padding", Dims(4, 0)}});
  });
  if (is_made) fuse_epilogues(graph);
}

}  // namespace sprat::passes
