// A language model's last product often has its table of embeddings for weights, transposed, and
// exporters store both. The product can read the table itself.
#include <bit>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// Smaller weights are not worth the comparison.
constexpr int64_t kLeastElements = 1 << 16;

bool is_large_matrix(const Value& value) {
  return is_weight(value) && value.rank() == 2 && product(value.shape) >= kLeastElements;
}

bool is_transposed(const Constant& table, const Constant& weights) {
  const int64_t rows = table.shape()[0];
  const int64_t columns = table.shape()[1];
  if (weights.shape() != Shape{columns, rows}) return false;
  const Tensor a = table.tensor();
  const Tensor b = weights.tensor();
  // In bands, so that the lines of both are used up while they are in the cache.
  constexpr int64_t kBand = 32;
  for (int64_t band = 0; band < rows; band += kBand) {
    uint32_t differences = 0;
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = band; row < std::min(rows, band + kBand); ++row) {
        differences |= std::bit_cast<uint32_t>(a.data<float>()[row * columns + column]) ^
                       std::bit_cast<uint32_t>(b.data<float>()[column * rows + row]);
      }
    }
    if (differences != 0) return false;
  }
  return true;
}

}  // namespace

void share_tied_weights(Graph& graph) {
  // A model has few tables, and a bound keeps the search linear.
  constexpr size_t kMostTables = 8;
  std::vector<Value*> tables;
  for (const Node& node : graph.nodes()) {
    if (node.is("Gather") && is_large_matrix(*node.input(0)) && tables.size() < kMostTables) {
      tables.push_back(node.input(0));
    }
  }
  const Pattern x = any();
  const Pattern weights = any(is_large_matrix);
  rewrite(graph, op("MatMul", x, weights), [&](Match& m) -> Value* {
    for (Value* table : tables) {
      if (!table->constant || !is_transposed(*table->constant, *m[weights]->constant)) continue;
      return m.emit("MatMul", {m[x], m.emit("Transpose", {table}, {{"perm", Ints{1, 0}}})});
    }
    return nullptr;
  });
}

}  // namespace sprat::passes
