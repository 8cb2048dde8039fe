#include "sprat/operators.hpp"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

namespace {

using sprat::OperatorCall;
using sprat::OperatorShapes;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// One node of operator "test::Own", from a float32 "x" of any shape to "y". The numbers are those
// of the fields in onnx.proto.
sprat::Model load() {
  using protozero::pbf_writer;
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(1, 8);
  {
    pbf_writer opset(model, 8);
    opset.add_string(1, "test");
    opset.add_int64(2, 1);
  }
  {
    pbf_writer graph(model, 7);
    {
      pbf_writer node(graph, 1);
      node.add_string(1, "x");
      node.add_string(2, "y");
      node.add_string(4, "Own");
      node.add_string(7, "test");
    }
    pbf_writer(graph, 12).add_string(1, "y");
    pbf_writer input(graph, 11);
    input.add_string(1, "x");
    pbf_writer type(input, 2);
    pbf_writer(type, 1).add_int32(1, 1);
  }
  return sprat::Model(sprat::Source(std::as_bytes(std::span(bytes))));
}

void define(sprat::OperatorDefinition definition) {
  definition.domain = "test";
  definition.name = "Own";
  sprat::register_operator(std::move(definition));
}

sprat::Value run(const sprat::Model& model, const std::vector<float>& x = {1, 2}) {
  return std::move(model.run({{"x", sprat::Value(x, {std::ssize(x)})}}).front());
}

auto fails_with(const char* text) { return ThrowsMessage<sprat::Error>(HasSubstr(text)); }

void repeat(const OperatorCall& call) {
  const std::span<const float> x = call.input(0).elements<float>();
  const std::span<float> y = call.make_output<float>(0, std::array<int64_t, 1>{2 * std::ssize(x)});
  std::copy(x.begin(), x.end(), std::copy(x.begin(), x.end(), y.begin()));
}

void twice_as_long(const OperatorShapes& shapes) {
  shapes.set_output(0, std::array{2 * shapes.input(0)[0]});
}

TEST(Operators, a_rule_that_reads_sizes_is_asked_again_for_other_ones) {
  define({.shape_rule = twice_as_long, .compute = repeat});
  const sprat::Model model = load();
  EXPECT_THAT(run(model).elements<float>(), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(run(model, {5, 6, 7}).elements<float>(), ElementsAre(5, 6, 7, 5, 6, 7));
}

TEST(Operators, a_function_is_held_to_its_rule_and_its_types) {
  const auto attempt = [] { run(load()); };
  define(
      {.shape_rule = [](const OperatorShapes& shapes) { shapes.copy(0, 0); }, .compute = repeat});
  EXPECT_THAT(attempt, fails_with("(Own): output 0 has shape [4], but the shape rule gave [2]"));
  define({.shape_rule = [](const OperatorShapes&) {}, .compute = repeat});
  EXPECT_THAT(attempt, fails_with("its shape rule gave output 0 no shape"));
  define({.outputs = {SPRAT_INT8}, .compute = repeat});
  EXPECT_THAT(attempt, fails_with("output 0 is float32, but the operator declares int8"));
  define({.compute = [](const OperatorCall& call) { call.input(1); }});
  EXPECT_THAT(attempt, fails_with("there is no input 1"));
}

TEST(Operators, with_a_rule_and_without) {
  for (const auto rule : {twice_as_long, decltype(&twice_as_long)()}) {
    define({.shape_rule = rule, .compute = [](const OperatorCall&) {}});
    EXPECT_THAT([] { run(load()); }, fails_with("its function did not make output 0"));

    std::optional<sprat::Value> kept;
    define({.inputs = {SPRAT_UNDEFINED, SPRAT_INT64},
            .optional_inputs = 1,
            .outputs = {SPRAT_UNDEFINED, SPRAT_INT64},
            .shape_rule = rule,
            .compute = [&](const OperatorCall& call) {
              EXPECT_FALSE(call.input(1).is_present());
              kept = call.keep_input(0);
              call.make_output<int64_t>(1, {})[0] = 7;  // The node has no use for it.
              repeat(call);
            }});
    EXPECT_THAT(run(load()).elements<float>(), ElementsAre(1, 2, 1, 2));
    EXPECT_THAT(kept->elements<float>(), ElementsAre(1, 2));
  }
}

TEST(Operators, an_exception_keeps_its_status_and_message) {
  define({.compute = [](const OperatorCall&) { throw sprat::Error(SPRAT_INPUT_ERROR, "odd"); }});
  EXPECT_THAT([] { run(load()); }, fails_with("(Own): odd"));
  EXPECT_THAT([] { run(load()); }, testing::Throws<sprat::Error>(testing::Property(
                                       &sprat::Error::status, SPRAT_INPUT_ERROR)));
  define({.prepare = [](const sprat::OperatorNode& node) {
    node.get<float>("by");
    return repeat;
  }});
  EXPECT_THAT(load, fails_with("(Own): attribute \"by\" must be given"));
}

TEST(Operators, state_goes_with_the_model_and_user_data_with_the_last_user) {
  const auto shared = std::make_shared<int>();
  define({.prepare = [shared](const sprat::OperatorNode&) {
    return [shared](const OperatorCall& call) { repeat(call); };
  }});
  std::optional<sprat::Model> first = load();
  std::optional<sprat::Model> second = load();
  EXPECT_EQ(shared.use_count(), 4);
  first.reset();
  sprat::unregister_operator("test", "Own");
  EXPECT_THAT(load, fails_with("operator test.Own"));
  EXPECT_EQ(run(*second).size(), 4);
  EXPECT_EQ(shared.use_count(), 3);
  second.reset();
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(Operators, a_refused_definition_frees_its_user_data) {
  int freed = 0;
  sprat_operator op = SPRAT_OPERATOR_INIT;
  op.name = "Own";
  op.user_data = &freed;
  op.free_user_data = [](void* count) { ++*static_cast<int*>(count); };
  EXPECT_EQ(sprat_operator_register(&op), SPRAT_USAGE_ERROR);
  EXPECT_THAT(sprat_last_error(), HasSubstr("operator \"Own\" needs a function"));
  EXPECT_EQ(freed, 1);
  EXPECT_THAT(
      [] { define({.outputs = {SPRAT_STRING}, .shape_rule = twice_as_long, .compute = repeat}); },
      fails_with("gives strings, so it cannot have a shape rule"));
}

}  // namespace
