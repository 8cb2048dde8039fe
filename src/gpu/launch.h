#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gpu/device.h"
#include "gpu/step.h"

namespace sprat::gpu {

// The files of src/gpu/kernels, which the build embeds.
struct KernelFile {
  std::string_view name;
  std::string_view text;
};
std::span<const KernelFile> kernel_files();

// Kernels count elements in 32 bits, and may count a little past the end.
inline constexpr int64_t kMostElements = (int64_t{1} << 31) - (int64_t{1} << 20);

// What kernels call a type as stored, such as "f16"; null for one that they do not have.
const char* stored_type(DType dtype);

// The same for arithmetic, in which float16 is float32.
const char* number_type(DType dtype);

// One call of a kernel. Its source depends on the definitions and on the arguments' names and
// types, so sizes belong in arguments: a new shape then needs no new kernel. No text from a model's
// file is ever written into the source.
class Launch {
 public:
  // `kernel` is the name of a file in src/gpu/kernels, and of the kernel in it.
  Launch(std::string_view kernel, Grid grid);

  // With one thread for each of `count` items.
  static Launch over(std::string_view kernel, int64_t count);

  Launch& define(std::string_view name, std::string_view text);
  Launch& define(std::string_view name, int64_t number);

  // An absent input is left out, and HAS_<name> is not defined.
  Launch& input(std::string_view name, const std::optional<Operand>& operand);
  Launch& output(std::string_view name, const Operand& operand);
  Launch& number(std::string_view name, int64_t value);
  Launch& numbers(std::string_view name, std::span<const int64_t> values);
  Launch& real(std::string_view name, float value);

  // Builds the kernel, unless the device has it.
  std::function<void(const Frame&)> task(Device& device) const;

 private:
  KernelSource source(std::string preamble) const;
  Launch& buffer(std::string_view name, std::string_view qualifier, const Operand& operand);

  std::string kernel_;
  Grid grid_;
  std::string definitions_;
  std::vector<std::string> parameters_;
  std::string openings_;
  std::vector<Argument> arguments_;
  std::vector<std::pair<size_t, Operand>> buffers_;  // By their place among the arguments.
};

}  // namespace sprat::gpu
