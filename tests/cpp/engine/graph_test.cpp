#include <gtest/gtest.h>

#include <random>
#include <set>

#include "engine/faults.h"
#include "graph/pattern.h"
#include "ops/table.h"

namespace sprat {
namespace {

bool serves(const DimTape& tape, const Shape& sizes) { return tape.replay(sizes).has_value(); }

TEST(Dim, arithmetic_is_replayed_and_needs_no_guard) {
  DimTape tape;
  const Dim tokens = tape.input(10);
  const Dim result = min(ceil_div(tokens * 3 - 1, 2), 100);
  EXPECT_EQ((*tape.replay(Shape{4}))(result), 6);
  EXPECT_EQ((*tape.replay(Shape{0}))(result), 0);
  EXPECT_EQ((*tape.replay(Shape{1000}))(result), 100);
}

TEST(Dim, a_comparison_guards_its_outcome_and_reading_guards_the_number) {
  DimTape tape;
  const Dim a = tape.input(10);
  const Dim b = tape.input(20);
  EXPECT_TRUE(a < b);
  EXPECT_TRUE(serves(tape, {1, 2}));
  EXPECT_FALSE(serves(tape, {2, 2}));
  EXPECT_EQ(b.pin(), 20);
  EXPECT_TRUE(b.is_constant());
  EXPECT_TRUE(serves(tape, {19, 20}));
  EXPECT_FALSE(serves(tape, {1, 2}));
}

TEST(Dim, common_factors_cancel_but_only_while_they_are_not_zero) {
  DimTape tape;
  const Dim batch = tape.input(2);
  const Dim tokens = tape.input(5);
  EXPECT_TRUE(floor_div(batch * tokens * 384, tokens * 32 * batch).is_always(12));
  EXPECT_TRUE(serves(tape, {7, 1}));
  EXPECT_FALSE(serves(tape, {7, 0}));
}

TEST(Dim, overflow_is_an_error_and_fails_a_replay) {
  DimTape tape;
  const Dim side = tape.input(2);
  EXPECT_EQ((side * side).example(), 4);
  EXPECT_FALSE(serves(tape, {1LL << 40}));
  EXPECT_EQ(fault_of([&] { (side * INT64_MAX).example(); }), Fault::kLimit);
}

// A seeded computation that branches on its own comparisons.
Dims compute(Dims dims, unsigned seed) {
  std::mt19937 random(seed);
  for (int step = 0; step < 8; ++step) {
    const Dim a = dims[random() % dims.size()];
    const Dim b = random() % 3 == 0 ? Dim(random() % 4) : dims[random() % dims.size()];
    switch (random() % 8) {
      case 0: dims.push_back(a + b); break;
      case 1: dims.push_back(a - b); break;
      case 2: dims.push_back(min(a * b, 1000)); break;
      case 3: dims.push_back(b != 0 ? floor_div(a * b * 6, b * 2) : a); break;
      case 4: dims.push_back(b != 0 ? floor_div(a, b) : b); break;
      case 5: dims.push_back(max(a, b)); break;
      case 6: dims.push_back(a == b ? a + 1 : b); break;
      default: dims.push_back(a < b ? a : b * 2);
    }
  }
  return dims;
}

TEST(Dim, a_replay_that_passes_its_guards_equals_a_fresh_computation) {
  std::mt19937 random(3);
  const auto size = [&] { return static_cast<int64_t>(random() % 5); };
  int served = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    DimTape tape;
    const Dims traced = compute({tape.input(size()), tape.input(size())}, seed);
    const Shape other{size(), size()};
    if (const std::optional<DimValues> values = tape.replay(other)) {
      ASSERT_EQ((*values)(traced), pin(compute(to_dims(other), seed))) << "seed " << seed;
      ++served;
    }
  }
  EXPECT_GT(served, 500);
}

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
