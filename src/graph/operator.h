#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/dim.h"

namespace sprat {

class Attributes;
struct Computation;
class Expansion;
struct Node;
class Site;
struct Step;
struct Value;

// The domain of the operators that only rewrites make. No file may name it.
inline constexpr std::string_view kFusedDomain = "sprat";

struct Arity {
  static constexpr size_t kAny = std::numeric_limits<size_t>::max();

  size_t least = 1;
  size_t most = 1;
};

// How an operator's outputs come from its inputs, as far as general code can use it.
enum class Flow {
  kOther,
  kElementwise,  // Each element comes from those at its place in the broadcast inputs.
  kReshape,      // The output is the first input's bytes, so there is no step.
  kMovesFirst,   // Outputs are copies of the first input's elements, picked by the other inputs.
  kMovesAll,     // Outputs are copies of all inputs' elements.
};

// An operator has the meaning of its newest opset; readers translate older ones.
struct Operator {
  std::string_view domain = {};
  std::string_view name;

  // The first `least` inputs and outputs are present; later ones may be null, unless there can be
  // any number of them.
  Arity inputs = {};
  Arity outputs = {};

  // The names that a file may use, separated by spaces. Any other is refused. "*" allows all.
  std::string_view attributes = {};

  Flow flow = Flow::kOther;

  // The shape rule. Checks types, sizes and attributes, so that no implementation has to, and sets
  // the outputs' types and shapes. Sizes that do not fit are input errors; the rest, model errors.
  void (*infer)(Node& node) = nullptr;

  // The plain implementation. Null for reshapes, fused operators, and those whose rule gives the
  // result.
  Step (*bind)(const Site& site) = nullptr;

  // For an elementwise operator on integers or booleans: one element of its result, computed on
  // sizes. Empty declines.
  std::optional<Dim> (*on_sizes)(const Node& node, std::span<const Dim> operands) = nullptr;

  // In place of the three above, for an operator defined by others: returns one value for each
  // output, or null for one that is left out.
  std::vector<Value*> (*expand)(Expansion& expansion) = nullptr;

  // In place of the four above: see graph/call.h. Called once, at load, when no input has a type
  // yet but constants.
  Computation (*prepare)(const Node& node) = nullptr;

  // For the tensors within an output, their element type, given that of each input. Null if that
  // is always the first input's. Needed at load, before the shape rule can run.
  DType (*result_type)(const Node& node, size_t output, std::span<const DType> inputs) = nullptr;

  // Whether two runs on the same inputs may differ, as a user's function may. Such a node is never
  // folded, merged with another, or moved out of a run.
  bool is_random = false;

  // Whether it takes and gives float16 and bfloat16 as the file has them, not widened to float32.
  bool keeps_halves = false;

  // Where the work can far exceed the operands' sizes, as a product's or a window's can: about how
  // many multiplications an inferred node takes. Nothing can stop a load, so it folds no long one.
  double (*work)(const Node& node) = nullptr;

  // Called once for each node, as it is read from a file. May leave a Payload among its attributes.
  void (*on_read)(Node& node) = nullptr;

  // Throws a model error for attribute values that no operands could make valid, so that a file is
  // refused at load, with all its faults at once. It sees only attributes of plain types.
  void (*check)(const Attributes& attributes) = nullptr;
};

class OperatorTable {
 public:
  // The operators must outlive the table.
  void add(std::span<const Operator> operators);

  // Null if there is none. ONNX's own domain is "".
  const Operator* find(std::string_view domain, std::string_view name) const;

  // An operator of ONNX's own domain, or a fused one, that must exist.
  const Operator& builtin(std::string_view name) const;

 private:
  std::map<std::pair<std::string_view, std::string_view>, const Operator*> operators_;
};

}  // namespace sprat
