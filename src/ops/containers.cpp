// Sequences and optionals.
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Data = std::vector<Datum>;

constexpr ValueKind kSequence = ValueKind::kSequence;
constexpr ValueKind kOptional = ValueKind::kOptional;

// The position that an input gives, counted from the front; or `last` if it is left out.
int64_t position(const Call& call, size_t input, int64_t size, int64_t last) {
  const int64_t given =
      call.has_input(input) ? only_integer(call.tensor(input), "the position") : last;
  if (given < -size || given > last) {
    fail(Fault::kInput, "there is no position {} in a sequence of {} items", given, size);
  }
  return given < 0 ? given + size : given;
}

Data construct(const Call& call) {
  for (const Datum& item : call.inputs) expect_dtype(item.tensor(), call.tensor(0).dtype());
  return only({kSequence, {call.inputs.begin(), call.inputs.end()}});
}

Data insert(const Call& call) {
  Data& items = call.inputs[0].edit_items(kSequence, call.allocator, 1);
  if (!items.empty()) expect_dtype(call.tensor(1), items[0].tensor().dtype());
  const int64_t size = std::ssize(items);
  items.insert(items.begin() + position(call, 2, size, size), call.tensor(1));
  return only(std::move(call.inputs[0]));
}

Data erase(const Call& call) {
  Data& items = call.inputs[0].edit_items(kSequence, call.allocator);
  const int64_t size = std::ssize(items);
  items.erase(items.begin() + position(call, 1, size, size - 1));
  return only(std::move(call.inputs[0]));
}

Data item_at(const Call& call) {
  const std::span<const Datum> items = call.inputs[0].items(kSequence);
  return {items[position(call, 1, std::ssize(items), std::ssize(items) - 1)]};
}

Data length(const Call& call) {
  return {scalar_tensor<int64_t>(std::ssize(call.inputs[0].items(kSequence)), call.allocator)};
}

// A scalar is the length of every part but perhaps the last; a vector lists them all.
Ints part_lengths(const Tensor& split, int64_t size) {
  if (split.shape().empty()) {
    const int64_t each = only_integer(split, "the split");
    if (each < 1) fail(Fault::kInput, "cannot split into parts of length {}", each);
    Ints lengths(size / each, each);
    if (size % each != 0) lengths.push_back(size % each);
    return lengths;
  }
  if (split.dtype() != DType::kInt32) expect_dtype(split, DType::kInt64);
  Ints lengths = split.to_vector<int64_t>();
  int64_t left = size;
  for (const int64_t part : lengths) left = part < 0 || left < part ? -1 : left - part;
  if (left != 0) fail(Fault::kInput, "cannot split an axis of {} as {}", size, to_string(lengths));
  return lengths;
}

// Known before any list is made, since an empty tensor can have a long axis at no cost.
int64_t part_count(const Call& call, int64_t size) {
  if (!call.has_input(1)) return size;
  const Tensor& split = call.tensor(1);
  if (!split.shape().empty()) return split.count();
  return size / std::max<int64_t>(only_integer(split, "the split"), 1);
}

Computation prepare_split(const Node& node) {
  return {[given = node.attributes.get<int64_t>("axis", 0),
           keeps_axis = flag(node.attributes, "keepdims", true)](const Call& call) {
    const Tensor& x = call.tensor(0);
    const int64_t axis = normalise_axis(given, x.shape().size());
    const int64_t size = x.shape()[axis];
    Buffer room = room_for_items(part_count(call, size), call.allocator);
    Data parts;
    int64_t begin = 0;
    for (const int64_t part :
         call.has_input(1) ? part_lengths(call.tensor(1), size) : Ints(size, 1)) {
      parts.emplace_back(keeps_axis || call.has_input(1) ? slice(x, axis, begin, part, call)
                                                         : pick(x, axis, begin, call));
      begin += part;
    }
    return only({kSequence, std::move(parts), std::move(room)});
  }};
}

Computation prepare_concat(const Node& node) {
  return {[axis = node.attributes.get<int64_t>("axis"),
           is_new = flag(node.attributes, "new_axis")](const Call& call) -> Data {
    std::vector<Tensor> parts;
    for (const Datum& item : call.inputs[0].items(kSequence)) parts.push_back(item.tensor());
    if (parts.empty()) fail(Fault::kInput, "the sequence is empty");
    return {is_new ? stack(std::move(parts), axis, call) : concatenate(parts, axis, call)};
  }};
}

Data empty_sequence(const Call& /*call*/) { return only({kSequence, {}}); }

DType type_of_empty(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return named_type(node, "dtype", DType::kFloat32);
}

Data make_optional(const Call& call) {
  // ONNX has no such type, and a loop could nest it until the stack runs out.
  if (call.has_input(0) && call.inputs[0].kind() == kOptional) {
    fail(Fault::kModel, "an optional cannot hold another");
  }
  return only({kOptional, call.has_input(0) ? only(std::move(call.inputs[0])) : Data()});
}

DType type_of_optional(const Node& node, size_t /*output*/, InputTypes inputs) {
  if (node.input(0) != nullptr) return inputs[0];
  return named_type(node, "type", DType::kUndefined);
}

// A value that is no optional counts as a full one.
bool is_full(const Call& call) {
  return call.has_input(0) &&
         (call.inputs[0].kind() != kOptional || !call.inputs[0].items(kOptional).empty());
}

Data has_element(const Call& call) { return {scalar_tensor(is_full(call), call.allocator)}; }

Data get_element(const Call& call) {
  if (!is_full(call)) fail(Fault::kInput, "the optional is empty");
  Datum& value = call.inputs[0];
  return only(std::move(value.kind() == kOptional ? value.edit_items(kOptional, call.allocator)[0]
                                                  : value));
}

constexpr std::array kOperators{
    Operator{
        .name = "ConcatFromSequence", .attributes = "axis new_axis", .prepare = prepare_concat},
    Operator{.name = "Optional",
             .inputs = {0, 1},
             .attributes = "type",
             .prepare = always<make_optional>,
             .result_type = type_of_optional},
    Operator{.name = "OptionalGetElement", .prepare = always<get_element>},
    Operator{.name = "OptionalHasElement",
             .inputs = {0, 1},
             .prepare = always<has_element>,
             .result_type = type_is<DType::kBool>},
    Operator{.name = "SequenceAt", .inputs = {2, 2}, .prepare = always<item_at>},
    Operator{.name = "SequenceConstruct", .inputs = {1, Arity::kAny}, .prepare = always<construct>},
    Operator{.name = "SequenceEmpty",
             .inputs = {0, 0},
             .attributes = "dtype",
             .prepare = always<empty_sequence>,
             .result_type = type_of_empty},
    Operator{.name = "SequenceErase", .inputs = {1, 2}, .prepare = always<erase>},
    Operator{.name = "SequenceInsert", .inputs = {2, 3}, .prepare = always<insert>},
    Operator{
        .name = "SequenceLength", .prepare = always<length>, .result_type = type_is<DType::kInt64>},
    Operator{.name = "SplitToSequence",
             .inputs = {1, 2},
             .attributes = "axis keepdims",
             .prepare = prepare_split},
};

}  // namespace

std::span<const Operator> container_operators() { return kOperators; }

}  // namespace sprat::ops
