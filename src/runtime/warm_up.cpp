#include "runtime/warm_up.h"

#include <cstring>

#include "ops/cast.h"
#include "runtime/shapes.h"

namespace sprat {
namespace {

// A one is valid as an index, a size and a divisor, and as a mask it hides no work.
Tensor ones(DType dtype, const Shape& shape, const Allocator& allocator) {
  Tensor tensor(dtype, shape, allocator, "the warm-up's inputs");
  const size_t size = size_of(dtype);
  std::vector<std::byte> element(size);  // Zeros are an empty string.
  const float one = 1;
  if (ops::is_number(dtype)) ops::cast_elements(DType::kFloat32, &one, 1, dtype, element.data());
  for (size_t at = 0, end = tensor.bytes(); at < end; at += size) {
    std::memcpy(tensor.data() + at, element.data(), size);
  }
  return tensor;
}

}  // namespace

std::vector<Datum> warm_up_inputs(const Graph& graph) {
  const std::vector<std::optional<Shape>> shapes = guess_shapes(graph.inputs(), kUsualSizes);
  std::vector<Datum> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Spec& spec = graph.inputs()[i].spec;
    if (shapes[i]) {
      inputs.emplace_back(ones(spec.dtype, *shapes[i], graph.allocator()));
    } else if (spec.kind == ValueKind::kOptional) {
      inputs.emplace_back(ValueKind::kOptional, std::vector<Datum>());
    } else if (spec.kind == ValueKind::kTensor) {
      fail(Fault::kInput, "input \"{}\" declares no shape, and is given none", spec.name);
    } else {
      fail(Fault::kInput, "input \"{}\" is of kind {}, which cannot be made up", spec.name,
           name_of(spec.kind));
    }
  }
  return inputs;
}

}  // namespace sprat
