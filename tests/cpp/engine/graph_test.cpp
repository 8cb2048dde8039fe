#include <gtest/gtest.h>

#include <random>
#include <set>

#include "graph/pattern.h"
#include "ops/table.h"

namespace sprat {
namespace {

// Each value must list exactly the places in which it stands.
void expect_true_uses(Graph& graph) {
  std::multiset<std::tuple<const Value*, const Node*, size_t>> standing;
  for (const Node& node : graph.nodes()) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != nullptr) standing.emplace(node.inputs[i], &node, i);
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    standing.emplace(graph.outputs()[i].value, nullptr, i);
  }
  decltype(standing) listed;
  for (const Value& value : graph.values()) {
    for (const Use& use : value.uses) listed.emplace(&value, use.node, use.input);
    for (const size_t place : value.output_places) listed.emplace(&value, nullptr, place);
  }
  EXPECT_EQ(listed, standing);
}

TEST(Graph, values_know_their_uses_after_any_edits) {
  std::mt19937 random(5);
  Graph graph(builtin_operators(), Allocator(SIZE_MAX));
  const std::array inputs{graph.add_input({}), graph.add_input({}), graph.add_input({})};
  const auto any_input = [&] { return inputs[random() % inputs.size()]; };
  for (int edit = 0; edit < 300; ++edit) {
    Node& last = graph.add_node(graph.operators().builtin("Sum"),
                                {any_input(), nullptr, any_input()}, {graph.add_value()});
    Node& node = *std::next(graph.nodes().begin(), random() % graph.nodes().size());
    graph.add_output({}, last.output());
    switch (random() % 4) {
      case 0: graph.set_input(node, random() % 5, any_input()); break;
      case 1: graph.set_output(random() % graph.outputs().size(), any_input()); break;
      case 2: graph.replace(any_input(), any_input()); break;
      default: graph.replace(node.output(), any_input());
    }
    graph.remove_if_unused(node);
    expect_true_uses(graph);
  }
}

class Rewrite : public testing::Test {
 protected:
  Value* add(std::string_view name, std::vector<Value*> inputs) {
    const Operator& op = graph_.operators().builtin(name);
    return graph_.add_node(op, std::move(inputs), {graph_.add_value()}, {}, {std::string(name)})
        .output();
  }

  Value* number(float x) {
    return graph_.add_constant(Tensor::of<float>({x}, {}, graph_.allocator()));
  }

  // The operators left once x * 2 * Tanh(x) has been replaced by Relu(x).
  std::string operators_left(Value* result) {
    graph_.add_output({}, result);
    const Pattern x = any();
    rewrite(graph_, x * 2.0 * op("Tanh", x), [&](Match& m) { return m.emit("Relu", {m[x]}); });
    std::string names;
    for (const Node& node : graph_.nodes()) names += std::string(node.op->name) + " ";
    return names;
  }

  Graph graph_{builtin_operators(), Allocator(SIZE_MAX)};
  Value* x_ = graph_.add_input({});
};

TEST_F(Rewrite, a_product_matches_in_any_order_and_grouping) {
  EXPECT_EQ(operators_left(add("Mul", {add("Mul", {add("Tanh", {x_}), x_}), number(2)})), "Relu ");
  EXPECT_EQ(graph_.nodes().front().origin, (std::vector<std::string>{"Tanh", "Mul"}));
  EXPECT_EQ(graph_.allocator().used(), 0);
}

TEST_F(Rewrite, a_pattern_used_twice_needs_the_same_value) {
  Value* other = graph_.add_input({});
  EXPECT_EQ(operators_left(add("Mul", {add("Mul", {add("Tanh", {other}), x_}), number(2)})),
            "Tanh Mul Mul ");
}

TEST_F(Rewrite, another_number_does_not_match) {
  EXPECT_EQ(operators_left(add("Mul", {add("Mul", {add("Tanh", {x_}), x_}), number(2.000001F)})),
            "Tanh Mul Mul ");
}

TEST_F(Rewrite, a_value_that_is_needed_elsewhere_stops_the_match) {
  Value* tanh = add("Tanh", {x_});
  graph_.add_output({}, tanh);
  EXPECT_EQ(operators_left(add("Mul", {add("Mul", {tanh, x_}), number(2)})), "Tanh Mul Mul ");
}

}  // namespace
}  // namespace sprat
