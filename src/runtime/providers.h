// The devices that are reached through ONNX Runtime, and what their providers are told.
#pragma once

#include <filesystem>
#include <span>

#include "foreign/onnxruntime/runtime.h"
#include "gpu/device.h"
#include "graph/spec.h"

namespace sprat {

struct ProviderWishes {
  std::string kind;  // "tensorrt", "coreml", or "onnxruntime" for its own CPU provider.
  int index = 0;
  std::string precision = "fp32";
  std::filesystem::path cache = {};        // Empty for none.
  std::filesystem::path calibration = {};  // Likewise.
};

// What the providers' settings depend on, besides the wishes.
struct ProviderFacts {
  std::span<const Spec> inputs;
  bool is_quantised = false;
  std::string_view calibration = {};  // The table itself; empty if there is none.
  std::filesystem::path folder = {};  // For engines and the table.
};

// What the table must be called in that folder.
inline constexpr std::string_view kCalibrationFile = "calibration";

// In order, without settings. The device is the first.
std::vector<std::string_view> providers_of(std::string_view kind);

// A device error for an input that the device cannot be given.
std::vector<foreign::ort::Provider> choose_providers(const ProviderWishes& wishes,
                                                     const ProviderFacts& facts);

// Why the precision that was asked for does not apply; empty if it does.
std::string why_not_precision(const ProviderWishes& wishes, const ProviderFacts& facts,
                              bool has_precision_flags);

// Each node that another provider than the device's runs. A device error if that is all of them.
std::vector<gpu::Fallback> nodes_elsewhere(
    std::string_view kind, const std::vector<foreign::ort::Assignment>& assignments);

}  // namespace sprat
