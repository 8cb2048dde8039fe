// Declares the kernels for the target being compiled, so that they can call each other.
// Highway includes this once for each target, so it has a toggle where others have a guard.
#if defined(SPRAT_KERNELS_LIST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_LIST_INL_H
#undef SPRAT_KERNELS_LIST_INL_H
#else
#define SPRAT_KERNELS_LIST_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

Pack pack;
Multiply multiply;
MultiplySparse multiply_sparse;
BalanceWeights balance_weights;
BalanceRows balance_rows;
GatherPatches gather_patches;
Depthwise depthwise;
WinogradWeights winograd_weights;
WinogradInput winograd_input;
WinogradOutput winograd_output;
Pool pool;
SumRows sum_rows;
Softmax softmax;
LayerNorm layer_norm;
Activate activate;
Combine combine;
Transpose transpose;
CopyRows copy_rows;
Attend attend;

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
