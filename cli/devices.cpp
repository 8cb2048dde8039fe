#include "commands.h"
#include "json.h"

namespace sprat::cli {

ExitStatus list_devices(const Arguments& arguments) {
  const Json report = Json::parse(devices());
  if (arguments.json) {
    print_json(report);
    return kDone;
  }
  for (const Json& device : report.at("devices")) {
    const auto text = [&](const char* key) { return device.at(key).get<std::string>(); };
    if (device.at("available").get<bool>()) {
      say("{:<10}{}, {}", text("name"), text("description"),
          bytes_text(device.at("memory_bytes").get<double>()));
    } else {
      say("{:<10}unavailable: {}", text("name"), text("reason"));
    }
  }
  return kDone;
}

void warn_of_fallbacks(const Model& model) {
  const Json report = Json::parse(model.placement());
  for (const Json& fallback : report.at("fallbacks")) {
    const auto text = [&](const char* key) { return fallback.at(key).get<std::string>(); };
    write_line(stderr, fmt::format("sprat: {} {} {}: {}", text("kind"), text("name"),
                                   text("kind") == "node" ? "runs on the CPU" : "is not used",
                                   text("reason")));
  }
}

}  // namespace sprat::cli
