#include "graph/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/evaluate.h"

namespace sprat {

struct Pattern::Term {
  enum class Kind { kLeaf, kEither, kNode, kChain };

  Kind kind = Kind::kLeaf;
  std::string_view name = {};
  std::vector<Pattern> operands = {};
  std::function<bool(const Value&)> condition = {};
};

namespace {

using Term = Pattern::Term;

Pattern make(Term term) { return Pattern(std::make_shared<const Term>(std::move(term))); }

// Exporters round constants such as the square root of 2 in their own ways.
constexpr double kNumberTolerance = 1e-6;

// Far more than any real fusion has. Without a bound, a long chain would take cubic time.
constexpr size_t kMostOrigins = 64;

Pattern chain(std::string_view name, const Pattern& a, const Pattern& b) {
  Term term{.kind = Term::Kind::kChain, .name = name};
  for (const Pattern& side : {a, b}) {
    const Term& inner = side.term();
    if (inner.kind == Term::Kind::kChain && inner.name == name) {
      term.operands.insert(term.operands.end(), inner.operands.begin(), inner.operands.end());
    } else {
      term.operands.push_back(side);
    }
  }
  return make(std::move(term));
}

bool has_only_first_output(const Node& node) {
  return std::all_of(node.outputs.begin() + 1, node.outputs.end(), [](const Value* output) {
    return output == nullptr || output->use_count() == 0;
  });
}

// Most nodes fail this, which spares a large graph the cache misses of looking at their values.
bool could_be_root(const Term& term, const Node& node) {
  if (term.kind != Term::Kind::kEither) return term.kind == Term::Kind::kLeaf || node.is(term.name);
  return could_be_root(term.operands[0].term(), node) ||
         could_be_root(term.operands[1].term(), node);
}

}  // namespace

// A search with backtracking: each function tries every way to match its part, calls `rest` for
// each, and stops at the first for which that returns true.
class Matcher {
 public:
  using Rest = std::function<bool()>;

  static void rewrite_at(Graph& graph, Node& root, const Pattern& pattern,
                         const Replacement& replacement) {
    if (!could_be_root(pattern.term(), root) || root.output() == nullptr) return;
    Match match(graph, root);
    Matcher matcher(match);
    Value* result = nullptr;
    const bool found = matcher.match(pattern, root.output(), [&] {
      result = matcher.is_sealed() ? matcher.build(replacement) : nullptr;
      return result != nullptr;
    });
    if (!found) return;
    graph.replace(root.output(), result);
    graph.remove_if_unused(root);
    matcher.remove_unused_emitted();
  }

 private:
  explicit Matcher(Match& match) : match_(match) {}

  bool match(const Pattern& pattern, Value* value, const Rest& rest) {
    if (value == nullptr) return false;
    if (const Value* earlier = match_[pattern]) return earlier == value && rest();
    match_.bound_.emplace_back(&pattern.term(), value);
    if (match_term(pattern.term(), value, rest)) return true;
    match_.bound_.pop_back();
    return false;
  }

  bool match_term(const Term& term, Value* value, const Rest& rest) {
    switch (term.kind) {
      case Term::Kind::kLeaf: return (!term.condition || term.condition(*value)) && rest();
      case Term::Kind::kEither:
        return match(term.operands[0], value, rest) || match(term.operands[1], value, rest);
      case Term::Kind::kNode:
        return enter(term.name, value,
                     [&] { return match_inputs(term, *value->producer, 0, rest); });
      case Term::Kind::kChain:
        return match_chain(term, (1U << term.operands.size()) - 1, value, rest);
    }
    return false;
  }

  bool enter(std::string_view name, const Value* value, const Rest& rest) {
    const Node* node = value->producer;
    if (node == nullptr || !node->is(name) || node->output() != value ||
        !has_only_first_output(*node)) {
      return false;
    }
    match_.nodes_.push_back(node);
    if (rest()) return true;
    match_.nodes_.pop_back();
    return false;
  }

  bool match_inputs(const Term& term, const Node& node, size_t first, const Rest& rest) {
    if (first == term.operands.size()) return rest();
    return match(term.operands[first], node.input(first),
                 [&] { return match_inputs(term, node, first + 1, rest); });
  }

  // `operands` is the set of the chain's operands that `value` must be the sum or product of.
  bool match_chain(const Term& term, unsigned operands, Value* value, const Rest& rest) {
    if (std::has_single_bit(operands)) {
      return match(term.operands[std::countr_zero(operands)], value, rest);
    }
    return enter(term.name, value, [&] {
      const Node& node = *value->producer;
      for (unsigned left = 1; left < operands; ++left) {
        if ((left & ~operands) != 0) continue;
        const Rest right = [&] { return match_chain(term, operands & ~left, node.input(1), rest); };
        if (match_chain(term, left, node.input(0), right)) return true;
      }
      return false;
    });
  }

  // Whether the matched nodes will all be gone once the root is.
  bool is_sealed() const {
    const std::vector<const Node*>& nodes = match_.nodes_;
    const auto inside = [&](const Use& use) {
      return std::find(nodes.begin(), nodes.end(), use.node) != nodes.end();
    };
    return std::all_of(nodes.begin(), nodes.end(), [&](const Node* node) {
      const Value& value = *node->output();
      return node == &match_.root_ ||
             (!value.is_output() && std::all_of(value.uses.begin(), value.uses.end(), inside));
    });
  }

  Value* build(const Replacement& replacement) {
    const size_t matched = match_.nodes_.size();
    Value* result = replacement(match_);
    const Value& old = *match_.root_.output();
    if (result != nullptr &&
        (!old.is_typed() || (result->dtype == old.dtype && result->shape == old.shape))) {
      return result;
    }
    match_.nodes_.resize(matched);
    remove_unused_emitted();
    return nullptr;
  }

  void remove_unused_emitted() {
    for (const Value* value : std::exchange(match_.emitted_, {})) {
      if (value->producer != nullptr) match_.graph_.remove_if_unused(*value->producer);
    }
  }

  Match& match_;
};

Pattern::Pattern(double number)
    : Pattern(any([number](const Value& value) {
        const std::optional<double> scalar = value.scalar();
        // A whole number is written exactly by everyone, and an exponent near 2 is not a square.
        const double tolerance = number == std::trunc(number) ? 0 : kNumberTolerance;
        return value.dtype == DType::kFloat32 && scalar &&
               std::abs(*scalar - number) <= tolerance * std::abs(number);
      })) {}

Pattern any() { return make({}); }

Pattern any(std::function<bool(const Value&)> condition) {
  return make({.condition = std::move(condition)});
}

Pattern any_constant() {
  return any([](const Value& value) { return value.constant != nullptr; });
}

Pattern either(const Pattern& first, const Pattern& second) {
  return make({.kind = Term::Kind::kEither, .operands = {first, second}});
}

Pattern op(std::string_view name, std::vector<Pattern> inputs) {
  return make({.kind = Term::Kind::kNode, .name = name, .operands = std::move(inputs)});
}

Pattern operator+(const Pattern& a, const Pattern& b) { return chain("Add", a, b); }
Pattern operator-(const Pattern& a, const Pattern& b) { return op("Sub", a, b); }
Pattern operator*(const Pattern& a, const Pattern& b) { return chain("Mul", a, b); }
Pattern operator/(const Pattern& a, const Pattern& b) { return op("Div", a, b); }
Pattern operator/(const Pattern& a, double b) { return either(a / Pattern(b), a * (1 / b)); }

Value* Match::operator[](const Pattern& pattern) const {
  for (const auto& [term, value] : bound_) {
    if (term == &pattern.term()) return value;
  }
  return nullptr;
}

void Match::absorb(const Node& node) { nodes_.push_back(&node); }

Value* Match::emit(std::string_view name, std::vector<Value*> inputs, Attributes attributes) {
  return emit(graph_.operators().builtin(name), std::move(inputs), std::move(attributes), 1)
      .output();
}

Node& Match::emit(const Operator& op, std::vector<Value*> inputs, Attributes attributes,
                  size_t outputs) {
  // Matching goes from the root toward the inputs, so the reverse is close to the file's order.
  std::vector<std::string> origin;
  const auto note = [&](const Node& node) {
    for (const std::string& name : node.origin) {
      if (origin.size() >= kMostOrigins) return;
      if (std::find(origin.begin(), origin.end(), name) == origin.end()) origin.push_back(name);
    }
  };
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (*node != &root_) note(**node);
  }
  note(root_);

  std::vector<Value*> values(outputs);
  for (Value*& value : values) value = graph_.add_value();
  emitted_.push_back(values.front());
  Node& node = graph_.add_node(op, std::move(inputs), std::move(values), std::move(attributes),
                               std::move(origin), &root_);
  if (root_.output()->is_typed()) infer(node);
  return node;
}

void rewrite(Graph& graph, const Pattern& pattern, const Replacement& replacement) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Matcher::rewrite_at(graph, *next++, pattern, replacement);
  }
}

}  // namespace sprat
