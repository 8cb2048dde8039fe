#include "runtime/procedure.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace sprat {
namespace {

constexpr size_t kFewNodesCut = size_t{1} << 16;
constexpr size_t kShortRegion = 64;

bool works_on_whole_values(const Node* node) { return node->op->prepare != nullptr; }

bool is_tensor(const Port& port) { return port.spec.kind == ValueKind::kTensor; }

}  // namespace

Procedure::Procedure(const Graph& graph, Compiler& compiler, bool inputs_are_checked)
    : graph_(graph), compiler_(compiler), inputs_are_checked_(inputs_are_checked) {
  for (const Port& port : graph.inputs()) slot_of(port.value);
  for (const Node& node : graph.nodes()) {
    for (const Value* input : node.inputs) last_use_[input] = nodes_.size();
    nodes_.push_back(&node);
  }
  for (const Port& port : graph.outputs()) last_use_[port.value] = nodes_.size();

  if (inputs_are_checked && std::none_of(nodes_.begin(), nodes_.end(), works_on_whole_values) &&
      std::all_of(graph.inputs().begin(), graph.inputs().end(), is_tensor)) {
    first_ = whole_ =
        add_region({&graph, nodes_, graph.inputs(), graph.outputs()}, 0, nodes_.size(), nullptr);
  }
  for (size_t end = whole_ == nullptr ? nodes_.size() : 0; end > 0; end = first_->begin) {
    size_t begin = end;
    while (begin > 0 && !works_on_whole_values(nodes_[begin - 1])) --begin;
    first_ = begin == end ? add_caller(end - 1, first_)
                          : add_region(region_between(begin, end), begin, end, first_);
  }
  for (const Port& port : graph.outputs()) results_.push_back(operand_of(port.value, 0));
  first_slot_count_ = slots_.size();
}

size_t Procedure::slot_of(const Value* value) {
  return slots_.try_emplace(value, slots_.size()).first->second;
}

// For a stage whose last node is the one before `end`.
Procedure::Operand Procedure::operand_of(const Value* value, size_t end) {
  if (value == nullptr) return {};
  if (value->constant) return {std::nullopt, value->constant->resident()};
  const auto last = last_use_.find(value);
  return {slot_of(value), {}, last == last_use_.end() || last->second < end};
}

passes::Region Procedure::region_between(size_t begin, size_t end) const {
  passes::Region region{&graph_, std::span(nodes_).subspan(begin, end - begin), {}, {}};
  std::unordered_set<const Value*> at_hand{nullptr};
  for (const Node* node : region.nodes) {
    for (Value* input : node->inputs) {
      if (!at_hand.insert(input).second || input->constant) continue;
      const bool is_declared = inputs_are_checked_ && input->producer == nullptr;
      region.inputs.push_back(
          {is_declared ? graph_.inputs()[slots_.at(input)].spec : Spec{input->name}, input});
    }
    for (Value* output : node->outputs) {
      if (!at_hand.insert(output).second) continue;
      const auto last = last_use_.find(output);
      if (last != last_use_.end() && last->second >= end)
        region.outputs.push_back({{output->name}, output});
    }
  }
  return region;
}

Procedure::Stage& Procedure::add_stage(size_t begin, size_t end, Stage* next) {
  Stage& stage = stages_.emplace_back();
  stage.begin = begin;
  stage.end = end;
  stage.next = next;
  return stage;
}

Procedure::Stage* Procedure::add_region(passes::Region region, size_t begin, size_t end,
                                        Stage* next) {
  Stage& stage = add_stage(begin, end, next);
  for (const Port& port : region.inputs) stage.inputs.push_back(operand_of(port.value, end));
  for (const Port& port : region.outputs) stage.outputs.emplace_back(slot_of(port.value));
  stage.plans.emplace(std::move(region), compiler_);
  stage.slot_count = slots_.size();
  return &stage;
}

Procedure::Stage* Procedure::add_caller(size_t index, Stage* next) {
  const Node& node = *nodes_[index];
  Stage& stage = add_stage(index, index + 1, next);
  // A value that the node takes twice can be moved only the second time.
  std::unordered_map<const Value*, int> uses_left;
  for (const Value* input : node.inputs) ++uses_left[input];
  for (const Value* input : node.inputs) {
    stage.inputs.push_back(operand_of(input, --uses_left[input] == 0 ? index + 1 : 0));
  }
  for (const Value* output : node.outputs) {
    const bool is_used = output != nullptr && output->use_count() > 0;
    stage.outputs.push_back(is_used ? std::optional(slot_of(output)) : std::nullopt);
  }
  stage.caller.emplace(node, graph_.allocator(), compiler_);
  return &stage;
}

void Procedure::cut(Stage& stage, const passes::Obstacle& obstacle) {
  const std::lock_guard making(compiler_.making);
  if (stage.first_half != nullptr) return;
  const size_t at = stage.begin + obstacle.node;
  Stage* second = stage.next;
  // Each cut costs as much as its region is long, so once that adds up, long regions are halved.
  nodes_cut_ += (stage.end - stage.begin) * obstacle.attempts;
  const bool halves = nodes_cut_ > kFewNodesCut && stage.end - at > kShortRegion;
  const size_t end = halves ? std::midpoint(at, stage.end) : stage.end;
  if (halves) second = add_region(region_between(end, stage.end), end, stage.end, second);
  second = add_region(region_between(at, end), at, end, second);
  stage.first_half = add_region(region_between(stage.begin, at), stage.begin, at, second);
}

// Returns the stage to run next.
Procedure::Stage* Procedure::run_stage(Stage& stage, std::vector<Datum>& slots,
                                       std::vector<Datum>& operands, Run& run) {
  if (&stage != whole_ && (run.feed.has_device_tensors || run.on_device != nullptr)) {
    fail(Fault::kUsage,
         "a model with control flow, or with sizes that depend on data, takes and gives tensors in "
         "the host's memory only");
  }
  operands.clear();
  for (const Operand& input : stage.inputs) {
    if (!input.slot) {
      operands.push_back(input.constant);
    } else {
      operands.push_back(input.is_last_use ? std::move(slots[*input.slot]) : slots[*input.slot]);
    }
  }
  std::vector<Datum> outputs;
  try {
    outputs =
        stage.caller ? stage.caller->run(operands, run) : run_region(*stage.plans, operands, run);
  } catch (const passes::Obstacle& obstacle) {
    for (size_t i = 0; i < operands.size(); ++i)
      slots[*stage.inputs[i].slot] = std::move(operands[i]);
    cut(stage, obstacle);
    return &stage;
  }
  if (slots.size() < stage.slot_count) slots.resize(stage.slot_count);
  for (size_t i = 0; i < stage.outputs.size(); ++i) {
    if (stage.outputs[i]) slots[*stage.outputs[i]] = std::move(outputs[i]);
  }
  return stage.next;
}

std::vector<Datum> Procedure::run(std::vector<Datum> inputs, Run& run) {
  if (inputs.size() != graph_.inputs().size()) {
    fail(Fault::kModel, "its graph takes {} inputs, but is given {}", graph_.inputs().size(),
         inputs.size());
  }
  run.team.poll_stop();
  std::vector<Datum>& slots = inputs;
  slots.resize(first_slot_count_);
  std::vector<Datum> operands;
  for (Stage* stage = first_; stage != nullptr;) {
    Stage* first_half = stage->first_half;
    stage = first_half != nullptr ? first_half : run_stage(*stage, slots, operands, run);
    if (first_half == nullptr && stage != nullptr) run.team.poll_stop();
  }
  operands.clear();
  for (const Operand& result : results_) {
    operands.push_back(result.slot ? slots[*result.slot] : result.constant);
  }
  return operands;
}

bool Procedure::run_whole(std::span<const Datum> inputs, std::vector<Tensor>& results, Run& run) {
  if (whole_ == nullptr || whole_->first_half != nullptr) return false;
  run.team.poll_stop();
  try {
    run_region(*whole_->plans, inputs, results, run);
    return true;
  } catch (const passes::Obstacle& obstacle) {
    cut(*whole_, obstacle);
    return false;
  }
}

std::shared_ptr<const Plan> Procedure::preview(std::span<const Datum> inputs) {
  if (whole_ == nullptr) return nullptr;
  try {
    Shape sizes;
    return whole_->plans->plan_for(inputs, sizes);
  } catch (const passes::Obstacle&) {
    return nullptr;
  } catch (const Error& error) {
    if (error.fault() == Fault::kUsage) return nullptr;  // An input's elements decide a size.
    throw;
  }
}

}  // namespace sprat
