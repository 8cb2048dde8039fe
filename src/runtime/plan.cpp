#include "runtime/plan.h"

#include <algorithm>

#include "core/os.h"
#include "cpu/cpu.h"
#include "graph/evaluate.h"
#include "runtime/arena.h"
#include "runtime/targets.h"

namespace sprat {
namespace {

// Packed tokens fill only the start of each buffer, which is elsewhere for every shape. In time
// that would make the whole arena resident, though no run needs it. So shapes share half of a
// large arena, and one that needs more starts on fresh pages.
void discard_stale_pages(Workspace& workspace, size_t needed) {
  constexpr size_t kLargeArena = size_t{16} << 20;
  const size_t size = workspace.arena.size();
  const size_t kept = needed > size / 2 ? 0 : size / 2;
  if (size < kLargeArena || workspace.used_bytes == needed || workspace.used_bytes <= kept) return;
  os::discard_pages(workspace.arena.data() + kept, size - kept);
  workspace.used_bytes = kept;
}

}  // namespace

std::string StepView::operators() const {
  std::string names;
  for (const Node* earlier : chained) names += std::string(earlier->op->name) + "+";
  return names.append(node.op->name);
}

std::vector<std::string> StepView::origin() const {
  std::vector<std::string> names;
  for (const Node* earlier : chained)
    names.insert(names.end(), earlier->origin.begin(), earlier->origin.end());
  names.insert(names.end(), node.origin.begin(), node.origin.end());
  return names;
}

// Goes through a program's tasks in order, placing each buffer when it is written and releasing
// it after its last use.
class Plan::Binder {
 public:
  Binder(Plan& plan, Options options)
      : plan_(plan),
        program_(*plan.program_),
        options_(options),
        first_result_(kFirstInput + program_.graph().inputs().size()),
        places_(program_.storages().size()) {}

  void bind_all() {
    for (const Port& port : program_.graph().inputs()) possible_bytes(*port.value);
    const std::vector<Program::Task>& tasks = program_.tasks();
    size_t operands = 0;
    plan_.nodes_.reserve(tasks.size());
    for (const Program::Task& task : tasks) {
      plan_.nodes_.push_back(task.node);
      plan_.skips_padding_ |= task.node->is("PackTokens");
      operands += task.inputs.size() + task.outputs.size();
    }
    plan_.steps_.reserve(tasks.size());
    plan_.operands_.reserve(operands);
    plan_.constants_.reserve(places_.size());
    for (size_t index = 0; index < tasks.size();) {
      size_t count = 1;
      try {
        if (gpu::is_on_device(*tasks[index].node)) {
          hand_to_device(index);
        } else {
          count = bind(index);
        }
      } catch (const Error& error) {
        blame(*tasks[index].node, error);
      }
      for (; count > 0; --count, ++index) {
        for (const size_t storage : tasks[index].inputs) release_after(index, storage);
        for (const size_t storage : tasks[index].outputs) release_after(index, storage);
      }
    }
    for (size_t i = 0; i < program_.results().size(); ++i) {
      const size_t storage = program_.results()[i];
      if (program_.storages()[storage].output != i) {
        plan_.copied_results_.emplace_back(i, locate(storage));
      }
    }
    plan_.arena_bytes_ = arena_.size();
  }

 private:
  struct Place {
    std::optional<Location> location;
    size_t arena_bytes = 0;
  };

  Site site_of(const Node& node) const {
    return {node, plan_.sizes_, program_.graph().allocator(), options_.threads};
  }

  // Binding may make a table for each axis, before anything meets the memory limit. That limit
  // alone would be too strict here, since the caller's own tensors do not count against it.
  size_t possible_bytes(const Value& value) const {
    static const size_t kMachine = os::usable_memory();
    const size_t limit = program_.graph().allocator().limit();
    const size_t bytes = byte_size(value, plan_.sizes_);
    if (bytes <= std::max(kMachine, limit) || options_.device != nullptr) return bytes;
    fail(Fault::kLimit, "{} bytes are needed for tensor \"{}\", but the memory limit is {} bytes",
         bytes, value.name, limit);
  }

  // Makes one step of the task at `first`, and of as many after it as the CPU wants to run along
  // with it. Returns how many it took.
  size_t bind(size_t first) {
    const std::span<const Node* const> nodes = std::span(plan_.nodes_).subspan(first);
    std::optional<cpu::Chain> chain;
    if (options_.optimize && options_.device == nullptr) {
      chain = cpu::bind_chain(nodes, [this](const Node& node) { return site_of(node); });
    }
    const auto tasks =
        std::span(program_.tasks()).subspan(first, chain ? chain->held_inputs.size() : 1);
    bool has_work = false;
    for (const size_t storage : tasks.back().outputs) {
      if (storage != Program::kAbsent) has_work |= place_output(storage) > 0;
    }
    if (!has_work) return tasks.size();

    const Site site = site_of(*nodes[0]);
    std::optional<Step> step;
    if (options_.optimize) step = chain ? std::move(chain->step) : cpu::bind(site);
    const bool is_plain = !step;
    if (is_plain) step = nodes[0]->op->bind(site);

    const size_t first_operand = plan_.operands_.size();
    for (size_t k = 0; k < tasks.size(); ++k) {
      std::bitset<8> held = chain ? chain->held_inputs[k] : step->held_inputs;
      if (k > 0) held.set(0);
      for (size_t i = 0; i < tasks[k].inputs.size(); ++i) {
        plan_.operands_.push_back(i < held.size() && held[i] ? Location{}
                                                             : locate(tasks[k].inputs[i]));
      }
    }
    const size_t input_count = plan_.operands_.size() - first_operand;
    for (const size_t storage : tasks.back().outputs) plan_.operands_.push_back(locate(storage));
    const size_t scratch = arena_.place(step->scratch_bytes);
    arena_.release(scratch, step->scratch_bytes);
    plan_.steps_.push_back({std::move(step->run),
                            nodes.first(tasks.size()),
                            first_operand,
                            input_count,
                            {kArena, scratch},
                            is_plain});
    return tasks.size();
  }

  // The device places its own operands. Only a transfer has one on the host.
  void hand_to_device(size_t index) {
    const Program::Task& task = program_.tasks()[index];
    const size_t first = plan_.operands_.size();
    plan_.steps_.push_back({nullptr,
                            std::span(plan_.nodes_).subspan(index, 1),
                            first,
                            task.inputs.size(),
                            {},
                            false,
                            index});
    plan_.operands_.resize(first + task.inputs.size() + task.outputs.size());
    if (task.node->op == &gpu::kToDevice) plan_.operands_[first] = locate(task.inputs[0]);
    if (task.node->op == &gpu::kToHost) {
      place_output(task.outputs[0]);
      plan_.operands_.back() = locate(task.outputs[0]);
    }
  }

  size_t place_output(size_t index) {
    const Program::Storage& storage = program_.storages()[index];
    const size_t bytes = possible_bytes(*storage.value);
    places_[index] = storage.output ? Place{Location{first_result_ + *storage.output}}
                                    : Place{Location{kArena, arena_.place(bytes)}, bytes};
    return bytes;
  }

  Location locate(size_t index) {
    if (index == Program::kAbsent) return {};
    std::optional<Location>& location = places_[index].location;
    if (location) return *location;
    const Program::Storage& storage = program_.storages()[index];
    if (storage.input) return {kFirstInput + *storage.input};
    location = {first_result_ + program_.results().size() + plan_.constants_.size()};
    const Value& value = *storage.value;
    if (!value.constant) {
      plan_.tensors_of_sizes_.push_back(
          tensor_of_sizes(value, plan_.sizes_, program_.graph().allocator()));
    }
    plan_.constants_.push_back(
        (value.constant ? value.constant->resident() : plan_.tensors_of_sizes_.back()).data());
    return *location;
  }

  void release_after(size_t task, size_t index) {
    if (index == Program::kAbsent || program_.storages()[index].last_use != task) return;
    Place& place = places_[index];
    if (place.arena_bytes > 0) {
      arena_.release(place.location->offset, std::exchange(place.arena_bytes, 0));
    }
  }

  Plan& plan_;
  const Program& program_;
  Options options_;
  size_t first_result_;
  std::vector<Place> places_;
  ArenaPlanner arena_;
};

Plan::Plan(std::shared_ptr<const Program> program, DimValues sizes, Options options)
    : program_(std::move(program)), sizes_(std::move(sizes)) {
  program_->footprint().fetch();
  if (options.device != nullptr) {
    device_plan_ = std::make_unique<const DevicePlan>(*options.device, *program_, sizes_);
  }
  Binder(*this, options).bind_all();
}

Shape Plan::output_shape(size_t index) const {
  return sizes_(program_->graph().outputs()[index].value->shape);
}

void Plan::allocate(Workspace& workspace, std::vector<Tensor>& results) const {
  const Graph& graph = program_->graph();
  if (workspace.arena.data() == nullptr || workspace.arena.size() < arena_bytes_) {
    workspace.arena = {};
    workspace.arena = graph.allocator().allocate(arena_bytes_, "the run's working memory");
  }
  if (skips_padding_) discard_stale_pages(workspace, arena_bytes_);
  workspace.used_bytes = std::max(workspace.used_bytes, arena_bytes_);
  results.resize(graph.outputs().size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Port& port = graph.outputs()[i];
    const Value& value = *port.value;
    Tensor& result = results[i];
    const auto is_same = [&](const Dim& dim, int64_t size) { return sizes_(dim) == size; };
    if (result.dtype() == value.dtype &&
        std::equal(value.shape.begin(), value.shape.end(), result.shape().begin(),
                   result.shape().end(), is_same)) {
      continue;
    }
    if (result.is_borrowed() && result.data() != nullptr) {
      check_target(port.spec.name, result.dtype(), result.shape(), value.dtype, output_shape(i));
    }
    result = Tensor(value.dtype, output_shape(i), graph.allocator(), "the results");
  }
}

void Plan::run(std::span<const void* const> inputs, std::span<const Tensor> results,
               Workspace& workspace, Team& team, const Observer* observer,
               DeviceRun* device) const {
  std::vector<void*>& bases = workspace.bases;
  bases.assign({nullptr, workspace.arena.data()});
  for (const void* input : inputs) bases.push_back(const_cast<void*>(input));
  for (const Tensor& result : results) bases.push_back(result.data());
  bases.insert(bases.end(), constants_.begin(), constants_.end());
  const auto address = [&](const Location& location) {
    return static_cast<std::byte*>(bases[location.base]) + location.offset;
  };
  workspace.operands.resize(operands_.size());
  std::transform(operands_.begin(), operands_.end(), workspace.operands.begin(), address);

  for (const BoundStep& step : steps_) {
    team.poll_stop();
    void* const* operands = workspace.operands.data() + step.first_operand;
    const Node& node = *step.nodes.back();
    const Frame frame{{operands, step.input_count},
                      {operands + step.input_count, node.outputs.size()},
                      address(step.scratch),
                      team};
    if (!step.run) device->step(step.task, frame);
    try {
      if (step.run) step.run(frame);
    } catch (const Error& error) {
      blame(node, error);
    }
    if (observer != nullptr) {
      (*observer)({node, sizes_, frame, step.is_plain, step.run ? nullptr : device, step.task,
                   step.nodes.first(step.nodes.size() - 1)});
    }
  }
  for (const auto& [index, location] : copied_results_) {
    std::copy_n(address(location), results[index].bytes(), results[index].data());
  }
}

}  // namespace sprat
