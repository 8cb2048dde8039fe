#include "formats/onnx/opsets.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ops/control.h"
#include "ops/softmax.h"
#include "ops/whole.h"

namespace sprat::onnx {
namespace {

void keep_flattening(Draft& draft, Graph& /*graph*/) {
  draft.attributes.set("axis", draft.attributes.get<int64_t>("axis", 1));
  draft.op = &ops::flattening_form(*draft.op);
}

void choose_spatial_form(Draft& draft, Graph& graph) {
  if (draft.attributes.get<int64_t>("spatial", 1) == 0) {
    draft.op = &graph.operators().builtin("ElementwiseBatchNormalization");
  }
  draft.attributes.erase("spatial");
}

void choose_training_form(Draft& draft, Graph& graph) {
  if (draft.attributes.get<int64_t>("training_mode", 0) != 0) {
    draft.op = &graph.operators().builtin("TrainingBatchNormalization");
  }
}

void mark_flattening(Draft& draft, Graph& /*graph*/) {
  draft.attributes.set("flattens", int64_t{1});
}

void default_to_second_axis(Draft& draft, Graph& /*graph*/) {
  draft.attributes.set("axis", draft.attributes.get<int64_t>("axis", 1));
}

void default_to_old_hamming(Draft& draft, Graph& /*graph*/) {
  draft.attributes.set("alpha", 25.0F / 46);
  draft.attributes.set("beta", 21.0F / 46);
}

void default_to_unshifted(Draft& draft, Graph& /*graph*/) {
  constexpr std::string_view kName = "coordinate_transformation_mode";
  draft.attributes.set(kName, draft.attributes.get<std::string>(kName, "output_half_pixel"));
}

void choose_tensorflow_form(Draft& draft, Graph& graph) {
  const auto mode = draft.attributes.get<std::string>("coordinate_transformation_mode", "");
  if (mode == "tf_crop_and_resize" || mode == "tf_half_pixel_for_nn") {
    draft.op = &graph.operators().builtin("TensorFlowResize");
  }
}

// These opsets do not define the coordinates; ONNX's tests for them, and ONNX Runtime, agree on
// what follows.
void spell_out_resize(Draft& draft, Graph& /*graph*/) {
  if (draft.inputs.size() != 2) fail(Fault::kModel, "it needs an input and its scales");
  draft.inputs.insert(draft.inputs.begin() + 1, nullptr);
  draft.attributes.set("coordinate_transformation_mode", "asymmetric");
  draft.attributes.set("nearest_mode", "floor_or_ceil");
}

// Outside training the result is the input. What is left of the node gives only the mask, and is
// dropped if nothing uses that.
void bypass_dropout(Draft& draft, Graph& graph) {
  if (draft.inputs.empty() || draft.inputs[0] == nullptr || draft.outputs.empty()) return;
  const Value* training = draft.inputs.size() > 2 ? draft.inputs[2] : nullptr;
  if (draft.outputs[0] == nullptr || (training != nullptr && training->scalar() != 0.0)) return;
  graph.add_node(graph.operators().builtin("Identity"), {draft.inputs[0]}, {draft.outputs[0]}, {},
                 {draft.origin});
  draft.outputs[0] = graph.add_value();
}

// A loop with no trip count has as many as it likes, and one with no condition starts.
void spell_out_loop(Draft& draft, Graph& graph) {
  const auto fill = [&](size_t index, auto element) {
    if (draft.inputs[index] != nullptr) return;
    draft.inputs[index] = graph.add_constant(ops::scalar_tensor(element, graph.allocator()));
  };
  draft.inputs.resize(std::max<size_t>(draft.inputs.size(), 2));
  fill(0, std::numeric_limits<int64_t>::max());
  fill(1, true);
}

void keep_batch_axis(Draft& draft, Graph& /*graph*/) {
  draft.op = &ops::batched_scan();
  if (draft.inputs.empty()) return;
  draft.attributes.set("has_lengths", int64_t{draft.inputs[0] != nullptr ? 1 : 0});
  if (draft.inputs[0] == nullptr) draft.inputs.erase(draft.inputs.begin());
}

// How an operator differed before some opset.
struct Change {
  std::string_view name;
  int64_t before;
  std::array<std::string_view, 3> became_inputs = {};  // Attributes that are now inputs 1, 2, 3.
  void (*rewrite)(Draft& draft, Graph& graph) = nullptr;
  std::string_view dropped = {};  // An attribute that `rewrite` takes care of.

  bool applies(const NodeProto& node, int64_t opset) const {
    return opset < before && node.is(name);
  }
};

constexpr int64_t kAlways = std::numeric_limits<int64_t>::max();

// An operator's changes are applied in this order.
constexpr auto kChanges = std::to_array<Change>({
    {"BatchNormalization", 9, {}, choose_spatial_form, "spatial"},
    {"BatchNormalization", kAlways, {}, choose_training_form},
    {"Clip", 11, {"min", "max"}},
    {"DFT", 20, {}, default_to_second_axis},
    {"DFT", 20, {"", "axis"}},
    {"Dropout", 12, {"ratio"}},
    {"Dropout", kAlways, {}, bypass_dropout},
    {"HammingWindow", 29, {}, default_to_old_hamming},
    {"Hardmax", 13, {}, mark_flattening},
    {"LogSoftmax", 13, {}, keep_flattening},
    {"Loop", kAlways, {}, spell_out_loop},
    {"Pad", 11, {"pads", "value"}},
    {"ReduceL1", 18, {"axes"}},
    {"ReduceL2", 18, {"axes"}},
    {"ReduceLogSum", 18, {"axes"}},
    {"ReduceLogSumExp", 18, {"axes"}},
    {"ReduceMax", 18, {"axes"}},
    {"ReduceMean", 18, {"axes"}},
    {"ReduceMin", 18, {"axes"}},
    {"ReduceProd", 18, {"axes"}},
    {"ReduceSum", 13, {"axes"}},
    {"ReduceSumSquare", 18, {"axes"}},
    {"Resize", 11, {}, spell_out_resize},
    {"Resize", kAlways, {}, choose_tensorflow_form},
    {"RoiAlign", 16, {}, default_to_unshifted},
    {"Scan", 9, {}, keep_batch_axis, "directions"},
    {"Slice", 10, {"starts", "ends", "axes"}},
    {"Softmax", 13, {}, keep_flattening},
    {"Split", 13, {"split"}},
    {"Squeeze", 13, {"axes"}},
    {"TopK", 10, {"k"}},
    {"Unsqueeze", 13, {"axes"}},
    {"Upsample", 9, {"scales"}},
    {"Upsample", kAlways, {}, spell_out_resize},
});

// Constant nodes become constants, so the table has no such operator.
constexpr Operator kConstant{.name = "Constant",
                             .attributes =
                                 "value value_float value_floats value_int value_ints "
                                 "value_string value_strings sparse_value"};

bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

void move_to_input(std::string_view name, size_t index, Draft& draft, Graph& graph) {
  const auto found = draft.attributes.entries().find(name);
  if (found == draft.attributes.entries().end()) return;
  if (draft.inputs.size() > index) {
    fail(Fault::kModel, "\"{}\" is given both as an attribute and as an input", name);
  }
  draft.inputs.resize(index);
  draft.inputs.push_back(graph.add_constant(ops::to_tensor(found->second, graph.allocator())));
  draft.attributes.erase(name);
}

}  // namespace

const Operator* find_operator(const NodeProto& node, const OperatorTable& operators) {
  if (node.domain == kFusedDomain) return nullptr;
  if (node.is("Constant")) return &kConstant;
  return operators.find(node.domain, node.is("Upsample") ? "Resize" : node.op_type);
}

bool knows_attribute(const Operator& op, const NodeProto& node, int64_t opset,
                     std::string_view attribute) {
  if (attribute.empty()) return false;
  return op.attributes == "*" || has_word(op.attributes, attribute) ||
         std::any_of(kChanges.begin(), kChanges.end(), [&](const Change& change) {
           const auto& moved = change.became_inputs;
           return change.applies(node, opset) &&
                  (attribute == change.dropped ||
                   std::find(moved.begin(), moved.end(), attribute) != moved.end());
         });
}

void upgrade(const NodeProto& node, int64_t opset, Draft& draft, Graph& graph) {
  for (const Change& change : kChanges) {
    if (!change.applies(node, opset)) continue;
    for (size_t i = 0; i < change.became_inputs.size(); ++i) {
      move_to_input(change.became_inputs[i], i + 1, draft, graph);
    }
    if (change.rewrite != nullptr) change.rewrite(draft, graph);
  }
}

}  // namespace sprat::onnx
