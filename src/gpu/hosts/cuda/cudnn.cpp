#include "gpu/hosts/cuda/cudnn.h"

#include "gpu/hosts/cuda/queue.h"

namespace sprat::gpu::cuda {
namespace dnn {
namespace {

using Sizes = std::vector<int64_t>;

enum TensorId : int64_t { kX = 1, kWeights, kBias, kResidual, kY, kFirstVirtual };

// The heuristic lists engines best first; those far down are slower than Sprat's own kernel.
constexpr int64_t kMostCandidates = 8;
constexpr size_t kMostPlans = 1024;
constexpr int64_t kMostNotes = 16;
constexpr int64_t kMostWorkspace = int64_t{256} << 20;

Owned create_handle(void* context) {
  void* handle = nullptr;
  must(api().cudnnCreate, &handle);
  return own(context, handle, api().cudnnDestroy);
}

// cuDNN lists axes as [N, C, H, W] whatever their order in memory.
Descriptor channels_last(int64_t id, int64_t count, int64_t channels, Convolution::Pair size) {
  return Descriptor(kTensor)
      .set(kTensorId, kAsInt64, id)
      .set(kTensorType, kAsDataType, id >= kFirstVirtual ? kFloat : kHalf)
      .set(kTensorSizes, kAsInt64, Sizes{count, channels, size[0], size[1]})
      .set(kTensorStrides, kAsInt64,
           Sizes{size[0] * size[1] * channels, 1, size[1] * channels, channels})
      .set(kTensorAlignment, kAsInt64, int64_t{32})
      .set(kTensorIsVirtual, kAsBoolean, id >= kFirstVirtual)
      .finalized();
}

Descriptor window_of(const Convolution& problem) {
  const auto both = [](Convolution::Pair pair) { return Sizes(pair.begin(), pair.end()); };
  return Descriptor(kConvolution)
      .set(kConvolutionPrecision, kAsDataType, kFloat)
      .set(kConvolutionMode, kAsConvolutionMode, kCrossCorrelation)
      .set(kConvolutionRank, kAsInt64, int64_t{2})
      .set(kConvolutionStrides, kAsInt64, both(problem.strides))
      .set(kConvolutionDilations, kAsInt64, both(problem.dilations))
      .set(kConvolutionPadBegin, kAsInt64, both(problem.pad_begin))
      .set(kConvolutionPadEnd, kAsInt64, both(problem.pad_end))
      .finalized();
}

// The convolution, then the residual, the bias and the Relu: the order that cuDNN has engines for.
std::vector<Descriptor> operations_of(const Convolution& problem, bool has_bias) {
  const auto like_output = [&](int64_t id) {
    return channels_last(id, problem.batch, problem.filters, problem.output);
  };
  std::vector<std::pair<int, std::optional<Descriptor>>> stages;
  if (problem.epilogue.residual) stages.emplace_back(kAdd, like_output(kResidual));
  if (has_bias) stages.emplace_back(kAdd, channels_last(kBias, 1, problem.filters, {1, 1}));
  if (problem.epilogue.relu) stages.emplace_back(kRelu, std::nullopt);
  const auto result_after = [&](size_t done) {
    return like_output(done == stages.size() ? kY : kFirstVirtual + static_cast<int64_t>(done));
  };

  Descriptor result = result_after(0);
  std::vector<Descriptor> operations{
      Descriptor(kForward)
          .link(kForwardX, {channels_last(kX, problem.batch, problem.channels, problem.input)})
          .link(kForwardWeights, {channels_last(kWeights, problem.filters,
                                                problem.channels / problem.groups, problem.kernel)})
          .link(kForwardY, {result})
          .link(kForwardConvolution, {window_of(problem)})
          .set(kForwardAlpha, kAsFloat, 1.0F)
          .set(kForwardBeta, kAsFloat, 0.0F)};
  for (const auto& [mode, operand] : stages) {
    Descriptor function(kPointwise);
    function.set(kPointwiseMode, kAsPointwiseMode, mode)
        .set(kPointwisePrecision, kAsDataType, kFloat);
    if (mode == kRelu) function.set(kPointwiseNanMode, kAsNanMode, kPropagateNan);
    Descriptor operation(kApply);
    operation.link(kApplyPointwise, {function.finalized()}).link(kApplyX, {result});
    if (operand) operation.link(kApplyB, {*operand});
    result = result_after(operations.size());
    operations.push_back(operation.link(kApplyY, {result}));
  }
  return operations;
}

bool is_acceptable(const Descriptor& config) {
  const Descriptor engine = config.get_linked(kConfigEngine, kEngine, 1).at(0);
  const std::vector<int> numerics =
      engine.get<int>(kEngineNumericalNotes, kAsNumericalNote, kMostNotes);
  const std::vector<int> behavior =
      engine.get<int>(kEngineBehaviorNotes, kAsBehaviorNote, kMostNotes);
  const auto has = [](const std::vector<int>& notes, int note) {
    return std::find(notes.begin(), notes.end(), note) != notes.end();
  };
  // An FFT would spread one NaN over a whole image.
  for (const int note : {kRoundsInputs, kRoundsSums, kUsesFft, kIsNondeterministic}) {
    if (has(numerics, note)) return false;
  }
  // Compiling would stall every new shape for most of a second.
  return !has(behavior, kCompilesAtRunTime);
}

int64_t workspace_of(const Descriptor& plan) {
  return plan.get<int64_t>(kPlanWorkspace, kAsInt64, 1).at(0);
}

std::optional<Descriptor> choose_plan(void* handle, const Convolution& problem, bool has_bias) {
  const std::vector<Descriptor> operations = operations_of(problem, has_bias);
  for (const Descriptor& operation : operations) {
    if (!operation.try_finalize()) return std::nullopt;
  }
  Descriptor graph(kGraph);
  graph.set(kGraphHandle, kAsHandle, handle).link(kGraphOperations, operations);
  if (!graph.try_finalize()) return std::nullopt;
  Descriptor heuristic(kHeuristic);
  heuristic.link(kHeuristicGraph, {graph}).set(kHeuristicMode, kAsHeuristicMode, kHeuristicA);
  if (!heuristic.try_finalize()) return std::nullopt;
  for (const Descriptor& config :
       heuristic.get_linked(kHeuristicResults, kConfig, kMostCandidates)) {
    if (!is_acceptable(config)) continue;
    Descriptor plan(kPlan);
    plan.set(kPlanHandle, kAsHandle, handle).link(kPlanConfig, {config});
    if (plan.try_finalize() && workspace_of(plan) <= kMostWorkspace) return plan;
  }
  return std::nullopt;
}

void execute(CudaQueue& queue, const Descriptor& plan, const RoutineOperands& at, Address bias) {
  if (!queue.cudnn_handle()) {
    Owned handle = create_handle(queue.context());
    must(api().cudnnSetStream, handle.get(), queue.stream());
    queue.cudnn_handle() = std::move(handle);
  }
  Sizes ids;
  std::vector<void*> pointers;
  for (const auto& [id, address] : {std::pair{kX, at.x},
                                    {kWeights, at.weights},
                                    {kBias, bias},
                                    {kResidual, at.residual},
                                    {kY, at.y}}) {
    if (address.block == nullptr) continue;
    ids.push_back(id);
    pointers.push_back(pointer_of(address));
  }
  const Descriptor pack = Descriptor(kPack)
                              .set(kPackIds, kAsInt64, ids)
                              .set(kPackPointers, kAsPointer, pointers)
                              .set(kPackWorkspace, kAsPointer, pointer_of(at.scratch))
                              .finalized();
  must(api().cudnnBackendExecute, queue.cudnn_handle().get(), plan.handle(), pack.handle());
}

}  // namespace

const Api& api() {
  static const Api loaded{open_nvidia_library("cudnn", {9}, "nvidia-cudnn-cu13")};
  return loaded;
}

}  // namespace dnn

Cudnn::Cudnn(void* context) : context_(context) {
  const ContextScope scope(context_);
  handle_ = dnn::create_handle(context_);
}

std::optional<Routine> Cudnn::plan(const Convolution& problem, Address bias) const {
  const std::lock_guard lock(mutex_);
  const ContextScope scope(context_);
  const std::pair key(problem, bias.block != nullptr);
  if (!plans_.contains(key)) {
    if (plans_.size() == dnn::kMostPlans) plans_.clear();
    plans_[key] = dnn::choose_plan(handle_.get(), problem, key.second);
  }
  const std::optional<dnn::Descriptor> plan = plans_[key];
  if (!plan) return std::nullopt;
  const auto run = [this, plan, bias](Queue& queue, const RoutineOperands& at) {
    const std::lock_guard running(mutex_);
    const ContextScope current(context_);
    dnn::execute(static_cast<CudaQueue&>(queue), *plan, at, bias);
  };
  return Routine{run, static_cast<size_t>(dnn::workspace_of(*plan))};
}

}  // namespace sprat::gpu::cuda
