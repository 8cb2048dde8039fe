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
      say("{:<15}{}, {}", text("name"), text("description"),
          bytes_text(device.at("memory_bytes").get<double>()));
    } else {
      say("{:<15}unavailable: {}", text("name"), text("reason"));
    }
  }
  return kDone;
}

}  // namespace sprat::cli
