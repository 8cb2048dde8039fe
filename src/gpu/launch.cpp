#include "gpu/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/checked.h"

namespace sprat::gpu {
namespace {

constexpr int kPlainThreads = 128;

// Appends a kernel file with its #include lines replaced, and with no file twice.
void include(std::string_view name, std::vector<std::string_view>& included, std::string& source) {
  if (std::find(included.begin(), included.end(), name) != included.end()) return;
  const std::span<const KernelFile> files = kernel_files();
  const auto file = std::find_if(files.begin(), files.end(),
                                 [&](const KernelFile& known) { return known.name == name; });
  if (file == files.end()) fail(Fault::kInternal, "there is no kernel file {}", name);
  included.push_back(file->name);
  constexpr std::string_view kDirective = "#include \"";
  std::string_view rest = file->text;
  for (size_t at = rest.find(kDirective); at != rest.npos; at = rest.find(kDirective)) {
    source += rest.substr(0, at);
    rest.remove_prefix(at + kDirective.size());
    include(rest.substr(0, rest.find('"')), included, source);
    rest.remove_prefix(rest.find('"') + 1);
  }
  source += rest;
}

}  // namespace

const char* stored_type(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return "f32";
    case DType::kFloat16: return "f16";
    case DType::kInt8: return "i8";
    case DType::kInt16: return "i16";
    case DType::kInt32: return "i32";
    case DType::kInt64: return "i64";
    case DType::kBool:
    case DType::kUint8: return "u8";
    case DType::kUint16: return "u16";
    case DType::kUint32: return "u32";
    case DType::kUint64: return "u64";
    default: return nullptr;
  }
}

const char* number_type(DType dtype) {
  return stored_type(dtype == DType::kFloat16 ? DType::kFloat32 : dtype);
}

Launch::Launch(std::string_view kernel, Grid grid) : kernel_(kernel), grid_(grid) {
  define("THREADS", grid.threads);
}

Launch Launch::over(std::string_view kernel, int64_t count) {
  return {kernel, {divide_up<int64_t>(count, kPlainThreads), kPlainThreads}};
}

Launch& Launch::define(std::string_view name, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", name, text);
  return *this;
}

Launch& Launch::define(std::string_view name, int64_t number) {
  return define(name, std::to_string(number));
}

Launch& Launch::buffer(std::string_view name, std::string_view qualifier, const Operand& operand) {
  const bool is_half = operand.dtype == DType::kFloat16;
  definitions_ += fmt::format(
      "#define HAS_{0}\n#define {0}_type {1}\n#define {0}_get {2}\n#define {0}_put {3}\n", name,
      stored_type(operand.dtype), is_half ? "get_f16" : "", is_half ? "put_f16" : "");
  parameters_.push_back(
      fmt::format("{1} GLOBAL {0}_type* RESTRICT {0}, u64 {0}_offset", name, qualifier));
  openings_ += fmt::format("{0} += {0}_offset / sizeof({0}_type); ", name);
  buffers_.emplace_back(arguments_.size(), operand);
  arguments_.emplace_back(Address{});
  return *this;
}

Launch& Launch::input(std::string_view name, const std::optional<Operand>& operand) {
  return operand ? buffer(name, "const", *operand) : *this;
}

Launch& Launch::output(std::string_view name, const Operand& operand) {
  return buffer(name, "", operand);
}

Launch& Launch::number(std::string_view name, int64_t value) {
  if (value > kMostElements || value < -kMostElements) {
    fail(Fault::kLimit, "a size of {} is past the limit of {} on a GPU", value, kMostElements);
  }
  parameters_.push_back(fmt::format("int {}", name));
  arguments_.emplace_back(static_cast<int32_t>(value));
  return *this;
}

Launch& Launch::numbers(std::string_view name, std::span<const int64_t> values) {
  std::vector<std::string> elements;
  for (const int64_t value : values) {
    number(elements.emplace_back(fmt::format("{}_{}", name, elements.size())), value);
  }
  openings_ += fmt::format("const int {}[] = {{{}}}; ", name, fmt::join(elements, ", "));
  return *this;
}

Launch& Launch::real(std::string_view name, float value) {
  parameters_.push_back(fmt::format("float {}", name));
  arguments_.emplace_back(value);
  return *this;
}

KernelSource Launch::source(std::string preamble) const {
  std::vector<std::string_view> included;
  include("dialect.cl", included, preamble);
  include(kernel_ + ".cl", included, preamble);
  return {kernel_, std::move(preamble)};
}

std::function<void(const Frame&)> Launch::task(Device& device) const {
  if (arguments_.size() > kMostArguments) {
    fail(Fault::kInternal, "kernel {} has {} arguments", kernel_, arguments_.size());
  }
  const std::string preamble =
      fmt::format("// {}\n{}#define PARAMETERS {}\n#define OPEN_PARAMETERS {}\n", kernel_,
                  definitions_, fmt::join(parameters_, ", "), openings_);
  return [kernel = device.kernel(preamble, [&] { return source(preamble); }), grid = grid_,
          bound = arguments_, buffers = buffers_](const Frame& frame) {
    std::vector<Argument> arguments = bound;
    for (const auto& [place, operand] : buffers) arguments[place] = operand.in(frame);
    frame.queue.launch(*kernel, grid, arguments);
  };
}

}  // namespace sprat::gpu
