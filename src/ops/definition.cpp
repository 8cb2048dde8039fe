#include "ops/definition.h"

namespace sprat::ops {

Value* Definition::required(size_t index) const {
  if (input(index) == nullptr) fail(Fault::kModel, "input {} is required, but is left out", index);
  return input(index);
}

Value* Definition::with_rank(size_t index, size_t rank) const {
  Value* value = required(index);
  expect_rank(value, rank);
  return value;
}

bool Definition::is_used(size_t output) const {
  return node().output(output) != nullptr && node().output(output)->use_count() > 0;
}

void Definition::refuse_input(size_t index, std::string_view name) const {
  if (input(index) != nullptr) fail(Fault::kModel, "input \"{}\" is not supported", name);
}

void Definition::refuse_output(size_t index, std::string_view name) const {
  if (is_used(index)) fail(Fault::kModel, "output \"{}\" is not supported", name);
}

Attributes Definition::only(std::initializer_list<std::string_view> names) const {
  Attributes picked;
  for (const auto& [name, value] : attributes().entries()) {
    if (std::find(names.begin(), names.end(), name) != names.end()) picked.set(name, value);
  }
  return picked;
}

Values Definition::several(std::string_view name, Values inputs, Attributes attributes,
                           size_t outputs) const {
  return expansion_.emit(graph().operators().builtin(name), std::move(inputs),
                         std::move(attributes), outputs);
}

Values Definition::results(Values results) const {
  results.resize(node().outputs.size());
  for (Value*& result : results) {
    if (result == nullptr) result = number(0);
  }
  return results;
}

Value* Definition::sum(Value* a, Value* b) const {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  return (*this)("Add", {a, b});
}

}  // namespace sprat::ops
