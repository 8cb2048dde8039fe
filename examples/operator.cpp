// Defines Above, which keeps the numbers above its attribute "least", and runs a model that uses
// it.
#include <algorithm>
#include <iostream>
#include <sprat/operators.hpp>

namespace {

sprat::OperatorDefinition::Compute prepare_above(const sprat::OperatorNode& node) {
  const auto is_above = [least = node.get<float>("least", 0)](float x) { return x > least; };
  return [is_above](const sprat::OperatorCall& call) {
    const std::span<const float> x = call.input(0).elements<float>();
    const std::array<int64_t, 1> shape{std::count_if(x.begin(), x.end(), is_above)};
    std::copy_if(x.begin(), x.end(), call.make_output<float>(0, shape).begin(), is_above);
  };
}

}  // namespace

int main(int argc, char** argv) {
  try {
    sprat::register_operator({.name = "Above", .attributes = "least", .prepare = prepare_above});
    const sprat::Model model(argc > 1 ? argv[1] : "model.onnx");
    const std::vector<float> row{1, 4, 2, 3};
    const std::vector<sprat::Value> outputs = model.run({{"x", sprat::Value(row, {4})}});
    for (const float number : outputs[0].elements<float>()) std::cout << number << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
