// cuBLASLt's matrices are column-major, so it is asked for the transpose: y' = weights' x'.
#include "gpu/hosts/cuda/cublas.h"

#include <numeric>

#include "gpu/hosts/cuda/queue.h"

namespace sprat::gpu::cuda {
namespace {

// What NVIDIA recommends for Hopper, and more than older cards use.
constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;

// The alignment that every matrix of a batch has.
uint32_t alignment_of(const Product& problem, int64_t batch_stride) {
  const size_t step = problem.batch > 1 ? batch_stride * size_of(problem.dtype) : 0;
  return std::gcd(step, kDeviceAlignment);
}

}  // namespace

template <class Signature, class... Arguments>
void Cublas::must(const Entry<Signature>& entry, Arguments... arguments) const {
  if (const int status = entry(arguments...); status != 0) {
    fail(Fault::kDevice, "{} failed: {}", entry.name(), api_.cublasLtGetStatusString(status));
  }
}

Cublas::Cublas(void* context)
    : api_{open_toolkit_library("cublasLt", "nvidia-cublas")}, context_(context) {
  const ContextScope scope(context_);
  must(api_.cublasLtCreate, &handle_);
}

Owned Cublas::describe_operation(const Product& problem, Address bias) const {
  void* operation = nullptr;
  // TF32 has a compute type of its own, so this one is true float32.
  must(api_.cublasLtMatmulDescCreate, &operation, kComputeFloat32, kRealFloat32);
  Owned owned(operation, api_.cublasLtMatmulDescDestroy);
  const auto set = [&](int name, auto value) {
    must(api_.cublasLtMatmulDescSetAttribute, operation, name, &value, sizeof(value));
  };
  if (problem.transposed) set(kMatmulTransposeA, kTranspose);
  const int epilogue =
      (bias.block != nullptr ? kEpilogueBias : 0) | (problem.epilogue.relu ? kEpilogueRelu : 0);
  if (epilogue != 0) set(kMatmulEpilogue, epilogue);
  if (bias.block != nullptr) set(kMatmulBias, number_of(bias));
  return owned;
}

Owned Cublas::describe_matrix(const Product& problem, int64_t rows, int64_t columns,
                              int64_t batch_stride) const {
  void* layout = nullptr;
  const int type = problem.dtype == DType::kFloat16 ? kRealFloat16 : kRealFloat32;
  must(api_.cublasLtMatrixLayoutCreate, &layout, type, columns, rows, columns);
  Owned owned(layout, api_.cublasLtMatrixLayoutDestroy);
  const auto set = [&](int name, auto value) {
    must(api_.cublasLtMatrixLayoutSetAttribute, layout, name, &value, sizeof(value));
  };
  if (problem.batch > 1) {
    set(kLayoutBatchCount, static_cast<int32_t>(problem.batch));
    set(kLayoutBatchStride, batch_stride);
  }
  return owned;
}

Owned Cublas::describe_preference(const Product& problem) const {
  void* preference = nullptr;
  must(api_.cublasLtMatmulPreferenceCreate, &preference);
  Owned owned(preference, api_.cublasLtMatmulPreferenceDestroy);
  const auto set = [&](int name, auto value) {
    must(api_.cublasLtMatmulPreferenceSetAttribute, preference, name, &value, sizeof(value));
  };
  set(kPreferWorkspace, kMostWorkspace);
  // The other ways to join a split sum round its parts to the output's type.
  set(kPreferReductions, kReduceInComputeType);
  set(kPreferAlignmentA, alignment_of(problem, problem.weights_batch_stride));
  set(kPreferAlignmentB, alignment_of(problem, problem.x_batch_stride));
  set(kPreferAlignmentC, alignment_of(problem, problem.rows * problem.columns));
  set(kPreferAlignmentD, alignment_of(problem, problem.rows * problem.columns));
  return owned;
}

std::optional<Routine> Cublas::plan(const Product& problem, Address bias) const {
  const ContextScope scope(context_);
  const Owned operation = describe_operation(problem, bias);
  const Owned weights =
      problem.transposed
          ? describe_matrix(problem, problem.columns, problem.depth, problem.weights_batch_stride)
          : describe_matrix(problem, problem.depth, problem.columns, problem.weights_batch_stride);
  const Owned x = describe_matrix(problem, problem.rows, problem.depth, problem.x_batch_stride);
  const Owned y =
      describe_matrix(problem, problem.rows, problem.columns, problem.rows * problem.columns);

  MatmulChoice choice{};
  int found = 0;
  const int status = api_.cublasLtMatmulAlgoGetHeuristic(
      handle_, operation.get(), weights.get(), x.get(), y.get(), y.get(),
      describe_preference(problem).get(), 1, &choice, &found);
  if (status != 0 || found == 0 || choice.status != 0) return std::nullopt;

  const bool has_residual = problem.epilogue.residual;
  const auto run = [=, this](Queue& queue, const RoutineOperands& at) {
    const ContextScope running(context_);
    const float alpha = 1;
    const float beta = has_residual ? 1 : 0;
    must(api_.cublasLtMatmul, handle_, operation.get(), &alpha, pointer_of(at.weights),
         weights.get(), pointer_of(at.x), x.get(), &beta,
         pointer_of(has_residual ? at.residual : at.y), y.get(), pointer_of(at.y), y.get(),
         choice.algorithm.data(), pointer_of(at.scratch), choice.workspace_bytes,
         static_cast<CudaQueue&>(queue).stream());
  };
  return Routine{run, choice.workspace_bytes};
}

}  // namespace sprat::gpu::cuda
