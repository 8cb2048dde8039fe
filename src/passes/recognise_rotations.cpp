// Finds a rotary embedding spelt out, and makes one step of it.
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// Whether a Slice takes half of the last axis, and all of the others.
bool takes_half(const Node& slice, const Dim& first, int64_t step) {
  Dims whole = slice.output()->shape;
  whole.back() = 2 * whole.back();
  Dims starts(whole.size(), 0);
  starts.back() = first;
  Ints steps(whole.size(), 1);
  steps.back() = step;
  return slice.attributes.get<Ints>("index_steps") == steps && slice.input(0)->shape == whole &&
         slice.attributes.get<Dims>("first_indices") == starts;
}

void join_rotations(Graph& graph, bool interleaves) {
  const Pattern x = any([](const Value& value) { return is_float32(value) && value.rank() > 0; });
  const Pattern a = op("Slice", x);
  const Pattern b = op("Slice", x);
  const Pattern cosines = any();
  const Pattern sines = any();
  const Pattern first = op("Sub", op("Mul", a, cosines), op("Mul", b, sines));
  const Pattern second = op("Add", op("Mul", a, sines), op("Mul", b, cosines));
  const Pattern both = interleaves ? op("Concat", op("View", first), op("View", second))
                                   : op("Concat", first, second);
  rewrite(graph, both, [&](Match& m) -> Value* {
    const Node& concat = m.root();
    const Dims& half = m[a]->shape;
    Dims part = half;
    if (interleaves) part.emplace_back(1);
    const Dims& angles = m[cosines]->shape;
    if (concat.inputs.size() != 2 ||
        concat.attributes.get<int64_t>("axis") + 1 != std::ssize(part) ||
        concat.input(0)->shape != part || concat.input(1)->shape != part ||
        m[first]->shape != half || angles.empty() || angles != m[sines]->shape ||
        angles.back() != half.back() || !takes_half(m.node(a), 0, interleaves ? 2 : 1) ||
        !takes_half(m.node(b), interleaves ? 1 : half.back(), interleaves ? 2 : 1)) {
      return nullptr;
    }
    Value* turned = m.emit("RotatePairs", {m[x], m[cosines], m[sines]},
                           {{"interleaved", int64_t{interleaves ? 1 : 0}}});
    return view(m, turned, concat.output()->shape);
  });
}

}  // namespace

void recognise_rotations(Graph& graph) {
  for (const bool interleaves : {false, true}) join_rotations(graph, interleaves);
}

}  // namespace sprat::passes
