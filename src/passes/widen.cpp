// Has a graph compute in float32 where its file has 16 bits.
#include <unordered_map>

#include "ops/built_in.h"
#include "ops/cast.h"
#include "ops/result_types.h"
#include "passes/gelu_constants.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// Subgraphs share constants with the graphs round them.
using WideConstants = std::unordered_map<const Constant*, std::shared_ptr<const Constant>>;

DType element_type(const Spec& spec) {
  return spec.element ? element_type(*spec.element) : spec.dtype;
}

Spec widened(Spec spec) {
  if (spec.element) spec.element = std::make_shared<const Spec>(widened(*spec.element));
  if (is_half(spec.dtype)) spec.dtype = DType::kFloat32;
  return spec;
}

bool may_be_container(const Port& port) {
  const Node* producer = port.value->producer;
  const bool is_declared = element_type(port.spec) != DType::kUndefined;
  return port.spec.kind != ValueKind::kTensor ||
         (!is_declared && producer != nullptr && producer->op->prepare != nullptr);
}

int64_t number_of(DType dtype) { return static_cast<int64_t>(dtype); }

// Item i of `count`, where both lists end together. A node's operands meet its subgraphs' so.
DType from_the_end(const std::vector<DType>& types, size_t i, size_t count) {
  return i + types.size() >= count ? types[i + types.size() - count] : DType::kUndefined;
}

class Widener {
 public:
  Widener(const Graph& graph, WideConstants& constants)
      : graph_(graph), result_(graph.operators(), graph.allocator()), constants_(constants) {}

  Graph model() && {
    for (const Port& port : graph_.inputs()) {
      origin_ = {port.spec.name};
      define(port.value, element_type(port.spec), result_.add_input(port.spec),
             may_be_container(port));
    }
    add_nodes();
    for (const Port& port : graph_.outputs()) {
      origin_ = {port.spec.name};
      const Twin& twin = twin_of(port.value);
      const DType declared = element_type(port.spec);
      const DType type = declared != DType::kUndefined ? declared : twin.type;
      result_.add_output(port.spec,
                         is_half(type) ? narrowed(twin, type, may_be_container(port)) : twin.wide);
    }
    result_.remove_unused();
    return std::move(result_);
  }

  // Here the ports are widened too. Leaves the types that the file has for the outputs.
  Graph subgraph(const std::vector<DType>& given, std::vector<DType>& outputs) && {
    for (size_t i = 0; i < graph_.inputs().size(); ++i) {
      const Port& port = graph_.inputs()[i];
      const DType declared = element_type(port.spec);
      twins_[port.value] = {
          declared != DType::kUndefined ? declared : from_the_end(given, i, graph_.inputs().size()),
          result_.add_input(widened(port.spec))};
    }
    add_nodes();
    outputs.clear();
    for (const Port& port : graph_.outputs()) {
      const Twin& twin = twin_of(port.value);
      result_.add_output(widened(port.spec), twin.wide);
      outputs.push_back(twin.type);
    }
    result_.remove_unused();
    return std::move(result_);
  }

 private:
  // What a value of the file has become.
  struct Twin {
    DType type = DType::kUndefined;  // In the file; of the tensors within, for other kinds.
    Value* wide = nullptr;
    Value* narrow = nullptr;  // The same in `type`, where that is at hand.
  };

  Value* cast(Value* x, DType to, bool is_container = false, DType from = DType::kUndefined) {
    if (x->constant) {
      return result_.add_constant(ops::cast_tensor(x->constant->tensor(), to, result_.allocator()));
    }
    const bool is_plain = !is_container && to != DType::kString;
    Attributes attributes{{"to", number_of(to)}};
    if (!is_plain) attributes.set("from", number_of(from));
    return result_
        .add_node(result_.operators().builtin(is_plain ? "Cast" : "CastWithin"), {x},
                  {result_.add_value()}, std::move(attributes), origin_)
        .output();
  }

  Value* narrowed(const Twin& twin, DType type, bool is_container = false) {
    if (twin.narrow != nullptr && twin.type == type) return twin.narrow;
    return cast(twin.wide, type, is_container, DType::kFloat32);
  }

  // `made` has the file's type.
  void define(const Value* value, DType type, Value* made, bool is_container = false) {
    const Twin& twin = twins_[value] =
        is_half(type) ? Twin{type, cast(made, DType::kFloat32, is_container, type), made}
                      : Twin{type, made};
    if (twin.wide->name.empty()) twin.wide->name = value->name;
  }

  const Twin& twin_of(const Value* value) {
    const auto [entry, is_new] = twins_.try_emplace(value);
    if (!is_new || value == nullptr) return entry->second;
    Value* given = result_.add_constant(value->constant, value->name);
    if (!is_half(value->dtype)) return entry->second = {value->dtype, given};
    std::shared_ptr<const Constant>& wide = constants_[value->constant.get()];
    if (!wide) wide = cast(given, DType::kFloat32)->constant;
    return entry->second = {value->dtype, result_.add_constant(wide, value->name), given};
  }

  // The result of a Cast, CastLike or BitCast, in the file's type.
  Value* add_cast(const Node& node, std::vector<Value*> inputs, DType to) {
    const Twin& x = twin_of(node.input(0));
    const bool is_bit_cast = node.is("BitCast");
    if (is_half(x.type)) {
      if (to == DType::kFloat32 && !is_bit_cast) return x.wide;
      // Digits that the file's type lacks must not decide an integer, a string or a bit.
      inputs[0] = narrowed(x, x.type);
    }
    if (!is_bit_cast && (is_half(to) || to == DType::kString)) return cast(inputs[0], to);
    return result_
        .add_node(*node.op, std::move(inputs), {result_.add_value()}, node.attributes, origin_)
        .output();
  }

  void add_nodes() {
    for (const Node& node : graph_.nodes()) {
      try {
        add_node(node);
      } catch (const BlamedError&) {
        throw;
      } catch (const Error& error) {
        blame(node, error);
      }
    }
  }

  void add_node(const Node& node) {
    origin_ = node.origin;
    std::vector<DType> types;
    std::vector<Value*> inputs;
    for (const Value* input : node.inputs) {
      const Twin& twin = twin_of(input);
      const std::optional<float> exact =
          is_half(twin.type) ? unrounded_gelu_constant(node, *input) : std::nullopt;
      types.push_back(twin.type);
      if (node.op->keeps_halves && is_half(twin.type)) {
        inputs.push_back(narrowed(twin, twin.type));
        continue;
      }
      inputs.push_back(exact ? result_.add_constant(Tensor::of<float>(
                                   {*exact}, input->constant->shape(), result_.allocator()))
                             : twin.wide);
    }
    const auto type_of = [&](size_t output) {
      if (node.op->result_type != nullptr) return node.op->result_type(node, output, types);
      return types.empty() ? DType::kUndefined : types[0];
    };
    if (node.is("Cast") || node.is("CastLike") || node.is("BitCast")) {
      return define(node.output(), type_of(0), add_cast(node, std::move(inputs), type_of(0)));
    }
    std::vector<DType> returned;
    Attributes attributes =
        node.op->keeps_halves ? node.attributes : widened_attributes(node, types, returned);
    // An expansion's subgraph is only a part of its formula.
    const bool returns_subgraph = !returned.empty() && node.op->expand == nullptr;
    std::vector<Value*> outputs(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] == nullptr) continue;
      outputs[i] = result_.add_value(node.outputs[i]->name);
      twins_[node.outputs[i]] = {
          returns_subgraph ? from_the_end(returned, i, outputs.size()) : type_of(i), outputs[i]};
    }
    result_.add_node(*node.op, std::move(inputs), outputs, std::move(attributes), origin_);
    for (size_t i = 0; node.op->keeps_halves && i < outputs.size(); ++i) {
      if (outputs[i] != nullptr) define(node.outputs[i], type_of(i), outputs[i]);
    }
  }

  Attributes widened_attributes(const Node& node, const std::vector<DType>& types,
                                std::vector<DType>& returned) {
    Attributes attributes = node.attributes;
    for (const auto& [name, attribute] : node.attributes.entries()) {
      if (const auto* body = std::get_if<std::shared_ptr<Graph>>(&attribute)) {
        attributes.set(
            name, std::make_shared<Graph>(Widener(**body, constants_).subgraph(types, returned)));
      } else if (const auto* tensor = std::get_if<Tensor>(&attribute);
                 tensor != nullptr && is_half(tensor->dtype())) {
        attributes.set(name, ops::cast_tensor(*tensor, DType::kFloat32, result_.allocator()));
      }
    }
    for (const char* name :
         {"dtype", "output_dtype", "output_datatype", "softmax_precision", "stash_type"}) {
      if (is_half(ops::named_type(node, name, DType::kUndefined)))
        attributes.set(name, number_of(DType::kFloat32));
    }
    // The rounding of this quotient decides an integer.
    if (ops::is_built_in(node, "QuantizeLinear") && is_half(types[1])) {
      attributes.set("precision", number_of(ops::named_type(node, "precision", types[1])));
    }
    return attributes;
  }

  const Graph& graph_;
  Graph result_;
  WideConstants& constants_;
  std::unordered_map<const Value*, Twin> twins_;
  std::vector<std::string> origin_;
};

}  // namespace

Graph widen(const Graph& graph) {
  WideConstants constants;
  return Widener(graph, constants).model();
}

}  // namespace sprat::passes
