#include "runtime/providers.h"

#include <fmt/format.h>

#include "runtime/shapes.h"

namespace sprat {
namespace {

namespace ort = foreign::ort;

using Settings = std::map<std::string, std::string>;

// "a:1x3x640x640,b:1x4", for the inputs with an axis that varies.
std::string profile_of(std::span<const Spec> inputs, int64_t SizeRange::*end) {
  std::vector<std::string> entries;
  for (const Spec& input : inputs) {
    if (is_fixed(input)) continue;
    if (!input.axes) {
      fail(Fault::kDevice, "it needs a shape for input \"{}\", which declares none", input.name);
    }
    if (input.name.find(',') != std::string::npos) {
      fail(Fault::kDevice, "it cannot be given a range for \"{}\", whose name has a comma",
           input.name);
    }
    Shape sizes;
    for (const AxisSpec& axis : *input.axes) {
      if (!axis.size && !axis.range) {
        fail(Fault::kDevice,
             "it needs a size or (min, opt, max) for axis {} of input \"{}\", which is {}",
             sizes.size(), input.name, to_string(*input.axes));
      }
      sizes.push_back(axis.size ? *axis.size : (*axis.range).*end);
    }
    entries.push_back(fmt::format("{}:{}", input.name, fmt::join(sizes, "x")));
  }
  return fmt::format("{}", fmt::join(entries, ","));
}

bool can_use_int8(const ProviderFacts& facts) {
  return facts.is_quantised || !facts.calibration.empty();
}

Settings tensorrt_settings(const ProviderWishes& wishes, const ProviderFacts& facts) {
  const auto flag = [](bool is_set) { return is_set ? "1" : "0"; };
  const bool uses_int8 = wishes.precision == "int8" && can_use_int8(facts);
  Settings settings{{"device_id", std::to_string(wishes.index)},
                    {"trt_fp16_enable", flag(wishes.precision != "fp32")},
                    {"trt_int8_enable", flag(uses_int8)},
                    {"trt_engine_cache_enable", flag(!wishes.cache.empty())},
                    {"trt_engine_cache_path", facts.folder}};
  // A quantised model has scales of its own, and TensorRT takes those or a table, not both.
  if (uses_int8 && !facts.is_quantised) {
    settings["trt_int8_calibration_table_name"] = kCalibrationFile;
    settings["trt_int8_use_native_calibration_table"] = flag(facts.calibration.starts_with("TRT-"));
  }
  if (std::string least = profile_of(facts.inputs, &SizeRange::least); !least.empty()) {
    settings["trt_profile_min_shapes"] = std::move(least);
    settings["trt_profile_opt_shapes"] = profile_of(facts.inputs, &SizeRange::usual);
    settings["trt_profile_max_shapes"] = profile_of(facts.inputs, &SizeRange::most);
  }
  return settings;
}

Settings settings_of(std::string_view provider, const ProviderWishes& wishes,
                     const ProviderFacts& facts) {
  if (provider == ort::kTensorRt) return tensorrt_settings(wishes, facts);
  if (provider == ort::kCuda) {
    // The exhaustive search would stall each new shape.
    return {{"device_id", std::to_string(wishes.index)},
            {"use_tf32", "0"},
            {"cudnn_conv_algo_search", "HEURISTIC"}};
  }
  if (provider == ort::kCpu) return {};
  // Unlike the older format, a program keeps the model's own types.
  Settings settings{{"ModelFormat", "MLProgram"}, {"MLComputeUnits", "ALL"}};
  if (!wishes.cache.empty()) settings["ModelCacheDirectory"] = facts.folder;
  return settings;
}

}  // namespace

std::vector<std::string_view> providers_of(std::string_view kind) {
  if (kind == "tensorrt") return {ort::kTensorRt, ort::kCuda};
  return {kind == "coreml" ? ort::kCoreMl : ort::kCpu};
}

std::vector<ort::Provider> choose_providers(const ProviderWishes& wishes,
                                            const ProviderFacts& facts) {
  std::vector<ort::Provider> providers;
  for (const std::string_view name : providers_of(wishes.kind)) {
    providers.push_back({name, settings_of(name, wishes, facts)});
  }
  return providers;
}

std::string why_not_precision(const ProviderWishes& wishes, const ProviderFacts& facts,
                              bool has_precision_flags) {
  if (wishes.precision == "fp32") return {};
  if (wishes.kind != "tensorrt") return wishes.kind + " runs the model in its own types";
  if (!has_precision_flags) return "from version 11, TensorRT runs the model in its own types";
  if (wishes.precision == "fp16" || can_use_int8(facts)) return {};
  return "it needs a quantised model or a calibration table, so TensorRT goes no lower than fp16";
}

std::vector<gpu::Fallback> nodes_elsewhere(std::string_view kind,
                                           const std::vector<ort::Assignment>& assignments) {
  const std::string_view wanted = providers_of(kind).front();
  if (wanted == ort::kCpu) return {};
  std::vector<gpu::Fallback> fallbacks;
  for (const ort::Assignment& node : assignments) {
    if (node.provider == wanted) continue;
    const std::string name = fmt::format("{} ({})", node.node, node.op);
    if (node.provider == ort::kCpu) {
      fallbacks.push_back({"node", name, fmt::format("{} does not take it", kind)});
    } else {
      fallbacks.push_back({"library", fmt::format("{} for {}", kind, name),
                           fmt::format("ONNX Runtime's {} runs that node", node.provider)});
    }
  }
  if (!fallbacks.empty() && fallbacks.size() == assignments.size()) {
    fail(Fault::kDevice, "it takes none of the model's nodes");
  }
  return fallbacks;
}

}  // namespace sprat
