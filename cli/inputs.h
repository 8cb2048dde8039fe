#pragma once

#include <map>

#include "array.h"
#include "commands.h"

namespace sprat::cli {

using Arrays = std::map<std::string, Array, std::less<>>;

// Reads the files and texts. An array without a name goes to the next input that has none.
Arrays read_inputs(const Source& source, const Model& model, const Arguments& arguments);

// Arrays as a run takes them.
class Inputs {
 public:
  explicit Inputs(Arrays arrays);

  const Arrays& arrays() const { return arrays_; }
  Model::Inputs entries() const { return entries_; }

 private:
  Arrays arrays_;
  std::vector<Value> values_;
  std::vector<sprat_input> entries_;
};

}  // namespace sprat::cli
