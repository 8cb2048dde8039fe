#include "runtime/hand_over.h"

#include <fstream>
#include <sstream>

#include "foreign/onnxruntime/callee.h"
#include "foreign/onnxruntime/library.h"
#include "formats/onnx/export.h"
#include "gpu/engine_folder.h"
#include "gpu/hosts/drivers.h"
#include "ops/table.h"

namespace sprat {
namespace {

namespace ort = foreign::ort;

std::string read_table(const std::filesystem::path& path) {
  if (path.empty()) return {};
  std::ostringstream content;
  if (!(content << std::ifstream(path, std::ios::binary).rdbuf())) {
    fail(Fault::kUsage, "the calibration table \"{}\" is empty or cannot be read", path.string());
  }
  return std::move(content).str();
}

// ONNX Runtime's own key has missed both weights and shapes.
std::string engine_key(const ort::Runtime& runtime, const onnx::Export& file,
                       const ProviderWishes& wishes, ProviderFacts facts) {
  std::string key = fmt::format("{} {} {} {}", runtime.version(), gpu::digest(file.bytes),
                                gpu::digest(facts.calibration),
                                os::environment("NVIDIA_TF32_OVERRIDE").value_or(""));
  for (const auto& entry : file.external_data) {
    const std::span<const std::byte> bytes = entry.second->bytes();
    key += gpu::digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  facts.folder.clear();
  for (const ort::Provider& provider : choose_providers(wishes, facts)) {
    key += provider.name;
    for (const auto& [name, value] : provider.settings) key += fmt::format(" {}={}", name, value);
  }
  return key;
}

std::shared_ptr<const ort::Session> open_session(const ort::Runtime& runtime,
                                                 const onnx::Export& file, ProviderFacts facts,
                                                 ModelOptions& options) {
  const ProviderWishes& wishes = *options.placement.provider;
  const auto folder = std::make_shared<gpu::EngineFolder>();
  facts.folder = folder->path();
  ort::SessionPlan plan{file.bytes, {}, choose_providers(wishes, facts), options.threads};
  for (const auto& [location, data] : file.external_data)
    plan.external_data[location] = data->bytes();
  const auto open = [&] {
    if (!facts.calibration.empty()) {
      std::ofstream(facts.folder / kCalibrationFile, std::ios::binary) << facts.calibration;
    }
    return ort::through_plug_in(Fault::kDevice, [&] { return runtime.open(plan); });
  };

  const gpu::KernelCache cache(wishes.cache / "engines", gpu::EngineFolder::kCacheBytes);
  const bool keeps = !wishes.cache.empty() && plan.providers.front().name != ort::kCpu;
  const std::string key = keeps ? engine_key(runtime, file, wishes, facts) : "";
  std::unique_ptr<ort::Session> session;
  if (keeps && folder->restore(cache, key)) {
    try {
      session = open();
    } catch (const Error&) {
      folder->clear();  // The engines may be another driver's, or another TensorRT's.
    }
  }
  if (!session) session = open();
  if (keeps && !folder->save(cache, key)) {
    options.placement.choices.push_back({"cache", cache.folder(), "it cannot be written"});
  }
  // The session may go back to the folder. In a forked child its threads are gone, and would be
  // waited for.
  return {session.release(), [folder](const ort::Session* held) {
            if (!gpu::drivers_are_lost()) delete held;
          }};
}

// The provider opens the version that it was built for.
bool tensorrt_has_precision_flags() {
  std::string ignored;
  return os::open_library("libnvinfer.so.10", ignored, os::Linking::kIfOpen) != nullptr ||
         os::open_library("libnvinfer.so.8", ignored, os::Linking::kIfOpen) != nullptr;
}

// TensorRT rounds float32 to TF32 unless this variable says otherwise, and no option does.
void turn_off_tf32(ModelOptions& options) {
  const std::optional<std::string> set = os::environment("NVIDIA_TF32_OVERRIDE");
  if (!set) os::set_environment("NVIDIA_TF32_OVERRIDE", "0");
  if (set && set != "0" && options.placement.provider->precision == "fp32") {
    options.placement.choices.push_back(
        {"precision", "fp32", "NVIDIA_TF32_OVERRIDE is not 0, so TensorRT may use TF32"});
  }
}

}  // namespace

Graph hand_over(const Source& source, const ort::Runtime& runtime, const Allocator& allocator,
                ModelOptions& options) {
  const auto* exportable = dynamic_cast<const onnx::Exportable*>(&source);
  if (exportable == nullptr) fail(Fault::kDevice, "it takes only ONNX models");
  const ProviderWishes& wishes = *options.placement.provider;
  Graph graph(builtin_operators(), allocator);
  for (const Spec& spec : source.describe(builtin_operators()).inputs) graph.add_input(spec);
  apply_shapes(graph, options.shapes, /*may_override=*/false);
  const std::vector<Port> listed = graph.inputs();
  const onnx::Export file = exportable->export_part({specs_of(listed), options.outputs});

  std::vector<Port> needed = listed;
  std::erase_if(needed, [&](const Port& port) { return !file.inputs.contains(port.spec.name); });
  const std::vector<Spec> inputs = specs_of(needed);
  for (const Spec& input : inputs) ort::check_passable(input);
  const std::string table = read_table(wishes.calibration);
  const ProviderFacts facts{inputs, file.is_quantised, table};
  if (wishes.kind == "tensorrt") turn_off_tf32(options);
  const std::shared_ptr<const ort::Session> session = open_session(runtime, file, facts, options);

  std::vector<gpu::Fallback>& choices = options.placement.choices;
  const std::string why_not = why_not_precision(wishes, facts, tensorrt_has_precision_flags());
  if (!why_not.empty()) choices.push_back({"precision", wishes.precision, why_not});
  const std::vector<Spec> outputs = ort::through_plug_in(Fault::kDevice, [&] {
    for (gpu::Fallback& node : nodes_elsewhere(wishes.kind, session->assignments())) {
      choices.push_back(std::move(node));
    }
    return ort::outputs_of(*session);
  });

  graph.set_inputs(std::move(needed));
  const std::vector<Value*> results =
      foreign::add_call(graph, ort::callee_of(session), outputs, wishes.kind);
  graph.set_inputs(listed);
  for (size_t i = 0; i < results.size(); ++i) graph.add_output(outputs[i], results[i]);
  return graph;
}

}  // namespace sprat
