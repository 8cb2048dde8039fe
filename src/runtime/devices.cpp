#include "runtime/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/os.h"
#include "cpu/cpu.h"
#include "gpu/hosts/drivers.h"

namespace sprat {
namespace {

[[noreturn]] int lacks_plug_in() {
  fail(Fault::kDevice, "it is not available in this version of Sprat");
}

constexpr gpu::Driver kCpu{"cpu"};
constexpr gpu::Driver kTensorRt{"tensorrt", lacks_plug_in};
constexpr gpu::Driver kCoreMl{"coreml", lacks_plug_in};
constexpr std::array kDrivers{&kCpu, &gpu::kCuda, &gpu::kOpenCl, &kTensorRt, &kCoreMl};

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
         "there is no device \"{}\"; the kinds are cpu, cuda, opencl, tensorrt and coreml", text);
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

std::shared_ptr<gpu::Device> open_device(const Wish& wish, const DeviceWishes& wishes) {
  if (wish.driver == &kCpu) {
    if (wish.index != 0) fail(Fault::kDevice, "there is no device {}, only cpu", wish.text);
    return nullptr;
  }
  gpu::Host& host = gpu::open_host(*wish.driver, wish.index);
  if (!wishes.optimize) fail(Fault::kDevice, "the plain implementations run only on the CPU");
  return std::make_shared<gpu::Device>(
      fmt::format("{}:{}", wish.driver->name, wish.index), host,
      gpu::DeviceOptions{wishes.precision == "fp16",
                         wishes.cache.value_or(gpu::KernelCache::default_folder())});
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
      attempt(name, [&] {
        const gpu::HostFacts& facts = gpu::open_host(driver, index).facts();
        found.push_back({name, facts.description, facts.memory_bytes});
      });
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
      if (wishes.is_compiled && wish.driver != &kCpu) {
        gpu::claim_drivers();
        placement.foreign_device = fmt::format("{}:{}", wish.driver->name, wish.index);
      } else {
        placement.device = open_device(wish, wishes);
      }
      if (wishes.precision != "fp32" && !(placement.device && placement.device->half_precision())) {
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

std::vector<DeviceFacts> survey_devices() {
  std::vector<DeviceFacts> found{
      {"cpu", fmt::format("{} CPUs with {}", os::usable_cpus(), cpu::instruction_set()),
       os::usable_memory()}};
  for (const gpu::Driver* driver : std::span(kDrivers).subspan(1)) survey(*driver, found);
  return found;
}

}  // namespace sprat
