// The bytecode that a Relax library holds for TVM's virtual machine.
#pragma once

#include <map>
#include <optional>
#include <variant>

#include "formats/compiled/tvm_tensors.h"

namespace sprat::compiled {

struct RelaxExecutable {
  struct Function {
    std::string_view name;
    bool is_bytecode;
    int64_t begin;  // Its instructions.
    int64_t end;
    std::vector<std::string_view> parameters;
  };

  // Only those that say something of a tensor are kept.
  using Constant = std::variant<std::monostate, SavedTensor, Shape, DType>;

  std::vector<Function> functions;
  std::vector<Constant> constants;
  std::vector<int64_t> offsets;  // Of each instruction, in `words`.
  std::vector<int64_t> words;
};

// The modules that TVM has packed into a library, by kind, such as "relax.VMExecutable" or "cuda".
std::map<std::string_view, std::string_view> read_modules(std::string_view packed);

// Empty if it is of another version.
std::optional<RelaxExecutable> read_relax_executable(std::string_view module);

}  // namespace sprat::compiled
