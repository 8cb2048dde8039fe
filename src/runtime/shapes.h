// The sizes that a user fixes or bounds at load, and the sizes to try a model on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sprat {

struct InputShape {
  std::string name;
  std::vector<std::optional<SizeRange>> axes;  // Empty for "as declared".
};

// Writes the shapes into the specs of the graph's inputs. With `may_override`, a size that the file
// declares gives way, and then the sizes that it declares for the outputs are forgotten.
void apply_shapes(Graph& graph, std::span<const InputShape> shapes, bool may_override);

bool is_fixed(const Spec& spec);

// Which end of each range to take, and what to assume for an axis that has none.
struct Guess {
  int64_t SizeRange::*end;
  int64_t batch;  // For the first axis.
  int64_t length;
};
inline constexpr Guess kUsualSizes{&SizeRange::usual, 1, 64};

// A shape for each input. An axis with no size or range follows another with the same symbol, or
// else the guess. Empty for an input that is not a tensor of a declared rank.
std::vector<std::optional<Shape>> guess_shapes(const std::vector<Port>& inputs, const Guess& guess);

}  // namespace sprat
