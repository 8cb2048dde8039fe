#include <array>

#include "foreign/tvm/relax.h"
#include "formats/compiled/kinds.h"
#include "formats/compiled/relax_signature.h"
#include "formats/compiled/tvm_graph.h"

namespace sprat::compiled {
namespace {

using foreign::tvm::Schedule;

// The kinds of module that hold a GPU's kernels.
constexpr auto kGpus = std::to_array<std::string_view>(
    {"cuda", "opencl", "rocm", "hip", "vulkan", "metal", "webgpu", "tensorrt"});

constexpr std::string_view kAnotherVersion =
    "a library from another version of TVM; Sprat reads Relax libraries of TVM 0.22 to 0.27, so "
    "compile the model again with one of those";

template <class Read>
auto within(const SourceBytes& file, const Read& read) {
  try {
    return read(file.view());
  } catch (const Error& error) {
    fail(error.fault(), "cannot read {}: {}", file.label(), error.what());
  }
}

void count_weight(Description& description, std::span<const int64_t> shape, size_t bytes) {
  description.parameters = checked_add(description.parameters, element_count(shape));
  description.weight_bytes += static_cast<int64_t>(bytes);
}

std::string output_name(size_t index) { return fmt::format("output_{}", index); }

Reading refusal(std::string producer, std::string reason) {
  return {{.format = "tvm", .producer = std::move(producer), .unsupported = {std::move(reason)}}};
}

// Old libraries do not give their modules' lengths, so a kind can only be searched for.
bool packs_module(const Elf& library, std::string_view kind) {
  std::string key(sizeof(uint64_t), '\0');
  key[0] = static_cast<char>(kind.size());
  return library.constant("__tvm_dev_mblob").find(key.append(kind)) != std::string_view::npos;
}

void check_graph_library(const Material& material, const TvmGraph& graph, Reading& reading) {
  std::vector<std::string>& unsupported = reading.description.unsupported;
  for (const std::string_view gpu : kGpus) {
    if (packs_module(material.library, gpu)) reading.device = gpu;
  }
  const std::string& declared = material.meta.device;
  if (reading.device == "cpu" && !declared.empty()) reading.device = kind_of_device(declared);
  if (reading.device != "cpu" || graph.uses_other_devices) {
    unsupported.push_back(
        fmt::format("a graph-executor model that was built for a GPU{}; build it again with "
                    "target=\"llvm\" for "
                    "the CPU, or with Relax for the GPU",
                    reading.device == "cpu" ? "" : " (" + reading.device + ")"));
  }
  if (material.library.exports("_lookup_linked_param")) {
    unsupported.emplace_back("parameters linked into the library; build it without link-params");
  }
  for (const std::string_view name : material.library.imports()) {
    // Without instructions for float16, LLVM calls functions that TVM's runtime used to supply.
    const bool converts_halves = name == "__gnu_f2h_ieee" || name == "__gnu_h2f_ieee";
    if (!converts_halves && !name.starts_with("TVM")) continue;
    unsupported.push_back(
        fmt::format("a library that links to {} in TVM's runtime; build it with target=\"llvm{}\"",
                    name, converts_halves ? " -mcpu=core-avx2" : ""));
    break;
  }
}

Reading read_graph_executor(const Material& material) {
  const Files& files = material.files;
  if (!files.graph)
    fail(Fault::kModel, "{} holds a .params file, but no graph (.json)", files.label);
  const std::vector<SavedTensor> parameters = within(*files.parameters, read_parameters);
  const TvmGraph graph =
      within(*files.graph, [&](std::string_view json) { return read_tvm_graph(json, parameters); });
  const Schedule& schedule = graph.schedule;

  Reading reading{{.format = "tvm", .producer = "TVM graph executor"}, foreign::Signature()};
  reading.description.header = {{"executor", "graph"}};
  check_graph_library(material, graph, reading);
  const auto spec_of = [&](std::string name, size_t entry) {
    return foreign::fixed_spec(std::move(name), schedule.entries[entry].dtype,
                               schedule.entries[entry].shape);
  };
  foreign::Signature& signature = *reading.signature;
  for (const Schedule::Named& input : schedule.inputs) {
    signature.inputs.push_back(spec_of(input.name, input.entry));
  }
  for (const size_t entry : schedule.outputs) {
    signature.outputs.push_back(spec_of(output_name(signature.outputs.size()), entry));
  }
  for (const Schedule::Kernel& kernel : schedule.kernels) {
    ++reading.description.operators[kernel.function];
  }
  std::map<std::string, std::string_view> elements;
  for (const SavedTensor& tensor : parameters) {
    elements.emplace(tensor.name, tensor.elements);
    count_weight(reading.description, tensor.shape, tensor.elements.size());
  }
  reading.open = [=](std::string_view /*device*/, const Allocator& allocator) -> EntryPoints {
    const auto fill = [&](const std::string& name, void* target) {
      material.files.parameters->read(elements.at(name), target);
    };
    return {{foreign::tvm::open_graph(material.code(), schedule, fill, allocator), signature}};
  };
  return reading;
}

Reading describe_relax(const RelaxExecutable& executable, const Meta& meta) {
  RelaxSignature found = signature_of(executable);
  std::vector<Spec>& outputs = found.signature.outputs;
  if (!found.output_count_is_known && !meta.declared.outputs.empty()) {
    outputs.assign(meta.declared.outputs.size(), {});
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].name = output_name(i);
  Reading reading{{.format = "tvm", .producer = "TVM Relax", .unsupported = found.unsupported},
                  found.signature};
  for (const RelaxExecutable::Constant& constant : executable.constants) {
    if (const auto* tensor = std::get_if<SavedTensor>(&constant)) {
      count_weight(reading.description, tensor->shape, tensor->elements.size());
    }
  }
  return reading;
}

}  // namespace

std::optional<Reading> read_relax(const Material& material) {
  if (!material.library.exports_prefix("__tvm_ffi")) return std::nullopt;
  if (material.files.parameters) {
    return refusal("TVM",
                   "a .params file beside a library from a version of TVM that has no graph "
                   "executor; bind the parameters before compiling, or give the library alone");
  }
  return within(material.files.library, [&](std::string_view /*bytes*/) {
    const std::string_view packed = material.library.constant("__tvm_ffi__library_bin");
    if (packed.empty() && material.library.exports("__tvm_ffi_library_bin")) {
      return refusal("TVM Relax", std::string(kAnotherVersion));
    }
    const auto modules = packed.empty() ? decltype(read_modules(packed))() : read_modules(packed);
    const auto module = modules.find("relax.VMExecutable");
    if (module == modules.end()) return refusal("TVM", "a library of kernels with no Relax model");
    const std::optional<RelaxExecutable> executable = read_relax_executable(module->second);
    if (!executable) return refusal("TVM Relax", std::string(kAnotherVersion));

    Reading reading = describe_relax(*executable, material.meta);
    for (const std::string_view gpu : kGpus) {
      if (modules.contains(gpu)) reading.device = gpu == "tensorrt" ? "cuda" : gpu;
    }
    if (reading.device != "cpu" && reading.device != "cuda" && reading.device != "opencl") {
      reading.description.unsupported.push_back("a library for " + reading.device);
    }
    reading.open = [material, signature = *reading.signature](
                       std::string_view device, const Allocator& /*allocator*/) -> EntryPoints {
      return {{foreign::tvm::open_relax(material.code(), device), signature}};
    };
    return reading;
  });
}

std::optional<Reading> read_tvm_before_ffi(const Material& material) {
  const Elf& library = material.library;
  if (material.files.has_relay_executable || packs_module(library, "VMExecutable")) {
    return refusal("TVM Relay",
                   "a Relay executable (.ro), whose virtual machine TVM has dropped; compile the "
                   "model with Relax, or load the ONNX file that it came from");
  }
  if (material.files.parameters) return read_graph_executor(material);
  if (packs_module(library, "relax.Executable") || packs_module(library, "relax.VMExecutable")) {
    return refusal("TVM Relax", std::string(kAnotherVersion));
  }
  if (!library.exports_prefix("__tvm_") && !library.exports_prefix("__TVM")) return std::nullopt;
  return refusal("TVM graph executor",
                 "a graph-executor library alone; load a folder that holds it with its graph "
                 "(.json) and its parameters (.params)");
}

}  // namespace sprat::compiled
