// Runs a model whose input "x" is float32 [1, 4], and prints its first output.
#include <iostream>
#include <sprat/sprat.hpp>

int main(int argc, char** argv) {
  try {
    const sprat::Model model(argc > 1 ? argv[1] : "model.onnx", {.threads = 1});
    const std::vector<float> row{1, 2, 3, 4};
    const std::vector<sprat::Value> outputs = model.run({{"x", sprat::Value(row, {1, 4})}});
    for (const float number : outputs[0].elements<float>()) std::cout << number << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
