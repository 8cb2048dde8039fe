// The part of cuDNN 9's graph interface that Sprat calls.
#pragma once

#include "gpu/hosts/cuda/declarations.h"

// clang-format off
#define SPRAT_CUDNN_FUNCTIONS(X)                                                        \
  X(cudnnCreate, int(void**))                                                           \
  X(cudnnDestroy, int(void*))                                                           \
  X(cudnnSetStream, int(void*, void*))                                                  \
  X(cudnnGetErrorString, const char*(int))                                              \
  X(cudnnBackendCreateDescriptor, int(int, void**))                                     \
  X(cudnnBackendDestroyDescriptor, int(void*))                                          \
  X(cudnnBackendSetAttribute, int(void*, int, int, int64_t, const void*))               \
  X(cudnnBackendGetAttribute, int(void*, int, int, int64_t, int64_t*, void*))           \
  X(cudnnBackendFinalize, int(void*))                                                   \
  X(cudnnBackendExecute, int(void*, void*, void*))

#define SPRAT_CUDNN_CONSTANTS(X)                                                        \
  X(kPointwise, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, 0)                                  \
  X(kConvolution, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                              \
  X(kEngine, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                                        \
  X(kConfig, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                                     \
  X(kHeuristic, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                                 \
  X(kPlan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                                  \
  X(kForward, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10)               \
  X(kApply, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, 13)                           \
  X(kGraph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                                \
  X(kPack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                                   \
  X(kTensor, CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                                       \
                                                                                        \
  X(kAsHandle, CUDNN_TYPE_HANDLE, 0)                                                    \
  X(kAsDataType, CUDNN_TYPE_DATA_TYPE, 1)                                               \
  X(kAsBoolean, CUDNN_TYPE_BOOLEAN, 2)                                                  \
  X(kAsInt64, CUDNN_TYPE_INT64, 3)                                                      \
  X(kAsFloat, CUDNN_TYPE_FLOAT, 4)                                                      \
  X(kAsPointer, CUDNN_TYPE_VOID_PTR, 6)                                                 \
  X(kAsConvolutionMode, CUDNN_TYPE_CONVOLUTION_MODE, 7)                                 \
  X(kAsHeuristicMode, CUDNN_TYPE_HEUR_MODE, 8)                                          \
  X(kAsNanMode, CUDNN_TYPE_NAN_PROPOGATION, 10)                                         \
  X(kAsNumericalNote, CUDNN_TYPE_NUMERICAL_NOTE, 11)                                    \
  X(kAsPointwiseMode, CUDNN_TYPE_POINTWISE_MODE, 14)                                    \
  X(kAsDescriptor, CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                                   \
  X(kAsBehaviorNote, CUDNN_TYPE_BEHAVIOR_NOTE, 19)                                      \
                                                                                        \
  X(kPointwiseMode, CUDNN_ATTR_POINTWISE_MODE, 0)                                       \
  X(kPointwisePrecision, CUDNN_ATTR_POINTWISE_MATH_PREC, 1)                             \
  X(kPointwiseNanMode, CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, 2)                         \
  X(kConvolutionPrecision, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100)                       \
  X(kConvolutionMode, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101)                            \
  X(kConvolutionDilations, CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                       \
  X(kConvolutionStrides, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                    \
  X(kConvolutionPadEnd, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104)                      \
  X(kConvolutionPadBegin, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                     \
  X(kConvolutionRank, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106)                         \
  X(kHeuristicMode, CUDNN_ATTR_ENGINEHEUR_MODE, 200)                                    \
  X(kHeuristicGraph, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201)                        \
  X(kHeuristicResults, CUDNN_ATTR_ENGINEHEUR_RESULTS, 202)                              \
  X(kConfigEngine, CUDNN_ATTR_ENGINECFG_ENGINE, 300)                                    \
  X(kPlanHandle, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400)                                 \
  X(kPlanConfig, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401)                          \
  X(kPlanWorkspace, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)                      \
  X(kForwardAlpha, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700)                 \
  X(kForwardBeta, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701)                   \
  X(kForwardConvolution, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)       \
  X(kForwardWeights, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)                   \
  X(kForwardX, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)                         \
  X(kForwardY, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)                         \
  X(kApplyPointwise, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 750)                 \
  X(kApplyX, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 751)                                 \
  X(kApplyB, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, 752)                                 \
  X(kApplyY, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 753)                                 \
  X(kGraphHandle, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800)                                \
  X(kGraphOperations, CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                               \
  X(kTensorAlignment, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                            \
  X(kTensorType, CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                                      \
  X(kTensorSizes, CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                                    \
  X(kTensorStrides, CUDNN_ATTR_TENSOR_STRIDES, 903)                                     \
  X(kTensorId, CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                                        \
  X(kTensorIsVirtual, CUDNN_ATTR_TENSOR_IS_VIRTUAL, 907)                                \
  X(kPackIds, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                                 \
  X(kPackPointers, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                         \
  X(kPackWorkspace, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                            \
  X(kEngineNumericalNotes, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)                      \
  X(kEngineBehaviorNotes, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 1305)                        \
                                                                                        \
  X(kFloat, CUDNN_DATA_FLOAT, 0)                                                        \
  X(kHalf, CUDNN_DATA_HALF, 2)                                                          \
  X(kCrossCorrelation, CUDNN_CROSS_CORRELATION, 1)                                      \
  X(kAdd, CUDNN_POINTWISE_ADD, 0)                                                       \
  X(kRelu, CUDNN_POINTWISE_RELU_FWD, 100)                                               \
  X(kPropagateNan, CUDNN_PROPAGATE_NAN, 1)                                              \
  X(kHeuristicA, CUDNN_HEUR_MODE_A, 3)                                                  \
  X(kRoundsInputs, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, 1)                         \
  X(kRoundsSums, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, 2)                   \
  X(kUsesFft, CUDNN_NUMERICAL_NOTE_FFT, 3)                                              \
  X(kIsNondeterministic, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 4)                      \
  X(kCompilesAtRunTime, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, 0)
// clang-format on

namespace sprat::gpu::cuda::dnn {

SPRAT_CUDNN_CONSTANTS(SPRAT_DECLARE_CONSTANT)

struct Api {
  void* library;
  SPRAT_CUDNN_FUNCTIONS(SPRAT_DECLARE_ENTRY)
};

}  // namespace sprat::gpu::cuda::dnn
