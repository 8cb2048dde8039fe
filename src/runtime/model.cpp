#include "runtime/model.h"

#include <algorithm>
#include <chrono>

#include "core/limits.h"
#include "core/os.h"
#include "cpu/cpu.h"
#include "foreign/onnxruntime/library.h"
#include "formats/outputs.h"
#include "gpu/hosts/drivers.h"
#include "ops/table.h"
#include "passes/passes.h"
#include "runtime/hand_over.h"
#include "runtime/output_shapes.h"
#include "runtime/targets.h"
#include "runtime/warm_up.h"

namespace sprat {
namespace {

ModelOptions with_defaults(ModelOptions options) {
  if (options.threads < 0 || options.threads > limits::kThreads) {
    fail(Fault::kUsage, "threads is {}, but must be from 1 to {}", options.threads,
         limits::kThreads);
  }
  if (options.warm_up.runs < 0) {
    fail(Fault::kUsage, "warmup is {}, but must be a number of runs", options.warm_up.runs);
  }
  if (options.threads == 0) options.threads = std::min(os::usable_cpus(), limits::kThreads);
  if (options.memory_limit == 0) options.memory_limit = os::usable_memory();
  if (!options.operators) options.operators = {std::shared_ptr<void>(), &builtin_operators()};
  cpu::instruction_set();  // A mistyped SPRAT_CPU should fail at load, not in the first run.
  return options;
}

// Before there is any input, sizes that do not fit are the model's own fault.
template <class Work>
auto at_load(const Source& source, const Work& work) {
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  try {
    return work();
  } catch (const Error& error) {
    fail(error.fault() == Fault::kInput ? Fault::kModel : error.fault(), "{}: {}", source.label(),
         error.what());
  }
}

Graph read_graph(const Source& source, const Allocator& allocator, ModelOptions& options) {
  if (options.placement.provider) {
    return hand_over(source, foreign::ort::open_runtime(), allocator, options);
  }
  const bool reads_all = options.outputs.empty() || source.is_compiled();
  Graph graph =
      reads_all ? source.read_for(options.placement.device_name(), *options.operators, allocator)
                : source.read_part(*options.operators, allocator, options.outputs);
  if (reads_all && !options.outputs.empty()) choose_outputs(graph, options.outputs);
  apply_shapes(graph, options.shapes, /*may_override=*/!source.is_compiled());
  passes::tidy(graph);
  return at_load(source, [&] { return passes::widen(graph); });
}

// Done before any rewrite, so that an optimised model and a plain one need the same inputs.
Signature drop_unneeded_inputs(Graph& graph) {
  Signature signature{specs_of(graph.inputs()), {}};
  std::vector<Port> needed;
  for (const Port& port : graph.inputs()) {
    signature.is_needed.push_back(port.value->use_count() > 0);
    if (signature.is_needed.back()) needed.push_back(port);
  }
  graph.set_inputs(std::move(needed));
  return signature;
}

bool has_fixed_inputs(const Graph& graph) {
  return std::all_of(graph.inputs().begin(), graph.inputs().end(),
                     [](const Port& port) { return is_fixed(port.spec); });
}

// Inputs with no elements, at their usual sizes. Empty if a rank is not declared.
std::optional<std::vector<Datum>> likely_inputs(const Graph& graph) {
  std::vector<Datum> inputs;
  for (const std::optional<Shape>& shape : guess_shapes(graph.inputs(), kUsualSizes)) {
    if (!shape) return std::nullopt;
    inputs.emplace_back(Tensor::borrow(graph.inputs()[inputs.size()].spec.dtype, *shape, nullptr));
  }
  return inputs;
}

}  // namespace

// Borrows an idle context for one run, or makes one.
class Model::Lease {
 public:
  explicit Lease(const Model& model) : model_(model) {
    const std::lock_guard lock(model_.idle_mutex_);
    if (model_.idle_.empty()) model_.idle_.emplace_front();
    held_.splice(held_.begin(), model_.idle_, model_.idle_.begin());
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    context().feed.copies.clear();
    context().feed.team = nullptr;
    const std::lock_guard lock(model_.idle_mutex_);
    model_.idle_.splice(model_.idle_.begin(), held_);
  }

  Context& context() { return held_.front(); }

  // Frees the memory that earlier runs left for later ones.
  void free_spare_memory() {
    context().workspace = {};
    model_.compiler_.free_spare_memory();
    const std::lock_guard lock(model_.idle_mutex_);
    model_.idle_.clear();
  }

 private:
  const Model& model_;
  std::list<Context> held_;
};

Model::Model(const Source& source, const ModelOptions& options)
    : options_(with_defaults(options)),
      allocator_(options_.memory_limit),
      graph_(read_graph(source, allocator_, options_)),
      signature_(drop_unneeded_inputs(graph_)),
      compiler_{{options_.optimize, options_.threads, options_.placement.device.get()}} {
  Description summary = source.summarise(*options_.operators);
  format_ = std::move(summary.format);
  metadata_ = std::move(summary.metadata);
  header_ = std::move(summary.header);
  at_load(source, [&] {
    if (options_.optimize) passes::simplify(graph_);
    procedure_.emplace(graph_, compiler_, /*inputs_are_checked=*/true);
    settle_outputs();
    if (options_.placement.device) try_device();
  });
  if (options_.warm_up.runs > 0) warm_up();
}

// If every input size is fixed, any fault shows now, and the outputs' sizes are known.
void Model::settle_outputs() {
  const std::shared_ptr<const Plan> plan =
      has_fixed_inputs(graph_) ? procedure_->preview(*likely_inputs(graph_)) : nullptr;
  const bool is_as_in_file = options_.outputs.empty() && options_.shapes.empty();
  outputs_ = plan || is_as_in_file ? specs_of(graph_.outputs()) : infer_outputs(graph_);
  if (!plan) return;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].dtype = plan->output_dtype(i);
    std::vector<AxisSpec>& axes = outputs_[i].axes.emplace();
    for (const int64_t size : plan->output_shape(i)) axes.push_back({size, {}});
  }
}

// Binds a likely shape, so that a device that cannot build the kernels or hold the weights fails
// now, while another can still be chosen, and so that the placement is known before any run.
void Model::try_device() {
  gpu::Device& device = *options_.placement.device;
  device.setup_queue();
  const std::optional<std::vector<Datum>> inputs = likely_inputs(graph_);
  if (!inputs) return;
  std::shared_ptr<const Plan> plan;
  try {
    plan = procedure_->preview(*inputs);
  } catch (const Error& error) {
    // Any other fault may lie in the guess.
    if (error.fault() == Fault::kDevice) throw;
    return;
  }
  if (plan && has_fixed_inputs(graph_)) {
    device.allocate(plan->device_plan()->arena_bytes, "the run's working memory");
  }
}

void Model::warm_up() const {
  try {
    const std::vector<Datum> values = warm_up_inputs(graph_);
    std::list<TensorView> views;
    std::vector<Input> inputs;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].kind() != ValueKind::kTensor) continue;
      const Tensor& tensor = values[i].tensor();
      views.push_back({tensor.dtype(), tensor.shape(), {}, tensor.data()});
      inputs.push_back({graph_.inputs()[i].spec.name.c_str(), &views.back()});
    }
    const auto [runs, timeout, interrupt, context] = options_.warm_up;
    StopCheck between_runs(0, interrupt, context);  // A short run ends before it would ask.
    for (int64_t i = 0; i < runs; ++i) {
      between_runs.poll();
      run(inputs, {timeout, interrupt, context});
    }
  } catch (const Error& error) {
    fail(error.fault(), "cannot warm up on made-up inputs: {}", error.what());
  }
}

void Model::check_devices(const Feed& feed) const {
  const std::string_view device = options_.placement.device_name();
  for (size_t i = 0; i < feed.given.size(); ++i) {
    const TensorView* tensor = feed.given[i];
    if (tensor != nullptr && !tensor->device.empty() && tensor->device != device) {
      fail(Fault::kInput, "input \"{}\" is on {}, but the model runs on {}",
           graph_.inputs()[i].spec.name, tensor->device, device);
    }
  }
}

void Model::take(Job& job, Feed& feed) const {
  accept(signature_, job.inputs, allocator_, feed, job.values);
  if (feed.has_device_tensors) check_devices(feed);
  if (job.buffers.empty()) return;
  match_targets(outputs_, job.buffers, inputs(), feed.listed, job.targets);
  aim_at(job.targets, job.tensors);
}

void Model::check_job(Job& job) const {
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  Feed feed;
  take(job, feed);
  const std::shared_ptr<const Plan> plan = has_fixed_inputs(graph_) && !options_.placement.device
                                               ? procedure_->preview(*likely_inputs(graph_))
                                               : nullptr;
  for (size_t i = 0; plan && i < job.targets.size(); ++i) {
    if (job.targets[i] == nullptr) continue;
    check_target(outputs_[i].name, job.targets[i]->dtype, job.targets[i]->shape,
                 plan->output_dtype(i), plan->output_shape(i));
  }
}

std::vector<Datum> Model::run(Job& job) const {
  std::vector<Datum> results;
  execute(job, &results);
  return results;
}

void Model::execute(Job& job, std::vector<Datum>* results) const {
  if (job.times != nullptr) job.times->phase_start = RunTimes::Clock::now();
  const auto end = [&](double RunTimes::*phase) {
    if (job.times != nullptr) job.times->end(phase);
  };
  if (options_.placement.is_on_gpu()) gpu::claim_drivers();
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  Lease lease(*this);
  const std::function<void()> free_spare_memory = [&lease] { lease.free_spare_memory(); };
  Feed& feed = lease.context().feed;
  const bool is_capped = job.threads > 0 && job.threads < options_.threads;
  Team team(is_capped ? static_cast<int>(job.threads) : options_.threads, job.stop);
  feed.team = &team;
  Run run{team, lease.context().workspace, feed, job.observer, job.on_device, free_spare_memory};

  run.with_room([&] { take(job, feed); });
  end(&RunTimes::input);

  const bool is_whole = procedure_->run_whole(job.values, job.tensors, run);
  std::vector<Datum> values;
  if (!is_whole) values = procedure_->run(std::exchange(job.values, {}), run);
  end(&RunTimes::run);

  is_whole ? deliver(outputs_, job.tensors, job.targets) : deliver(outputs_, values, job.targets);
  if (results != nullptr) {
    job.values.clear();
    if (is_whole) {
      values.assign(std::make_move_iterator(job.tensors.begin()),
                    std::make_move_iterator(job.tensors.end()));
      job.tensors.clear();
    }
    for (size_t i = 0; i < job.targets.size(); ++i) {
      if (job.targets[i] != nullptr) values[i] = {};
    }
    // All the copies count against the limit together.
    for (Datum& value : values) value.unshare(allocator_);
    for (Datum& value : values) value.hand_over();
    *results = std::move(values);
  }
  end(&RunTimes::output);
}

}  // namespace sprat
