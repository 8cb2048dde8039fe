// Where attention's mask silences a token and no output shows it, nothing depends on that token's
// row. This finds the nodes for which that may hold, and has them work on packed tensors of the
// other tokens. Which tokens those are is decided in each run, from the mask itself.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/evaluate.h"
#include "ops/fused.h"
#include "ops/live_tokens.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

using ops::TokenUse;

constexpr size_t kMaskInput = 3;
constexpr std::array kAttentionOperands{"q", "k", "v"};

bool is_masked_attention(const Node& node) {
  return node.is("FusedAttention") && node.input(kMaskInput) != nullptr;
}

Dims batch_and_keys(const Node& attention) {
  return {attention.output()->shape[0], attention.attributes.get<Dims>("keys_and_depth")[0]};
}

// Whether this is a mask as exporters make it for pooling: whole numbers, as floats.
bool is_cast_from_integers(const Value* value) {
  while (made_by(value, "View") != nullptr || made_by(value, "Expand") != nullptr) {
    value = value->producer->input(0);
  }
  const Node* cast = value->producer;
  return cast != nullptr && (cast->is("Cast") || cast->is("CastLike")) &&
         (IndexTypes::contains(cast->input(0)->dtype) || cast->input(0)->dtype == DType::kBool);
}

class PaddingSkipper {
 public:
  PaddingSkipper(Graph& graph, Dims tokens) : graph_(graph), tokens_(std::move(tokens)) {}

  void run() {
    std::list<Node>& nodes = graph_.nodes();
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) classify(*node);
    const auto is_linear = [](const Node* node) { return node->is("Linear"); };
    if (std::none_of(packed_.begin(), packed_.end(), is_linear)) return;
    for (const Node& node : nodes) note_needs(node);
    const auto first = std::find_if(nodes.begin(), nodes.end(),
                                    [&](const Node& node) { return packed_.contains(&node); });
    if (!move_needs_before(first)) return;
    Value* live = emit_live_tokens(*first);
    for (auto node = first; node != nodes.end(); ++node) rewire(*node, live);
  }

 private:
  // Whether the value has a row for each token, in their order.
  bool has_token_rows(const Value* value) const {
    if (value == nullptr || value->rank() < 2 || !is_float32(*value)) return false;
    const Dims& shape = value->shape;
    return shape[0].is_always(product(tokens_)) ||
           (value->rank() > 2 && always_equal({shape[0], shape[1]}, tokens_));
  }

  Dim width_of(const Value& value) const {
    return product(std::span(value.shape).subspan(token_axes(value)));
  }

  size_t token_axes(const Value& value) const {
    return value.rank() > 2 && always_equal({value.shape[0], value.shape[1]}, tokens_) ? 2 : 1;
  }

  // Whether broadcasting pairs each token's row of one with that token's row of the other.
  bool are_aligned(const Value* a, const Value* b) const {
    return has_token_rows(a) && has_token_rows(b) && a->rank() == b->rank() &&
           token_axes(*a) == token_axes(*b);
  }

  // Whether attention reads this operand's tokens from the rows of its input.
  bool reads_rows(const Node& attention, size_t input) const {
    if (!has_token_rows(attention.input(input))) return false;
    const Dims& layout = attention.attributes.get<Dims>(kAttentionOperands[input]);
    const Dims& output = attention.output()->shape;
    const Dim width = width_of(*attention.input(input));
    const Dim depth = input == 2 ? output[3] : attention.attributes.get<Dims>("keys_and_depth")[1];
    const bool is_one_query = input == 0 && output[1].is_always(1);
    const Dim start = is_one_query ? layout[0] - floor_div(layout[0], width) * width : layout[0];
    return (tokens_[0].is_always(1) || layout[1] == tokens_[1] * width) &&
           (is_one_query || layout[3] == width) && layout[2] >= 0 && start >= 0 &&
           start + (output[2] - 1) * layout[2] + depth <= width;
  }

  bool attends_to_tokens(const Node& node) const {
    return is_masked_attention(node) && always_equal(batch_and_keys(node), tokens_);
  }

  // The inputs that are packed if the node is. Empty if it mixes tokens, or is undefined for some
  // finite rows, as a division is.
  std::vector<size_t> row_inputs(const Node& node) const {
    const Value* output = node.output();
    if (node.outputs.size() != 1 || !has_token_rows(output)) return {};
    if (node.is("FusedAttention")) {
      const bool is_self = attends_to_tokens(node) && token_axes(*output) == 2 &&
                           reads_rows(node, 0) && reads_rows(node, 1) && reads_rows(node, 2);
      return is_self ? std::vector<size_t>{0, 1, 2} : std::vector<size_t>{};
    }
    const bool is_norm =
        node.is("LayerNormalization") && node.attributes.get<float>("epsilon") > 0 &&
        node.attributes.get<int64_t>("axis") >= static_cast<int64_t>(token_axes(*output));
    const bool is_view = node.is("View");
    if (!is_norm && !is_view && !node.is("Linear") && !node.is("Add") && !node.is("Sub") &&
        !node.is("Mul") && !ops::as_activation(node)) {
      return {};
    }
    std::vector<size_t> inputs;
    const size_t row_axes = output->rank() - token_axes(*output);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value* input = node.input(i);
      if (input == nullptr || (node.is("Linear") && i == ops::kWeightsInput)) continue;
      if (is_view ? has_token_rows(input) : are_aligned(input, output)) {
        inputs.push_back(i);
      } else if (is_view || !is_same_for_all_tokens(*input, row_axes)) {
        return {};
      }
    }
    return inputs;
  }

  static bool is_same_for_all_tokens(const Value& value, size_t row_axes) {
    const size_t outer = value.rank() - std::min(value.rank(), row_axes);
    return product(std::span(value.shape).first(outer)).is_always(1);
  }

  // The one token of each sequence that a node reads from its first input.
  std::optional<Dim> single_token(const Node& node) const {
    const Value* x = node.input(0);
    if (!has_token_rows(x)) return std::nullopt;
    if (attends_to_tokens(node) && node.output()->shape[1].is_always(1) && reads_rows(node, 0)) {
      const Dim token = floor_div(node.attributes.get<Dims>("q")[0], width_of(*x));
      return token < tokens_[1] ? std::optional(token) : std::nullopt;
    }
    if (token_axes(*x) != 2) return std::nullopt;
    if (node.is("Slice") && node.output()->shape[1].is_always(1)) {
      return node.attributes.get<Dims>("first_indices")[1];
    }
    const bool gathers = node.is("Gather") && node.attributes.get<int64_t>("axis") == 1;
    return gathers ? single_index(node) : std::nullopt;
  }

  // For a node that is not packed: whether zeros will do for the silent tokens of this input.
  bool takes_zeros(const Node& node, size_t input) const {
    if (input == 0 && single_token(node)) return true;
    if (attends_to_tokens(node)) return (input == 1 || input == 2) && reads_rows(node, input);
    if (!node.is("Mul")) return false;
    const Value* x = node.input(input);
    const Value* factors = node.input(1 - input);
    return are_aligned(x, factors) && is_cast_from_integers(factors);
  }

  // Users come first, so each value's are all counted by the time that its node is reached.
  void classify(const Node& node) {
    const Value* output = node.output();
    if (output != nullptr && spared_uses_[output] == output->use_count()) {
      if (std::vector<size_t> inputs = row_inputs(node); !inputs.empty()) {
        for (const size_t i : inputs) ++spared_uses_[node.input(i)];
        packed_.insert(&node);
        row_inputs_[&node] = std::move(inputs);
        return;
      }
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (takes_zeros(node, i)) ++spared_uses_[node.input(i)];
    }
  }

  bool is_packed(const Value* value) const {
    return value != nullptr && packed_.contains(value->producer);
  }

  void need(TokenUse use, Value* value, const Dims& sizes = {}) {
    const auto same = [&](const Need& other) {
      return other.use == use && other.value == value && always_equal(other.sizes, sizes);
    };
    if (std::none_of(needs_.begin(), needs_.end(), same)) needs_.push_back({use, value, sizes});
  }

  void note_needs(const Node& node) {
    const bool is_inside = packed_.contains(&node);
    const auto packed = [&](const Value* input) { return is_packed(input); };
    if (!is_inside && std::none_of(node.inputs.begin(), node.inputs.end(), packed)) return;
    if (attends_to_tokens(node)) {
      const Dims& shape = node.output()->shape;
      const Dims& layout = node.attributes.get<Dims>("mask");
      need(TokenUse::kMask, node.input(kMaskInput),
           {shape[2], shape[1], layout[0], layout[1], layout[2], layout[3]});
    }
    if (is_inside) {
      for (const size_t i : row_inputs_[&node]) {
        if (!is_packed(node.input(i))) need(TokenUse::kRows, node.input(i));
      }
    } else if (const std::optional<Dim> token = single_token(node)) {
      kept_.push_back(*token);
    } else if (node.is("Mul")) {
      need(TokenUse::kFactors, node.input(is_packed(node.input(0)) ? 1 : 0));
    }
  }

  // False, with nothing moved, if what LiveTokens reads cannot be computed before the packed nodes.
  bool move_needs_before(std::list<Node>::iterator first) {
    std::unordered_set<const Node*> needed;
    for (const Need& need : needs_) needed.insert(need.value->producer);
    std::list<Node>& nodes = graph_.nodes();
    std::vector<std::list<Node>::iterator> moved;
    for (auto node = nodes.end(); node != first;) {
      if (!needed.contains(&*--node)) continue;
      if (packed_.contains(&*node) || node->op->is_random) return false;
      moved.push_back(node);
      for (const Value* input : node->inputs) {
        if (input != nullptr) needed.insert(input->producer);
      }
    }
    for (auto node = moved.rbegin(); node != moved.rend(); ++node)
      nodes.splice(first, nodes, *node);
    return true;
  }

  Value* emit_live_tokens(Node& before) {
    // Rows come last, so that only those of silent tokens are searched.
    std::stable_partition(needs_.begin(), needs_.end(),
                          [](const Need& need) { return need.use != TokenUse::kRows; });
    std::vector<Value*> inputs;
    Ints uses;
    Dims masks;
    for (const Need& need : needs_) {
      inputs.push_back(need.value);
      uses.push_back(static_cast<int64_t>(need.use));
      masks.insert(masks.end(), need.sizes.begin(), need.sizes.end());
    }
    return Match(graph_, before)
        .emit("LiveTokens", inputs,
              {{"tokens", tokens_}, {"uses", uses}, {"masks", masks}, {"kept", kept_}});
  }

  void rewire(Node& node, Value* live) {
    const auto convert = [&](size_t input, std::string_view name) {
      Value*& converted = converted_[node.input(input)];
      if (converted == nullptr) {
        converted = graph_.add_value();
        infer(graph_.add_node(graph_.operators().builtin(name), {node.input(input), live},
                              {converted}, {{"tokens", tokens_}}, node.origin, &node));
      }
      graph_.set_input(node, input, converted);
    };
    if (!packed_.contains(&node)) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (is_packed(node.input(i))) convert(i, "UnpackTokens");
      }
      return;
    }
    for (const size_t i : row_inputs_[&node]) {
      if (!is_packed(node.input(i))) convert(i, "PackTokens");
    }
    node.output()->name.clear();
    node.output()->file_axes.clear();
    if (node.is("View")) return;
    node.inputs.resize(ops::kLiveInput + 1);
    graph_.set_input(node, ops::kLiveInput, live);
    node.attributes.set("tokens", tokens_);
  }

  struct Need {
    TokenUse use;
    Value* value;
    Dims sizes;
  };

  Graph& graph_;
  Dims tokens_;  // The batch and the length.
  std::unordered_map<const Value*, size_t> spared_uses_;
  std::unordered_set<const Node*> packed_;
  std::unordered_map<const Node*, std::vector<size_t>> row_inputs_;
  std::vector<Need> needs_;
  Dims kept_;
  std::unordered_map<const Value*, Value*> converted_;
};

}  // namespace

void skip_padding(Graph& graph) {
  const auto first = std::find_if(graph.nodes().begin(), graph.nodes().end(), is_masked_attention);
  if (first == graph.nodes().end()) return;
  const Dims tokens = batch_and_keys(*first);
  // With one token there is nothing to skip, and a decoder's step should not pay for the search.
  if (first->output()->shape[1].is_always(1) || product(tokens) < 1) return;
  PaddingSkipper(graph, tokens).run();
}

}  // namespace sprat::passes
