#pragma once

#include "array.h"

namespace sprat::dlr {

struct Port {
  const char* name;
  sprat_dtype dtype;           // Undefined if only a run shows it.
  std::optional<Shape> shape;  // Likewise; a size that varies is -1.
};

// One model, dressed as DLR would show it.
class Stage {
 public:
  Stage(const Source& source, const std::string& device);

  const char* backend() const;
  bool is_forest() const { return kind_ == Kind::kForest; }
  bool has_metadata() const { return has_metadata_; }

  // Whether DLR loaded this format, so that its clients know the tensors' types.
  bool is_dlrs_own() const { return kind_ != Kind::kOther; }

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::vector<std::pair<const char*, Array>>& weights() const { return weights_; }

  // Checks what is given for an input. A TVM graph takes any shape of the right size as its own.
  void fit(size_t input, Array& given) const;

  std::vector<Array> run(std::span<const Array> inputs, int threads) const;

 private:
  enum class Kind { kForest, kTvmGraph, kHexagon, kOther };

  static Kind kind_of(const Model& model);
  void dress_as_forest();

  Model model_;
  Kind kind_;
  bool has_metadata_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<std::pair<const char*, Array>> weights_;
};

// Checks that the outputs of stage `number - 1` can be the inputs of stage `number`.
void check_joint(const Stage& before, const Stage& after, size_t number);

}  // namespace sprat::dlr
