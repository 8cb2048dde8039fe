// Operators that run graphs of their own.
#include "ops/control.h"

#include "ops/rules.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;
using GraphPointer = std::shared_ptr<Graph>;

size_t capture_count(const Node& node) { return node.attributes.get<int64_t>("captures", 0); }

size_t own_input_count(const Node& node) { return node.inputs.size() - capture_count(node); }

// One of a node's graphs.
class Body {
 public:
  // The graph must take `inputs` values besides its captures, and give at least `outputs`.
  Body(const Node& node, std::string_view name, size_t inputs, size_t outputs)
      : graph_(node.attributes.get<GraphPointer>(name)), captures_(capture_count(node)) {
    const size_t taken = graph_->inputs().size() - captures_;
    if (taken != inputs || graph_->outputs().size() < outputs) {
      fail(Fault::kModel, "its graph \"{}\" has {} inputs and {} outputs, but needs {} and {}",
           name, taken, graph_->outputs().size(), inputs, outputs);
    }
  }

  const Spec& input(size_t index) const { return graph_->inputs()[index].spec; }
  const Spec& output(size_t index) const { return graph_->outputs()[index].spec; }
  size_t output_count() const { return graph_->outputs().size(); }

  Data run(const Call& call, Data inputs) const {
    const std::span<Datum> captured = call.inputs.last(captures_);
    inputs.insert(inputs.end(), captured.begin(), captured.end());
    return call.run(*graph_, std::move(inputs));
  }

 private:
  GraphPointer graph_;
  size_t captures_;
};

Data take(std::span<Datum> values) {
  return {std::make_move_iterator(values.begin()), std::make_move_iterator(values.end())};
}

// What each step gives for the outputs that are stacked.
struct Steps {
  explicit Steps(size_t outputs) : lists(outputs) {}

  void add(std::span<const Datum> step, const Allocator& allocator) {
    if (lists.empty()) return;
    room = {};
    room = room_for_items(lists.size() * (lists[0].size() + 1), allocator);
    for (size_t i = 0; i < lists.size(); ++i) lists[i].push_back(step[i].tensor());
  }

  std::vector<std::vector<Tensor>> lists;
  Buffer room;
};

// What the steps gave for one output. If there were none, only its declaration tells its form.
Tensor stack_steps(std::vector<Tensor> steps, int64_t axis, const Spec& spec, const Call& call) {
  if (!steps.empty()) return stack(std::move(steps), axis, call);
  if (spec.dtype == DType::kUndefined) {
    fail(Fault::kModel, "it took no steps, and the type of \"{}\" is not declared", spec.name);
  }
  if (!spec.axes) return zeros(spec.dtype, {0}, call.allocator);
  Shape shape;
  for (const AxisSpec& declared : *spec.axes) shape.push_back(declared.size.value_or(0));
  shape.insert(shape.begin() + normalise_axis(axis, shape.size() + 1), 0);
  return zeros(spec.dtype, std::move(shape), call.allocator);
}

Computation prepare_if(const Node& node) {
  const Body then_branch(node, "then_branch", 0, node.outputs.size());
  const Body else_branch(node, "else_branch", 0, node.outputs.size());
  return {[=](const Call& call) {
    const bool condition = only_integer(call.tensor(0), "the condition") != 0;
    return (condition ? then_branch : else_branch).run(call, {});
  }};
}

// Exporters declare a loop's counter and condition as scalars, or as vectors of one.
template <class T>
Tensor single(T element, const Spec& spec, const Allocator& allocator) {
  return Tensor::of<T>({element}, Shape(spec.axes ? spec.axes->size() : 0, 1), allocator);
}

Computation prepare_loop(const Node& node) {
  const size_t carried = own_input_count(node) - 2;
  const Body body(node, "body", 2 + carried, 1 + std::max(carried, node.outputs.size()));
  return {[=](const Call& call) {
    const int64_t trips = only_integer(call.tensor(0), "the trip count");
    bool goes_on = only_integer(call.tensor(1), "the condition") != 0;
    const Tensor truth = single(true, body.input(1), call.allocator);
    Data state = take(call.inputs.subspan(2, carried));
    Steps steps(body.output_count() - 1 - carried);
    for (int64_t trip = 0; goes_on && trip < trips; ++trip) {
      state.insert(state.begin(), {single(trip, body.input(0), call.allocator), truth});
      Data results = body.run(call, std::move(state));
      goes_on = only_integer(results[0].tensor(), "the condition") != 0;
      state = take(std::span(results).subspan(1, carried));
      steps.add(std::span(results).subspan(1 + carried), call.allocator);
    }
    for (size_t i = 0; i < steps.lists.size(); ++i) {
      state.emplace_back(
          stack_steps(std::move(steps.lists[i]), 0, body.output(1 + carried + i), call));
    }
    return state;
  }};
}

class Scanner {
 public:
  // The node has `operands` states and scanned tensors.
  Scanner(const Node& node, size_t operands, std::string_view directions)
      : states_(state_count(node, operands)),
        body_(node, "body", operands, std::max(states_, node.outputs.size())),
        input_axes_(each(node, "scan_input_axes", operands - states_)),
        input_directions_(each(node, directions, operands - states_)),
        output_axes_(each(node, "scan_output_axes", body_.output_count() - states_)),
        output_directions_(each(node, "scan_output_directions", output_axes_.size())) {}

  static size_t state_count(const Node& node, size_t operands) {
    const int64_t scanned = node.attributes.get<int64_t>("num_scan_inputs");
    if (scanned < 1 || static_cast<size_t>(scanned) > operands) {
      fail(Fault::kModel, "num_scan_inputs is {}, but it has {} operands", scanned, operands);
    }
    return operands - scanned;
  }

  size_t states() const { return states_; }

  Data run(const Call& call, Data operands) const {
    Ints axes = input_axes_;
    int64_t length = 0;
    for (size_t i = 0; i < axes.size(); ++i) {
      const Shape& shape = operands[states_ + i].tensor().shape();
      axes[i] = normalise_axis(axes[i], shape.size());
      if (i > 0 && shape[axes[i]] != length) {
        fail(Fault::kInput, "its inputs have {} and {} steps", length, shape[axes[i]]);
      }
      length = shape[axes[i]];
    }

    Data state = take(std::span(operands).first(states_));
    Steps steps(output_axes_.size());
    for (int64_t step = 0; step < length; ++step) {
      for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t index = input_directions_[i] != 0 ? length - 1 - step : step;
        state.emplace_back(pick(operands[states_ + i].tensor(), axes[i], index, call));
      }
      state = body_.run(call, std::move(state));
      steps.add(std::span(state).subspan(states_), call.allocator);
      state.resize(states_);
    }
    for (size_t i = 0; i < steps.lists.size(); ++i) {
      if (output_directions_[i] != 0) std::reverse(steps.lists[i].begin(), steps.lists[i].end());
      state.emplace_back(
          stack_steps(std::move(steps.lists[i]), output_axes_[i], body_.output(states_ + i), call));
    }
    return state;
  }

 private:
  static Ints each(const Node& node, std::string_view name, size_t count) {
    Ints list = node.attributes.get<Ints>(name, Ints(count));
    if (list.size() != count) {
      fail(Fault::kModel, "{} has {} entries, but needs {}", name, list.size(), count);
    }
    return list;
  }

  size_t states_;
  Body body_;
  Ints input_axes_;
  Ints input_directions_;
  Ints output_axes_;
  Ints output_directions_;
};

Computation prepare_scan(const Node& node) {
  const size_t operands = own_input_count(node);
  return {[operands, scanner = Scanner(node, operands, "scan_input_directions")](const Call& call) {
    return scanner.run(call, take(call.inputs.first(operands)));
  }};
}

// The first `length` steps of one example; the scanned outputs are padded with zeros to all steps.
Data scan_example(const Scanner& scanner, std::span<const Datum> batch, int64_t example,
                  int64_t length, const Call& call) {
  const int64_t steps = batch.back().tensor().shape()[1];
  if (length < 1 || length > steps) {
    fail(Fault::kInput, "a sequence's length is {}, but must be from 1 to {}", length, steps);
  }
  Data operands;
  for (const Datum& operand : batch) {
    const Tensor own = pick(operand.tensor(), 0, example, call);
    const bool is_state = operands.size() < scanner.states();
    operands.emplace_back(is_state ? own : slice(own, 0, 0, length, call));
  }
  Data results = scanner.run(call, std::move(operands));
  for (Datum& result : std::span(results).subspan(scanner.states())) {
    Shape rest = result.tensor().shape();
    rest[0] = steps - length;
    const Tensor padding = zeros(result.tensor().dtype(), rest, call.allocator);
    result = concatenate(std::array{result.tensor(), padding}, 0, call);
  }
  return results;
}

Computation prepare_batched_scan(const Node& node) {
  const size_t first = flag(node.attributes, "has_lengths") ? 1 : 0;
  const size_t operands = own_input_count(node) - first;
  return {[=, scanner = Scanner(node, operands, "directions")](const Call& call) {
    const std::span<const Datum> batch = call.inputs.subspan(first, operands);
    Shape front = batch.back().tensor().shape();
    front.resize(2);
    for (size_t i = 0; i < operands; ++i) {
      const Shape& shape = batch[i].tensor().shape();
      const int64_t shared = i < scanner.states() ? 1 : 2;
      if (front[0] == 0 || std::ssize(shape) < shared ||
          !std::equal(front.begin(), front.begin() + shared, shape.begin())) {
        fail(Fault::kInput, "shape {} does not fit a batch of {} sequences of {} steps",
             to_string(shape), front[0], front[1]);
      }
    }
    if (first == 1 && call.tensor(0).dtype() != DType::kInt32) {
      expect_dtype(call.tensor(0), DType::kInt64);
    }
    const Ints lengths = first == 1 ? call.tensor(0).to_vector<int64_t>() : Ints();
    if (first == 1 && std::ssize(lengths) != front[0]) {
      fail(Fault::kInput, "it has {} lengths for a batch of {}", lengths.size(), front[0]);
    }
    Steps outputs(0);
    for (int64_t example = 0; example < front[0]; ++example) {
      const int64_t length = first == 1 ? lengths[example] : front[1];
      const Data results = scan_example(scanner, batch, example, length, call);
      outputs.lists.resize(results.size());
      outputs.add(results, call.allocator);
    }
    Data results;
    for (auto& examples : outputs.lists) results.emplace_back(stack(std::move(examples), 0, call));
    return results;
  }};
}

Computation prepare_sequence_map(const Node& node) {
  const size_t operands = own_input_count(node);
  const Body body(node, "body", operands, node.outputs.size());
  return {[=](const Call& call) {
    const size_t length = call.inputs[0].items(ValueKind::kSequence).size();
    Data sequences(body.output_count(), Datum(ValueKind::kSequence, {}));
    for (size_t step = 0; step < length; ++step) {
      Data inputs(call.inputs.begin(), call.inputs.begin() + static_cast<int64_t>(operands));
      for (Datum& input : inputs) {
        if (input.kind() != ValueKind::kSequence) continue;
        const std::span<const Datum> items = input.items(ValueKind::kSequence);
        if (items.size() != length) {
          fail(Fault::kInput, "its sequences have {} and {} items", length, items.size());
        }
        input = Datum(items[step]);
      }
      Data results = body.run(call, std::move(inputs));
      for (size_t i = 0; i < sequences.size(); ++i) {
        // A loop could nest the other kinds until the stack runs out.
        if (results[i].kind() != ValueKind::kTensor && results[i].kind() != ValueKind::kMap) {
          fail(Fault::kModel, "its body must give tensors or maps, but \"{}\" is of kind {}",
               body.output(i).name, name_of(results[i].kind()));
        }
        sequences[i]
            .edit_items(ValueKind::kSequence, call.allocator, 1)
            .push_back(std::move(results[i]));
      }
    }
    return sequences;
  }};
}

constexpr Arity kSome{1, Arity::kAny};

constexpr Operator kBatchedScan{
    .name = "Scan", .inputs = kSome, .outputs = kSome, .prepare = prepare_batched_scan};

constexpr std::array kOperators{
    Operator{.name = "If",
             .outputs = kSome,
             .attributes = "then_branch else_branch",
             .prepare = prepare_if},
    Operator{.name = "Loop",
             .inputs = {2, Arity::kAny},
             .outputs = kSome,
             .attributes = "body",
             .prepare = prepare_loop},
    Operator{.name = "Scan",
             .inputs = kSome,
             .outputs = kSome,
             .attributes = "body num_scan_inputs scan_input_axes scan_input_directions "
                           "scan_output_axes scan_output_directions",
             .prepare = prepare_scan},
    Operator{.name = "SequenceMap",
             .inputs = kSome,
             .outputs = kSome,
             .attributes = "body",
             .prepare = prepare_sequence_map},
};

}  // namespace

const Operator& batched_scan() { return kBatchedScan; }

std::span<const Operator> control_operators() { return kOperators; }

}  // namespace sprat::ops
