// Sprat declares NVIDIA's interfaces itself. Here each declaration meets the real header's.
#include <gtest/gtest.h>

#ifdef SPRAT_HAS_NVIDIA_HEADERS

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>

#include <type_traits>

#include "gpu/hosts/cuda/compiler.h"
#include "gpu/hosts/cuda/cublas.h"
#include "gpu/hosts/cuda/cudnn_api.h"

namespace sprat::gpu::cuda {
namespace {

// Whether a value of our type is passed as one of theirs. Our void* stands for any handle, and our
// int for any enumeration.
template <class Ours, class Theirs>
constexpr bool passes_as() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using TheirTarget = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    if constexpr (std::is_void_v<Target>) {
      return std::is_void_v<TheirTarget> || std::is_class_v<TheirTarget>;
    } else {
      return passes_as<Target, TheirTarget>();
    }
  } else if constexpr (std::is_integral_v<Ours> && std::is_enum_v<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs);
  } else if constexpr (std::is_integral_v<Ours> && std::is_integral_v<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs) && std::is_signed_v<Ours> == std::is_signed_v<Theirs>;
  } else {
    return false;
  }
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool calls_as(Result (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return passes_as<Result, TheirResult>() && (passes_as<Ours, Theirs>() && ...);
  }
  return false;
}

template <class Ours, class Theirs>
constexpr bool kMatches = calls_as(static_cast<Ours*>(nullptr), static_cast<Theirs*>(nullptr));

#define SPELLING(name) #name

// A name that the header turns into another, such as cuMemAlloc, is an older function's symbol.
#define EXPECT_FUNCTION(name, ...)                                 \
  EXPECT_TRUE((kMatches<__VA_ARGS__, decltype(::name)>)) << #name; \
  EXPECT_STREQ(SPELLING(name), #name);

#define EXPECT_CONSTANT(ours, theirs, value) EXPECT_EQ(ours, static_cast<int>(theirs)) << #theirs;

TEST(Declarations, a_wrong_one_is_noticed) {
  EXPECT_FALSE((kMatches<int(uint64_t*, unsigned), decltype(::cuMemAlloc_v2)>));
  EXPECT_FALSE((kMatches<int(unsigned*, size_t), decltype(::cuMemAlloc_v2)>));
  EXPECT_FALSE((kMatches<int(void*, unsigned), decltype(::cuStreamCreate)>));
  EXPECT_FALSE((kMatches<int(), decltype(::cuInit)>));
}

TEST(Declarations, match_the_driver_header){SPRAT_CUDA_FUNCTIONS(EXPECT_FUNCTION)
                                                SPRAT_CUDA_CONSTANTS(EXPECT_CONSTANT)}

TEST(Declarations, match_the_nvrtc_header){SPRAT_NVRTC_FUNCTIONS(EXPECT_FUNCTION)}

TEST(Declarations, match_the_cublas_header) {
  SPRAT_CUBLAS_FUNCTIONS(EXPECT_FUNCTION)
  SPRAT_CUBLAS_CONSTANTS(EXPECT_CONSTANT)
  using Theirs = cublasLtMatmulHeuristicResult_t;
  EXPECT_EQ(sizeof(MatmulChoice), sizeof(Theirs));
  EXPECT_EQ(offsetof(MatmulChoice, workspace_bytes), offsetof(Theirs, workspaceSize));
  EXPECT_EQ(offsetof(MatmulChoice, status), offsetof(Theirs, state));
  EXPECT_EQ(kEpilogueRelu | kEpilogueBias, CUBLASLT_EPILOGUE_RELU_BIAS);
}

TEST(Declarations, match_the_cudnn_header) {
  using namespace dnn;
  SPRAT_CUDNN_FUNCTIONS(EXPECT_FUNCTION)
  SPRAT_CUDNN_CONSTANTS(EXPECT_CONSTANT)
}

}  // namespace
}  // namespace sprat::gpu::cuda

#else

TEST(Declarations, match_the_headers) {
  GTEST_SKIP() << "the headers of CUDA and cuDNN are not installed";
}

#endif
