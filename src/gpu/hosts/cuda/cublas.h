// Matrix products through cuBLASLt.
#pragma once

#include <array>

#include "gpu/hosts/cuda/driver_api.h"

// clang-format off
#define SPRAT_CUBLAS_FUNCTIONS(X)                                                       \
  X(cublasLtCreate, int(void**))                                                        \
  X(cublasLtGetStatusString, const char*(int))                                          \
  X(cublasLtMatmulDescCreate, int(void**, int, int))                                    \
  X(cublasLtMatmulDescSetAttribute, int(void*, int, const void*, size_t))               \
  X(cublasLtMatmulDescDestroy, int(void*))                                              \
  X(cublasLtMatrixLayoutCreate, int(void**, int, uint64_t, uint64_t, int64_t))          \
  X(cublasLtMatrixLayoutSetAttribute, int(void*, int, const void*, size_t))             \
  X(cublasLtMatrixLayoutDestroy, int(void*))                                            \
  X(cublasLtMatmulPreferenceCreate, int(void**))                                        \
  X(cublasLtMatmulPreferenceSetAttribute, int(void*, int, const void*, size_t))         \
  X(cublasLtMatmulPreferenceDestroy, int(void*))                                        \
  X(cublasLtMatmulAlgoGetHeuristic, int(void*, void*, void*, void*, void*, void*,       \
                                        void*, int, void*, int*))                       \
  X(cublasLtMatmul, int(void*, void*, const void*, const void*, void*, const void*,     \
                        void*, const void*, const void*, void*, void*, void*,           \
                        const void*, void*, size_t, void*))

#define SPRAT_CUBLAS_CONSTANTS(X)                                                       \
  X(kRealFloat32, CUDA_R_32F, 0)                                                        \
  X(kRealFloat16, CUDA_R_16F, 2)                                                        \
  X(kComputeFloat32, CUBLAS_COMPUTE_32F, 68)                                            \
  X(kTranspose, CUBLAS_OP_T, 1)                                                         \
  X(kMatmulTransposeA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                                  \
  X(kMatmulEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                                  \
  X(kMatmulBias, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                                  \
  X(kEpilogueRelu, CUBLASLT_EPILOGUE_RELU, 2)                                           \
  X(kEpilogueBias, CUBLASLT_EPILOGUE_BIAS, 4)                                           \
  X(kLayoutBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                           \
  X(kLayoutBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                 \
  X(kPreferWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                      \
  X(kPreferReductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                   \
  X(kPreferAlignmentA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                   \
  X(kPreferAlignmentB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                   \
  X(kPreferAlignmentC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                   \
  X(kPreferAlignmentD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)                   \
  X(kReduceInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)
// clang-format on

namespace sprat::gpu::cuda {

SPRAT_CUBLAS_CONSTANTS(SPRAT_DECLARE_CONSTANT)

// cublasLtMatmulHeuristicResult_t
struct MatmulChoice {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

class Cublas {
 public:
  explicit Cublas(void* context);

  std::optional<Routine> plan(const Product& problem, Address bias) const;

 private:
  struct Api {
    void* library;
    SPRAT_CUBLAS_FUNCTIONS(SPRAT_DECLARE_ENTRY)
  };

  template <class Signature, class... Arguments>
  void must(const Entry<Signature>& entry, Arguments... arguments) const;

  Owned describe_operation(const Product& problem, Address bias) const;
  Owned describe_matrix(const Product& problem, int64_t rows, int64_t columns,
                        int64_t batch_stride) const;
  Owned describe_preference(const Product& problem) const;

  Api api_;
  void* context_;
  void* handle_ = nullptr;
};

}  // namespace sprat::gpu::cuda
