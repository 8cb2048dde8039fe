// Where attention's mask silences a token and no output shows it, nothing depends on that token's
// row. This finds the nodes for which that may hold, and has them work on packed tensors of the
// other tokens. Which tokens those are is decided in each run, from the mask itself.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/evaluate.h"
#include "ops/live_tokens.h"
#include "passes/builders.h"
#include "passes/passes.h"
#include "passes/token_rows.h"

namespace sprat::passes {
namespace {

using ops::TokenUse;

class PaddingSkipper {
 public:
  PaddingSkipper(Graph& graph, Dims tokens) : graph_(graph), rows_(std::move(tokens)) {}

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
  // Users come first, so each value's are all counted by the time that its node is reached.
  void classify(const Node& node) {
    const Value* output = node.output();
    if (output != nullptr && spared_uses_[output] == output->use_count()) {
      if (std::vector<size_t> inputs = rows_.row_inputs(node); !inputs.empty()) {
        for (const size_t i : inputs) ++spared_uses_[node.input(i)];
        packed_.insert(&node);
        row_inputs_[&node] = std::move(inputs);
        return;
      }
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (rows_.takes_zeros(node, i)) ++spared_uses_[node.input(i)];
    }
  }

  bool is_packed(const Value* value) const {
    return value != nullptr && packed_.contains(value->producer);
  }

  void need(TokenUse use, Value* value, const Dims& sizes = {}) {
    std::vector<size_t>& earlier = needs_of_[value];
    const auto same = [&](size_t i) {
      return needs_[i].use == use && always_equal(needs_[i].sizes, sizes);
    };
    if (std::any_of(earlier.begin(), earlier.end(), same)) return;
    earlier.push_back(needs_.size());
    needs_.push_back({use, value, sizes});
  }

  void note_needs(const Node& node) {
    const bool is_inside = packed_.contains(&node);
    const auto packed = [&](const Value* input) { return is_packed(input); };
    if (!is_inside && std::none_of(node.inputs.begin(), node.inputs.end(), packed)) return;
    if (rows_.attends_to_tokens(node)) {
      const Dims& shape = node.output()->shape;
      const Dims& layout = node.attributes.get<Dims>("mask");
      need(TokenUse::kMask, node.input(kMaskInput),
           {shape[2], shape[1], layout[0], layout[1], layout[2], layout[3]});
    }
    if (is_inside) {
      for (const size_t i : row_inputs_[&node]) {
        if (!is_packed(node.input(i))) need(TokenUse::kRows, node.input(i));
      }
    } else if (const std::optional<Dim> token = rows_.single_token(node)) {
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
              {{"tokens", rows_.tokens()}, {"uses", uses}, {"masks", masks}, {"kept", kept_}});
  }

  void rewire(Node& node, Value* live) {
    const auto convert = [&](size_t input, std::string_view name) {
      Value*& converted = converted_[node.input(input)];
      if (converted == nullptr) {
        converted = graph_.add_value();
        infer(graph_.add_node(graph_.operators().builtin(name), {node.input(input), live},
                              {converted}, {{"tokens", rows_.tokens()}}, node.origin, &node));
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
    graph_.set_input(node, ops::kLiveInput, live);
    node.attributes.set("tokens", rows_.tokens());
  }

  struct Need {
    TokenUse use;
    Value* value;
    Dims sizes;
  };

  Graph& graph_;
  TokenRows rows_;
  std::unordered_map<const Value*, size_t> spared_uses_;
  std::unordered_set<const Node*> packed_;
  std::unordered_map<const Node*, std::vector<size_t>> row_inputs_;
  std::vector<Need> needs_;
  std::unordered_map<const Value*, std::vector<size_t>> needs_of_;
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
