// Choosing a device from the user's list.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpu/device.h"
#include "runtime/providers.h"

namespace sprat {

struct DeviceWishes {
  std::string devices = "cpu";  // Separated by commas, in order of preference.
  std::string precision = "fp32";
  std::optional<std::filesystem::path> cache = {};  // Absent for the user's own; empty for none.
  bool optimize = true;
  bool is_compiled = false;  // The model drives its device itself, so no driver is opened for it.
  std::filesystem::path calibration = {};
};

// Where a model runs.
struct Placement {
  std::shared_ptr<gpu::Device> device;  // Null for the CPU.
  std::vector<gpu::Fallback> choices;   // Those made in choosing it.
  std::string foreign_device = {};      // In place of `device`: one that foreign code drives.
  std::optional<ProviderWishes> provider = {};  // If that code is ONNX Runtime.

  bool is_on_gpu() const { return device || !foreign_device.empty(); }
  const char* device_name() const {
    if (device) return device->name().c_str();
    return foreign_device.empty() ? "cpu" : foreign_device.c_str();
  }
  std::vector<gpu::Fallback> fallbacks() const;
};

// Calls `load` for one listed device after another, until it ends without a device error.
void load_on_first_usable(const DeviceWishes& wishes, const std::function<void(Placement)>& load);

struct DeviceFacts {
  std::string name;
  std::string description = {};
  size_t memory_bytes = 0;
  std::string why_not = {};  // Empty if it can be used.
};

// Every device of this machine, and each kind of which none can be used. Given a kind, it starts
// no other's driver.
std::vector<DeviceFacts> survey_devices(std::optional<std::string_view> kind = std::nullopt);

}  // namespace sprat
