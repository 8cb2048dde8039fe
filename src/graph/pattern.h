// Patterns that read like the formula they find, and the loop that rewrites their matches:
//
//   const Pattern x = any();
//   rewrite(graph, x * op("Sigmoid", x), [&](Match& m) { return m.emit("Swish", {m[x]}); });
//
// Sums and products match in any order and grouping. A match is dropped if a value inside it is
// needed elsewhere, and a replacement is dropped if it has another type or shape.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace sprat {

class Pattern {
 public:
  struct Term;

  // NOLINTNEXTLINE(google-explicit-constructor): a constant with this one element, as a float32.
  Pattern(double number);
  explicit Pattern(std::shared_ptr<const Term> term) : term_(std::move(term)) {}

  const Term& term() const { return *term_; }

 private:
  std::shared_ptr<const Term> term_;
};

// A pattern that appears twice matches the same value in both places.
Pattern any();
Pattern any(std::function<bool(const Value&)> condition);
Pattern any_constant();
Pattern either(const Pattern& first, const Pattern& second);

// The first output of a node whose inputs start with these; its other outputs must be unused.
Pattern op(std::string_view name, std::vector<Pattern> inputs);

template <class... Inputs>
Pattern op(std::string_view name, const Inputs&... inputs) {
  return op(name, std::vector<Pattern>{inputs...});
}

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, double b);  // Also matches a product with 1 / b.

// One place where a pattern was found, and the means to build what replaces it.
class Match {
 public:
  Match(Graph& graph, Node& root) : graph_(graph), root_(root) {}

  Graph& graph() const { return graph_; }

  // The last node of the match, whose first output is to be replaced.
  Node& root() const { return root_; }

  // Null for a pattern on the side of an either() that did not match.
  Value* operator[](const Pattern& pattern) const;
  Node& node(const Pattern& pattern) const { return *(*this)[pattern]->producer; }

  // Counts a node outside the pattern among the origins of those emitted from now on.
  void absorb(const Node& node);

  // Adds a node in front of the root. Once the graph is specialised, this runs its shape rule.
  Value* emit(std::string_view name, std::vector<Value*> inputs, Attributes attributes = {});
  Node& emit(const Operator& op, std::vector<Value*> inputs, Attributes attributes, size_t outputs);

 private:
  friend class Matcher;

  Graph& graph_;
  Node& root_;
  std::vector<std::pair<const Pattern::Term*, Value*>> bound_;
  std::vector<const Node*> nodes_;
  std::vector<Value*> emitted_;
};

// Returns what replaces the root's first output, or null to decline.
using Replacement = std::function<Value*(Match&)>;

// Goes once through the nodes, in order, so each match sees earlier ones already replaced.
void rewrite(Graph& graph, const Pattern& pattern, const Replacement& replacement);

}  // namespace sprat
