#include "runtime/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/os.h"
#include "cpu/cpu.h"
#include "foreign/onnxruntime/library.h"
#include "gpu/hosts/drivers.h"

namespace sprat {
namespace {

// Returns how many devices of the kind there are.
int start_providers(std::string_view kind) {
#ifndef __APPLE__
  if (kind == "coreml") fail(Fault::kDevice, "Core ML is available only on macOS");
#endif
  const foreign::ort::Runtime& runtime = foreign::ort::open_runtime();
  for (const std::string_view name : providers_of(kind))
    foreign::ort::start_provider(runtime, {name});
  return kind == "tensorrt" ? gpu::kCuda.device_count() : 1;
}

constexpr gpu::Driver kCpu{"cpu"};
constexpr gpu::Driver kTensorRt{"tensorrt", [] { return start_providers("tensorrt"); }};
constexpr gpu::Driver kCoreMl{"coreml", [] { return start_providers("coreml"); }};
constexpr gpu::Driver kOnnxRuntime{"onnxruntime", [] { return start_providers("onnxruntime"); }};
constexpr std::array kDrivers{&kCpu,      &gpu::kCuda, &gpu::kOpenCl,
                              &kTensorRt, &kCoreMl,    &kOnnxRuntime};

bool is_provider(const gpu::Driver& driver) { return &driver != &kCpu && driver.open == nullptr; }

struct Wish {
  std::string_view text;
  const gpu::Driver* driver;
  int index = 0;
};

Wish parse_wish(std::string_view text) {
  const std::string_view kind = text.substr(0, text.find(':'));
  const auto* driver = std::find_if(kDrivers.begin(), kDrivers.end(),
                                    [&](const gpu::Driver* known) { return known->name == kind; });
  if (driver == kDrivers.end()) {
    fail(Fault::kDevice,
         "there is no device \"{}\"; the kinds are cpu, cuda, opencl, tensorrt, coreml and "
         "onnxruntime",
         text);
  }
  Wish wish{text, *driver};
  if (kind.size() == text.size()) return wish;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + kind.size() + 1, end, wish.index);
  if (error != std::errc() || stop != end || wish.index < 0) {
    fail(Fault::kDevice, "device \"{}\" has a bad index; write it like \"{}:0\"", text, kind);
  }
  return wish;
}

// A misspelt name is an error even where the list goes on, or it would be passed over for ever.
std::vector<Wish> parse_wishes(std::string_view list) {
  std::vector<Wish> wishes;
  for (size_t begin = 0; begin <= list.size();) {
    const size_t end = std::min(list.find(',', begin), list.size());
    std::string_view text = list.substr(begin, end - begin);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    wishes.push_back(parse_wish(text.substr(0, text.find_last_not_of(' ') + 1)));
    begin = end + 1;
  }
  return wishes;
}

void expect_optimised(const DeviceWishes& wishes) {
  if (!wishes.optimize) fail(Fault::kDevice, "the plain implementations run only on the CPU");
}

void place(const Wish& wish, const DeviceWishes& wishes, Placement& placement) {
  const gpu::Driver& driver = *wish.driver;
  const std::string name = fmt::format("{}:{}", driver.name, wish.index);
  const std::filesystem::path cache = wishes.cache.value_or(gpu::KernelCache::default_folder());
  if (&driver == &kCpu) {
    if (wish.index != 0) fail(Fault::kDevice, "there is no device {}, only cpu", wish.text);
  } else if (wishes.is_compiled) {
    gpu::claim_drivers();
    placement.foreign_device = name;
  } else if (is_provider(driver)) {
    gpu::expect_device(driver, wish.index);
    expect_optimised(wishes);
    placement.foreign_device = name;
    placement.provider = {std::string(driver.name), wish.index, wishes.precision, cache,
                          wishes.calibration};
  } else {
    gpu::Host& host = gpu::open_host(driver, wish.index);
    expect_optimised(wishes);
    placement.device = std::make_shared<gpu::Device>(
        name, host, gpu::DeviceOptions{wishes.precision == "fp16", cache});
  }
}

DeviceFacts describe(const gpu::Driver& driver, int index, const std::string& name) {
  const bool is_gpu = &driver == &kTensorRt || !is_provider(driver);
  DeviceFacts device{name, &driver == &kCoreMl ? "Core ML" : "the CPU", os::usable_memory()};
  if (is_gpu) {
    const gpu::HostFacts& facts =
        gpu::open_host(is_provider(driver) ? gpu::kCuda : driver, index).facts();
    device = {name, facts.description, facts.memory_bytes};
  }
  if (is_provider(driver)) {
    device.description += " through ONNX Runtime " + foreign::ort::open_runtime().version();
  }
  return device;
}

void survey(const gpu::Driver& driver, std::vector<DeviceFacts>& found) {
  const auto attempt = [&](const std::string& name, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      found.push_back({.name = name, .why_not = error.what()});
    }
  };
  attempt(std::string(driver.name), [&] {
    gpu::claim_drivers();
    const int count = driver.device_count();
    if (count == 0) fail(Fault::kDevice, "its driver finds no device");
    for (int index = 0; index < count; ++index) {
      const std::string name = fmt::format("{}:{}", driver.name, index);
      attempt(name, [&] { found.push_back(describe(driver, index, name)); });
    }
  });
}

}  // namespace

std::vector<gpu::Fallback> Placement::fallbacks() const {
  std::vector<gpu::Fallback> all = device ? device->fallbacks() : std::vector<gpu::Fallback>();
  all.insert(all.begin(), choices.begin(), choices.end());
  return all;
}

void load_on_first_usable(const DeviceWishes& wishes, const std::function<void(Placement)>& load) {
  if (wishes.precision != "fp32" && wishes.precision != "fp16" && wishes.precision != "int8") {
    fail(Fault::kUsage, "precision is \"{}\", but must be fp32, fp16 or int8", wishes.precision);
  }
  std::vector<gpu::Fallback> passed_over;
  for (const Wish& wish : parse_wishes(wishes.devices)) {
    try {
      Placement placement{.choices = passed_over};
      place(wish, wishes, placement);
      if (wishes.precision != "fp32" && !placement.provider &&
          !(placement.device && placement.device->half_precision())) {
        placement.choices.push_back({"precision", wishes.precision,
                                     wishes.is_compiled
                                         ? "the model runs as it was compiled"
                                         : fmt::format("{} cannot apply it, and runs in float32",
                                                       placement.device_name())});
      }
      return load(std::move(placement));
    } catch (const Error& error) {
      if (error.fault() != Fault::kDevice) throw;
      passed_over.push_back({"device", std::string(wish.text), error.what()});
    }
  }
  std::vector<std::string> causes;
  causes.reserve(passed_over.size());
  for (const gpu::Fallback& device : passed_over) {
    causes.push_back(fmt::format("cannot use {}: {}", device.name, device.reason));
  }
  fail(Fault::kDevice, "{}", fmt::join(causes, "; "));
}

std::vector<DeviceFacts> survey_devices(std::optional<std::string_view> kind) {
  const gpu::Driver* only = kind ? parse_wish(*kind).driver : nullptr;
  std::vector<DeviceFacts> found;
  for (const gpu::Driver* driver : kDrivers) {
    if (only != nullptr && driver != only) continue;
    if (driver != &kCpu) {
      survey(*driver, found);
      continue;
    }
    found.push_back({"cpu",
                     fmt::format("{} CPUs with {}", os::usable_cpus(), cpu::instruction_set()),
                     os::usable_memory()});
  }
  return found;
}

}  // namespace sprat
