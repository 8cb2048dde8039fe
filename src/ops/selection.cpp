#include "ops/selection.h"

#include <algorithm>
#include <limits>

#include "ops/copy.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

// Exporters write the largest integer of either type for "to the end".
constexpr int64_t kFar = std::numeric_limits<int32_t>::max();
constexpr int64_t kFarthest = std::numeric_limits<int64_t>::max();

void record_selection(Node& node) {
  const Selection dense{0, dense_strides(node.input(0)->shape)};
  Dims all;
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    const Selection selection = *select(node, output, dense);
    all.push_back(selection.offset);
    all.insert(all.end(), selection.strides.begin(), selection.strides.end());
  }
  node.attributes.set("selection", std::move(all));
}

void infer_transpose(Node& node) {
  const Value& x = *node.input(0);
  Ints reversed = listed_axes(nullptr, x.rank(), x.rank());
  std::reverse(reversed.begin(), reversed.end());
  const Ints perm = normalise_axes(node.attributes.get<Ints>("perm", reversed), x.rank());
  if (perm.size() != x.rank()) {
    fail(Fault::kInput, "perm {} does not fit shape {}", to_string(perm), to_string(x.shape));
  }
  node.attributes.set("perm", perm);
  node.output()->set_type(x.dtype, permuted(x.shape, perm));
  record_selection(node);
}

// An index, which may count from the back, clamped to [low, high].
Dim clamp_index(const Dim& index, const Dim& size, int64_t low, const Dim& high) {
  if (index < 0) return min(max(index + size, low), high);
  if (index.is_always(0) && high.is_always(size)) return 0;
  return index.is_constant() && index >= kFar && index >= high ? high : min(index, high);
}

struct Cut {
  Dim start;
  Dim count;
};

Cut cut_axis(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  if (step > 0) {
    const Dim first = clamp_index(start, size, 0, size);
    const Dim limit = clamp_index(end, size, 0, size);
    const Dim length = first.is_always(0) ? limit : max(limit - first, 0);
    return {first, floor_div(length + (step - 1), step)};
  }
  // By the specification this end would select nothing, which no exporter can mean.
  const bool to_front = end == kFarthest || end == kFar;
  const Dim first = clamp_index(start, size, 0, size - 1);
  const Dim limit = to_front ? -1 : clamp_index(end, size, -1, size - 1);
  return {first, ceil_div(max(first - limit, 0), -step)};
}

void infer_slice(Node& node) {
  const Value& x = *node.input(0);
  const Dims starts = node.input(1)->known_integers();
  const Dims ends = node.input(2)->known_integers();
  const Ints axes = listed_axes(node.input(3), x.rank(), starts.size());
  const Ints steps =
      node.input(4) != nullptr ? pin(node.input(4)->known_integers()) : Ints(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    fail(Fault::kModel, "starts, ends, axes and steps must have one length");
  }
  Dims shape = x.shape;
  Dims all_starts(x.rank(), 0);
  Ints all_steps(x.rank(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i];
    int64_t step = steps[i];
    if (step == 0) fail(Fault::kModel, "a step is 0");
    if (step > kFar || step < -kFar) {
      // Any step that leaves the axis selects the same, and a shorter one cannot overflow.
      const int64_t longest = std::max<int64_t>(shape[axis].pin(), 1);
      step = std::clamp(step, -longest, longest);
    }
    const Cut cut = cut_axis(shape[axis], starts[i], ends[i], step);
    shape[axis] = cut.count;
    all_starts[axis] = cut.start;
    all_steps[axis] = step;
  }
  node.attributes.set("first_indices", std::move(all_starts));
  node.attributes.set("index_steps", std::move(all_steps));
  node.output()->set_type(x.dtype, std::move(shape));
  record_selection(node);
}

Dims split_sizes(const Node& node, const Dim& total) {
  if (node.input(1) != nullptr) return listed_sizes(*node.input(1));
  const int64_t parts = std::ssize(node.outputs);
  if (!node.attributes.has("num_outputs")) return Dims(parts, floor_div(total, parts));
  if (node.attributes.get<int64_t>("num_outputs") != parts) {
    fail(Fault::kModel, "num_outputs differs from the node's {} outputs", parts);
  }
  Dims sizes(parts, floor_div(total + (parts - 1), parts));
  sizes.back() = max(total - sizes.front() * (parts - 1), 0);
  return sizes;
}

void infer_split(Node& node) {
  const Value& x = *node.input(0);
  const int64_t axis = settle_axis(node, 0);
  const Dims sizes = split_sizes(node, x.shape[axis]);
  if (sizes.size() != node.outputs.size()) {
    fail(Fault::kModel, "there are {} sizes for {} outputs", sizes.size(), node.outputs.size());
  }
  Dims starts;
  Dim end = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    Dims shape = x.shape;
    shape[axis] = sizes[i];
    if (node.output(i) != nullptr) node.output(i)->set_type(x.dtype, std::move(shape));
    starts.push_back(end);
    end = end + sizes[i];
  }
  if (end != x.shape[axis]) {
    fail(Fault::kInput, "cannot split axis {} of shape {} into {}", axis, to_string(x.shape),
         to_string(sizes));
  }
  node.attributes.set("first_indices", std::move(starts));
  record_selection(node);
}

void infer_expand(Node& node) {
  const Value& x = *node.input(0);
  node.output()->set_type(x.dtype, broadcast(x.shape, listed_sizes(*node.input(1))));
  record_selection(node);
}

// A matrix of the given "shape", whose element [i, j] is a vector's element [rows - i + j].
void infer_diagonals(Node& node) {
  node.output()->set_type(node.input(0)->dtype, node.attributes.get<Dims>("shape"));
  record_selection(node);
}

Step bind_selection(const Site& site) {
  const Shape selection = site.sizes("selection");
  std::vector<StridedCopy> copies;
  auto next = selection.begin();
  for (size_t output = 0; output < site.node().outputs.size(); ++output) {
    const Shape shape = site.output_shape(output);
    const StridedCopy::Layout source{*next, {next + 1, next + 1 + std::ssize(shape)}};
    next += 1 + std::ssize(shape);
    copies.emplace_back(shape, site.input_dtype(0), StridedCopy::Layout{0, dense_strides(shape)},
                        source);
  }
  return {[copies = std::move(copies)](const Frame& frame) {
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(frame.team, frame.output(i), frame.input(0));
    }
  }};
}

constexpr Operator selector(std::string_view name, decltype(Operator::infer) infer, Arity inputs,
                            std::string_view attributes = {}, Arity outputs = {}) {
  return {.name = name,
          .inputs = inputs,
          .outputs = outputs,
          .attributes = attributes,
          .flow = Flow::kMovesFirst,
          .infer = infer,
          .bind = bind_selection};
}

constexpr std::array kOperators{
    selector("Transpose", infer_transpose, {1, 1}, "perm"),
    selector("Slice", infer_slice, {3, 5}),
    selector("Split", infer_split, {1, 2}, "axis num_outputs", {1, Arity::kAny}),
    selector("Expand", infer_expand, {2, 2}),
    Operator{.domain = kFusedDomain,
             .name = "Diagonals",
             .infer = infer_diagonals,
             .bind = bind_selection},
};

Selection select_slice(const Node& node, Selection selection) {
  const auto& starts = node.attributes.get<Dims>("first_indices");
  const auto& steps = node.attributes.get<Ints>("index_steps");
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    selection.offset = selection.offset + starts[axis] * selection.strides[axis];
    selection.strides[axis] = selection.strides[axis] * steps[axis];
  }
  return selection;
}

Selection select_expansion(const Node& node, Selection selection) {
  const Dims& from = node.input(0)->shape;
  const Dims& to = node.output()->shape;
  const size_t added = to.size() - from.size();
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis].is_always(1) || from[axis] != to[added + axis]) selection.strides[axis] = 0;
  }
  selection.strides.insert(selection.strides.begin(), added, 0);
  return selection;
}

}  // namespace

std::optional<Selection> select(const Node& node, size_t output, const Selection& input) {
  const Attributes& attributes = node.attributes;
  if (node.is("Transpose")) {
    return Selection{input.offset, permuted(input.strides, attributes.get<Ints>("perm"))};
  }
  if (node.is("Split")) {
    const Dim& stride = input.strides[attributes.get<int64_t>("axis")];
    return Selection{input.offset + attributes.get<Dims>("first_indices")[output] * stride,
                     input.strides};
  }
  if (node.is("Slice")) return select_slice(node, input);
  if (node.is("Expand")) return select_expansion(node, input);
  if (node.is("Diagonals")) {
    const Dim& stride = input.strides[0];
    return Selection{input.offset + node.output()->shape[0] * stride, {0 - stride, stride}};
  }
  return std::nullopt;
}

std::span<const Operator> selection_operators() { return kOperators; }

}  // namespace sprat::ops
