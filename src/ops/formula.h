// Short spellings of the nodes that expansions are made of.
#pragma once

#include "graph/expansion.h"
#include "ops/checks.h"

namespace sprat::ops {

using Values = std::vector<Value*>;

// What an operator's shape rule works out for a node.
struct Outline {
  Dims shape;
  Attributes attributes;
};

class Formula {
 public:
  explicit Formula(Expansion& expansion) : expansion_(expansion) {}

  const Node& node() const { return expansion_.node(); }
  const Attributes& attributes() const { return node().attributes; }
  Value* input(size_t index) const { return node().input(index); }
  bool has_tuned_steps() const { return expansion_.has_tuned_steps(); }

  Value* operator()(std::string_view name, Values inputs, Attributes attributes = {}) const;

  // Runs the shape rule alone, and adds no node.
  Outline outline(std::string_view name, Values inputs, Attributes attributes) const;

  // An operator of two inputs, of which the second is a number of the first one's type.
  Value* with(std::string_view name, Value* x, double number) const;

  Value* scalar(double number, DType dtype) const { return expansion_.scalar(number, dtype); }
  Value* sizes(Dims sizes) const { return expansion_.sizes(std::move(sizes)); }
  Value* size(const Dim& size, DType dtype = DType::kInt64) const;
  Value* filled(double number, DType dtype, Dims shape) const;

  // 0, 1, ... up to `count`, along the first of 1 + `axes_after` axes.
  Value* indices(const Dim& count, size_t axes_after = 0, DType dtype = DType::kInt64) const;

  Value* cast(Value* x, DType dtype) const;
  Value* reshape(Value* x, Dims shape) const;
  Value* unsqueeze(Value* x, int64_t axis) const;
  Value* broadcast(Value* x, Dims shape) const;
  Value* transpose(Value* x, Ints axes) const;
  Value* slice(Value* x, int64_t axis, const Dim& start, const Dim& end, int64_t step = 1) const;
  Value* concat(Values parts, int64_t axis) const;

  // A vector as the second axis of a tensor of `rank`.
  Value* per_channel(Value* vector, size_t rank) const;

  // Keeps the axes, with size 1. No axes means all.
  Value* reduce(std::string_view name, Value* x, const Ints& axes) const;

 private:
  Expansion& expansion_;
};

// The Operator::expand for a function of a Formula that gives one value, or several.
template <auto kDefinition>
Values defined_by(Expansion& expansion) {
  return {kDefinition(Formula(expansion))};
}

// first, first + 1, ... up to `end`.
Ints axes_between(size_t first, size_t end);

}  // namespace sprat::ops
