// An epilogue is applied in two parts. The bias, the residual and a clamp are cheap enough for
// every kernel to carry inline; other activations follow while the result is still in cache.
#if defined(SPRAT_KERNELS_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EPILOGUE_INL_H
#undef SPRAT_KERNELS_EPILOGUE_INL_H
#else
#define SPRAT_KERNELS_EPILOGUE_INL_H
#endif

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

template <class Lanes>
HWY_INLINE Vector bias_at(const Epilogue& epilogue, Lanes lanes, int64_t column) {
  return epilogue.bias != nullptr ? lanes.load(epilogue.bias + column) : zeros();
}

// Stores a sum that already has its bias.
template <class Lanes>
HWY_INLINE void store_result(const Epilogue& epilogue, Lanes lanes, Vector sum, float* result,
                             int64_t offset) {
  if (epilogue.residual != nullptr) sum += lanes.load(epilogue.residual + offset);
  if (const Activation& bounds = epilogue.activation; bounds.kind == Activation::Kind::kClamp) {
    sum = clamp(sum, splat(bounds.alpha), splat(bounds.beta));
  }
  lanes.store(sum, result + offset);
}

HWY_INLINE void finish_activation(const Activation& activation, float* result, int64_t rows,
                                  int64_t columns, int64_t stride) {
  if (activation.kind != Activation::Kind::kNone && activation.kind != Activation::Kind::kClamp) {
    activate(activation, {result, rows, columns, stride}, result);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
