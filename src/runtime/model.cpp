#include "runtime/model.h"

#include <algorithm>

#include "core/limits.h"
#include "core/os.h"
#include "cpu/cpu.h"
#include "gpu/hosts/drivers.h"
#include "ops/table.h"
#include "passes/passes.h"
#include "passes/widen.h"

namespace sprat {
namespace {

ModelOptions with_defaults(ModelOptions options) {
  if (options.threads < 0 || options.threads > limits::kThreads) {
    fail(Fault::kUsage, "threads is {}, but must be from 1 to {}", options.threads,
         limits::kThreads);
  }
  if (options.threads == 0) options.threads = std::min(os::usable_cpus(), limits::kThreads);
  if (options.memory_limit == 0) options.memory_limit = os::usable_memory();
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

Graph read_graph(const Source& source, const Allocator& allocator, const ModelOptions& options) {
  Graph graph = source.read_for(options.placement.device_name(), builtin_operators(), allocator);
  passes::tidy(graph);
  graph = at_load(source, [&] { return passes::widen(graph); });
  if (options.optimize) at_load(source, [&] { passes::simplify(graph); });
  return graph;
}

bool is_fixed(const Spec& spec) {
  const auto has_size = [](const AxisSpec& axis) { return axis.size.has_value(); };
  return spec.axes && std::all_of(spec.axes->begin(), spec.axes->end(), has_size);
}

// Inputs with no elements, in the declared shapes; where those vary, a batch of one and a likely
// length. Empty if a rank is not declared.
std::optional<std::vector<Datum>> likely_inputs(const std::vector<Spec>& specs) {
  constexpr int64_t kLikelyLength = 64;
  std::vector<Datum> inputs;
  for (const Spec& spec : specs) {
    if (!spec.axes) return std::nullopt;
    Shape shape;
    for (const AxisSpec& axis : *spec.axes) {
      shape.push_back(axis.size.value_or(shape.empty() ? 1 : kLikelyLength));
    }
    inputs.emplace_back(Tensor::borrow(spec.dtype, std::move(shape), nullptr));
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
    const std::lock_guard lock(model_.idle_mutex_);
    model_.idle_.splice(model_.idle_.begin(), held_);
  }

  Context& context() { return held_.front(); }

  // Frees the memory that earlier runs left for later ones.
  void free_spare_memory() {
    context().workspace = {};
    model_.compiler_.forget_all();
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
      compiler_{{options_.optimize, options_.threads, options_.placement.device.get()}} {
  Description description = source.describe(builtin_operators());
  format_ = std::move(description.format);
  metadata_ = std::move(description.metadata);
  for (const Port& port : graph_.inputs()) inputs_.push_back(port.spec);
  for (const Port& port : graph_.outputs()) outputs_.push_back(port.spec);
  at_load(source, [&] {
    procedure_.emplace(graph_, compiler_, /*inputs_are_checked=*/true);
    prepare_fixed_shapes();
  });
  if (options_.placement.device) at_load(source, [&] { try_device(); });
}

// Binds a likely shape, so that a device that cannot build the kernels or hold the weights fails
// now, while another can still be chosen, and so that the placement is known before any run.
void Model::try_device() {
  gpu::Device& device = *options_.placement.device;
  device.setup_queue();
  const std::optional<std::vector<Datum>> inputs = likely_inputs(inputs_);
  if (!inputs) return;
  std::shared_ptr<const Plan> plan;
  try {
    plan = procedure_->preview(*inputs);
  } catch (const Error& error) {
    // Any other fault may lie in the guess.
    if (error.fault() == Fault::kDevice) throw;
    return;
  }
  if (plan && std::all_of(inputs_.begin(), inputs_.end(), is_fixed)) {
    device.allocate(plan->device_plan()->arena_bytes, "the run's working memory");
  }
}

// If the file fixes every input size, any fault shows now, and the outputs' sizes are known.
void Model::prepare_fixed_shapes() {
  if (!std::all_of(inputs_.begin(), inputs_.end(), is_fixed)) return;
  const std::shared_ptr<const Plan> plan = procedure_->preview(*likely_inputs(inputs_));
  if (!plan) return;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    std::vector<AxisSpec>& axes = outputs_[i].axes.emplace();
    for (const int64_t size : plan->output_shape(i)) axes.push_back({size, {}});
  }
}

size_t Model::output_index(const char* name) const {
  const auto found = std::find_if(outputs_.begin(), outputs_.end(),
                                  [&](const Spec& spec) { return spec.name == name; });
  if (found == outputs_.end()) {
    fail(Fault::kInput, "the model has no output \"{}\"; it has {}", name,
         names_of(graph_.outputs()));
  }
  return found - outputs_.begin();
}

void Model::check_devices(const Feed& feed) const {
  const std::string_view device = options_.placement.device_name();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorView* tensor = feed.given[i];
    if (tensor != nullptr && !tensor->device.empty() && tensor->device != device) {
      fail(Fault::kInput, "input \"{}\" is on {}, but the model runs on {}", inputs_[i].name,
           tensor->device, device);
    }
  }
}

std::vector<Datum> Model::run(std::span<const Input> inputs, const StopCheck& stop,
                              const Observer* observer, std::vector<gpu::Memory>* on_device) const {
  if (options_.placement.is_on_gpu()) gpu::claim_drivers();
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  Lease lease(*this);
  const std::function<void()> free_spare_memory = [&lease] { lease.free_spare_memory(); };
  Context& context = lease.context();
  std::vector<Datum> values;
  try {
    values = accept(graph_, inputs, context.feed);
  } catch (const Error& error) {
    if (error.fault() != Fault::kLimit) throw;
    free_spare_memory();
    values = accept(graph_, inputs, context.feed);
  }
  if (context.feed.has_device_tensors) check_devices(context.feed);

  Team team(options_.threads, stop);
  Run run{team, context.workspace, context.feed, observer, on_device, free_spare_memory};
  std::vector<Datum> results = procedure_->run(std::move(values), run);
  for (Datum& result : results) result.hand_over(allocator_);
  return results;
}

}  // namespace sprat
