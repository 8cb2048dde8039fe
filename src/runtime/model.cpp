#include "runtime/model.h"

#include <algorithm>

#include "core/limits.h"
#include "core/os.h"
#include "cpu/cpu.h"
#include "gpu/hosts/drivers.h"
#include "ops/table.h"
#include "passes/passes.h"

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

Graph read_graph(const Source& source, const Allocator& allocator, bool optimize) {
  Graph graph = source.read(builtin_operators(), allocator);
  graph.remove_unused();
  if (optimize) at_load(source, [&] { passes::simplify(graph); });
  return graph;
}

std::optional<Shape> fixed_shape(const Spec& spec) {
  if (!spec.axes) return std::nullopt;
  Shape shape;
  for (const AxisSpec& axis : *spec.axes) {
    if (!axis.size) return std::nullopt;
    shape.push_back(*axis.size);
  }
  return shape;
}

std::string describe_shapes(const std::vector<Spec>& specs, const std::vector<Shape>& shapes) {
  std::string text;
  for (size_t i = 0; i < specs.size(); ++i) {
    text +=
        fmt::format("{}\"{}\" of shape {}", i > 0 ? ", " : "", specs[i].name, to_string(shapes[i]));
  }
  return text;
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
    context() = {};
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
      plans_(read_graph(source, allocator_, options_.optimize),
             {options_.optimize, options_.threads, options_.placement.device.get()}) {
  Description description = source.describe(builtin_operators());
  format_ = std::move(description.format);
  metadata_ = std::move(description.metadata);
  for (const Port& port : plans_.graph().inputs()) inputs_.push_back(port.spec);
  for (const Port& port : plans_.graph().outputs()) outputs_.push_back(port.spec);
  at_load(source, [&] { prepare_fixed_shapes(); });
  if (options_.placement.device) at_load(source, [&] { try_device(); });
}

// Binds a likely shape, so that a device that cannot build the kernels or hold the weights fails
// now, while another can still be chosen, and so that the placement is known before any run.
void Model::try_device() {
  constexpr int64_t kLikelyLength = 64;
  gpu::Device& device = *options_.placement.device;
  device.setup_queue();
  std::vector<Shape> shapes;
  for (const Spec& input : inputs_) {
    if (!input.axes) return;
    Shape& shape = shapes.emplace_back();
    for (const AxisSpec& axis : *input.axes) {
      shape.push_back(axis.size.value_or(shape.empty() ? 1 : kLikelyLength));
    }
  }
  std::shared_ptr<const Plan> plan;
  try {
    plan = plans_.plan_for(shapes);
  } catch (const Error& error) {
    // Any other fault may lie in the guess.
    if (error.fault() == Fault::kDevice) throw;
    return;
  }
  if (std::all_of(inputs_.begin(), inputs_.end(),
                  [](const Spec& spec) { return fixed_shape(spec); })) {
    device.allocate(plan->device_plan()->arena_bytes, "the run's working memory");
  }
}

// If the file fixes every input size, any fault shows now, and the outputs' sizes are known.
void Model::prepare_fixed_shapes() {
  std::vector<Shape> shapes;
  for (const Spec& input : inputs_) {
    std::optional<Shape> shape = fixed_shape(input);
    if (!shape) return;
    shapes.push_back(std::move(*shape));
  }
  const std::shared_ptr<const Plan> plan = plans_.plan_for(shapes);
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
         names_of(plans_.graph().outputs()));
  }
  return found - outputs_.begin();
}

std::vector<Tensor> Model::prepare(std::span<const Input> inputs, Context& context) const {
  accept(plans_.graph(), inputs, context.feed);
  for (size_t i = 0; context.feed.has_device_tensors && i < inputs_.size(); ++i) {
    const TensorView& tensor = *context.feed.given[i];
    const std::string_view device = options_.placement.device_name();
    if (!tensor.device.empty() && tensor.device != device) {
      fail(Fault::kInput, "input \"{}\" is on {}, but the model runs on {}", inputs_[i].name,
           tensor.device, device);
    }
  }
  const std::vector<Shape>& shapes = context.feed.shapes;
  if (!context.plan || context.planned_shapes != shapes) {
    context.plan = nullptr;
    context.planned_shapes = shapes;
    try {
      context.plan = plans_.plan_for(shapes);
    } catch (const Error& error) {
      if (error.fault() != Fault::kInput) throw;
      fail(Fault::kInput, "the model cannot take {}: {}", describe_shapes(inputs_, shapes),
           error.what());
    }
  }
  return context.plan->allocate(context.workspace);
}

std::vector<Tensor> Model::run(std::span<const Input> inputs, const StopCheck& stop,
                               const Observer* observer,
                               std::vector<gpu::Memory>* on_device) const {
  if (options_.placement.device) gpu::claim_drivers();
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  Lease lease(*this);
  Context& context = lease.context();
  std::vector<Tensor> results;
  try {
    results = prepare(inputs, context);
  } catch (const Error& error) {
    if (error.fault() != Fault::kLimit) throw;
    lease.free_spare_memory();
    results = prepare(inputs, context);
  }
  Team team(options_.threads, stop);
  std::optional<DeviceRun> device;
  if (const DevicePlan* plan = context.plan->device_plan()) {
    device.emplace(*plan, context.workspace.on_device, context.feed, results, on_device,
                   observer != nullptr);
  }
  context.plan->run(context.feed.data, results, context.workspace, team, observer,
                    device ? &*device : nullptr);
  if (device) device->finish();
  for (Tensor& result : results) result.hand_over(allocator_);
  return results;
}

}  // namespace sprat
