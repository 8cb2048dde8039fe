// What the expansions of quantised operators, and of ONNX Runtime's own, need beyond a Formula.
// Those have many optional operands, and modes that Sprat refuses.
#pragma once

#include "ops/formula.h"

namespace sprat::ops {

inline constexpr std::string_view kMicrosoft = "com.microsoft";

class Definition : public Formula {
 public:
  explicit Definition(Expansion& expansion) : Formula(expansion), expansion_(expansion) {}

  Graph& graph() const { return expansion_.graph(); }

  Value* required(size_t index) const;
  Value* with_rank(size_t index, size_t rank) const;
  bool is_used(size_t output) const;

  // Each is a model error that names what is not supported.
  void refuse_input(size_t index, std::string_view name) const;
  void refuse_output(size_t index, std::string_view name) const;

  // The node's attributes among those named.
  Attributes only(std::initializer_list<std::string_view> names) const;

  Values several(std::string_view name, Values inputs, Attributes attributes, size_t outputs) const;

  // Fills out `results` for outputs that nothing uses.
  Values results(Values results) const;

  Value* number(double number) const { return scalar(number, DType::kFloat32); }

  // Either may be null, and then adds nothing.
  Value* sum(Value* a, Value* b) const;

 private:
  Expansion& expansion_;
};

template <Values (*kDefinition)(const Definition&)>
constexpr Operator defined(std::string_view domain, std::string_view name, Arity inputs,
                           std::string_view attributes = {},
                           decltype(Operator::result_type) result_type = nullptr,
                           size_t outputs = 1) {
  return {.domain = domain,
          .name = name,
          .inputs = inputs,
          .outputs = {1, outputs},
          .attributes = attributes,
          .expand =
              [](Expansion& expansion) {
                const Definition f(expansion);
                return f.results(kDefinition(f));
              },
          .result_type = result_type};
}

}  // namespace sprat::ops
