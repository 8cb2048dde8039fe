#include "formats/compiled/compiled.h"

#include <fmt/format.h>

#include <mutex>

#include "formats/compiled/kinds.h"

namespace sprat::compiled {
namespace {

constexpr std::string_view kNeedsConsent =
    "native code, which runs as soon as it is loaded; if you trust it, set allow_native_code "
    "(--allow-native-code)";
constexpr std::string_view kDataTransform =
    "a DataTransform in the .meta file, which changes what the inputs and outputs mean; apply it "
    "in your own code and take it out of the file";

Elf read_elf(const SourceBytes& library) {
  try {
    return Elf(library.view());
  } catch (const Error& error) {
    fail(error.fault(), "cannot read {}: {}", library.label(), error.what());
  }
}

std::optional<Reading> recognise(const Material& material) {
  for (const auto read : {read_hexagon, read_relax, read_tvm_before_ffi, read_treelite}) {
    if (std::optional<Reading> reading = read(material)) return reading;
  }
  return std::nullopt;
}

class CompiledSource final : public Source {
 public:
  CompiledSource(Files files, SourceOptions options)
      : files_(std::move(files)),
        options_(std::move(options)),
        library_(read_elf(files_.library)),
        meta_(files_.meta ? read_meta(*files_.meta) : Meta()) {
    std::optional<Reading> reading = recognise({files_, library_, meta_, options_});
    if (!reading) {
      fail(Fault::kModel, "{} is {}", files_.library.label(),
           library_.mismatch().empty()
               ? "a shared library, but not a model from TVM, Treelite, TL2cgen or Hexagon"
               : library_.mismatch());
    }
    reading_ = std::move(*reading);
    reading_.description.metadata = meta_.fields;
    find_unsupported();
  }

  const std::string& label() const override { return files_.label; }
  bool is_compiled() const override { return true; }

  Description describe(const OperatorTable& /*operators*/) const override {
    Description description = reading_.description;
    if (!options_.allow_native_code) description.unsupported.emplace_back(kNeedsConsent);
    std::vector<foreign::Signature> signatures;
    if (reading_.signature) {
      signatures = {*reading_.signature};
    } else if (description.unsupported.empty()) {
      try {
        signatures = opened_signatures();
      } catch (const Error& error) {
        description.unsupported.emplace_back(error.what());
      }
    }
    if (signatures.empty()) return description;
    description.inputs = signatures[0].inputs;
    description.outputs = signatures[0].outputs;
    for (const Spec& input : description.inputs) description.tensors.push_back(input.name);
    for (const foreign::Signature& signature : signatures) {
      for (const Spec& output : signature.outputs) description.tensors.push_back(output.name);
    }
    return description;
  }

  Description summarise(const OperatorTable& /*operators*/) const override {
    return reading_.description;
  }

  Graph read(const OperatorTable& operators, const Allocator& allocator) const override {
    return read_for("cpu", operators, allocator);
  }

  Graph read_for(std::string_view device, const OperatorTable& operators,
                 const Allocator& allocator) const override {
    check(device);
    EntryPoints entries;
    try {
      const std::lock_guard lock(mutex_);
      entries = inspected_.empty() ? open(device, allocator) : std::exchange(inspected_, {});
    } catch (const Error& error) {
      fail(error.fault(), "{}: {}", label(), error.what());
    }
    const std::string& name = reading_.description.producer;
    Graph graph =
        foreign::graph_of(entries[0].callee, entries[0].signature, name, operators, allocator);
    for (const foreign::EntryPoint& further : std::span(entries).subspan(1)) {
      foreign::add_call(graph, further.callee, further.signature.outputs, name);
    }
    return graph;
  }

 private:
  void find_unsupported() {
    std::vector<std::string>& unsupported = reading_.description.unsupported;
    if (unsupported.empty() && !meta_.device.empty() &&
        kind_of_device(meta_.device) != reading_.device) {
      unsupported.push_back(fmt::format("a .meta file for the device {}, with a library for {}",
                                        meta_.device, reading_.device));
    }
    if (!library_.mismatch().empty()) unsupported.push_back(library_.mismatch());
    if (meta_.has_data_transform) unsupported.emplace_back(kDataTransform);
    if (!reading_.signature || !unsupported.empty()) return;
    try {
      meta_.apply(*reading_.signature);
    } catch (const Error& error) {
      unsupported.emplace_back(error.what());
    }
    for (const Spec& input : reading_.signature->inputs) {
      if (input.dtype != DType::kUndefined) continue;
      unsupported.push_back(fmt::format(
          "input \"{}\", whose type the library does not give; declare it in a .meta file",
          input.name));
    }
  }

  void check(std::string_view device) const {
    if (!options_.allow_native_code) fail(Fault::kModel, "{} is {}", label(), kNeedsConsent);
    const std::vector<std::string>& unsupported = reading_.description.unsupported;
    const std::string faults =
        fmt::format("uses what Sprat does not support: {}", fmt::join(unsupported, "; "));
    const std::string wanted =
        meta_.device.empty() ? reading_.device : kind_of_device(meta_.device);
    if (const std::string_view kind = device.substr(0, device.find(':')); kind != wanted) {
      fail(Fault::kDevice, "{} was compiled for {}, not for {}{}", label(), spelt_out(wanted),
           spelt_out(kind), unsupported.empty() ? "" : ", and " + faults);
    }
    if (!unsupported.empty()) fail(Fault::kModel, "{} {}", label(), faults);
  }

  // DLR and its files call it "gpu".
  static std::string_view spelt_out(std::string_view kind) {
    return kind == "cuda" ? "cuda (gpu)" : kind;
  }

  // The caller holds the mutex.
  EntryPoints open(std::string_view device, const Allocator& allocator) const {
    EntryPoints entries = reading_.open(device, allocator);
    meta_.apply(entries[0].signature);
    signatures_.clear();
    for (const foreign::EntryPoint& entry : entries) signatures_.push_back(entry.signature);
    return entries;
  }

  // Starting a DSP is slow, so a library that was opened to be described is kept for a model.
  std::vector<foreign::Signature> opened_signatures() const {
    const std::lock_guard lock(mutex_);
    if (signatures_.empty()) inspected_ = open("cpu", Allocator(os::usable_memory()));
    return signatures_;
  }

  Files files_;
  SourceOptions options_;
  Elf library_;
  Meta meta_;
  Reading reading_;

  mutable std::mutex mutex_;
  mutable std::vector<foreign::Signature> signatures_;
  mutable EntryPoints inspected_;
};

}  // namespace

std::unique_ptr<Source> open(Files files, const SourceOptions& options) {
  return std::make_unique<CompiledSource>(std::move(files), options);
}

std::unique_ptr<Source> open(SourceBytes library, const SourceOptions& options) {
  std::string label = library.label();
  const bool is_named_hexagon =
      library.path() && library.path()->string().ends_with(kHexagonEnding);
  return open({std::move(label), std::move(library), {}, {}, {}, false, is_named_hexagon}, options);
}

bool is_model(const SourceBytes& library) {
  const Elf elf = read_elf(library);
  return elf.exports_prefix("__tvm") || elf.exports("get_num_feature");
}

void expect_no_effect(const SourceBytes& meta) {
  const Meta read = read_meta(meta);
  if (read.has_data_transform)
    fail(Fault::kModel, "{}: Sprat does not support {}", meta.label(), kDataTransform);
  if (read.zeros_are_missing) {
    fail(Fault::kModel, "{} sets SparseInput, which Sprat applies only to a compiled forest",
         meta.label());
  }
}

}  // namespace sprat::compiled
