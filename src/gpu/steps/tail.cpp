#include "gpu/steps/tail.h"

#include "ops/fused.h"

namespace sprat::gpu {

void Tail::pass_to(Launch& launch, const Operand& y) const {
  launch.output("y", y).input("bias", bias).input("residual", residual);
  launch.define("ACTIVATION", static_cast<int64_t>(activation.kind));
  launch.real("alpha", activation.alpha).real("beta", activation.beta);
}

Tail tail_of(const Builder& builder) {
  return {builder.optional_input(ops::kBiasInput), builder.optional_input(ops::kResidualInput),
          ops::fused_activation(builder.site().node())};
}

void add_epilogue(Builder& builder, const Tail& tail, const std::optional<Operand>& parts,
                  int64_t splits) {
  const Shape shape = builder.site().output_shape();
  const int64_t columns = shape.empty() ? 1 : shape.back();
  const int64_t pack = pack_for({builder.output().dtype}, {columns});
  const int64_t packs = element_count(shape) / pack;
  Launch launch = Launch::over("epilogue", packs);
  launch.define("PACK", pack).input("parts", parts).number("splits", splits);
  tail.pass_to(launch.number("packs", packs).number("columns", columns), builder.output());
  builder.add(launch);
}

}  // namespace sprat::gpu
