#include "graph/expansion.h"

namespace sprat {

Value* Expansion::emit(std::string_view name, std::vector<Value*> inputs, Attributes attributes) {
  return emit(graph_.operators().builtin(name), std::move(inputs), std::move(attributes), 1)
      .front();
}

Value* Expansion::scalar(double number, DType dtype) {
  return graph_.add_constant(ComputeTypes::dispatch(dtype, [&]<class T>(T) {
    return Tensor::of(std::vector{static_cast<T>(number)}, {}, graph_.allocator());
  }));
}

Value* Expansion::sizes(Dims sizes) {
  const Dims shape{std::ssize(sizes)};
  return graph_.add_sizes(DType::kInt64, shape, std::move(sizes));
}

}  // namespace sprat
