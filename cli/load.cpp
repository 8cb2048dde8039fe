#include "commands.h"
#include "json.h"

namespace sprat::cli {
namespace {

void warn_of_fallbacks(const Model& model) {
  const Json report = Json::parse(model.placement());
  for (const Json& fallback : report.at("fallbacks")) {
    const auto text = [&](const char* key) { return fallback.at(key).get<std::string>(); };
    write_line(stderr, fmt::format("sprat: {} {} {}: {}", text("kind"), text("name"),
                                   text("kind") == "node" ? "runs on the CPU" : "is not used",
                                   text("reason")));
  }
}

}  // namespace

Model load(const Source& source, const Arguments& arguments) {
  ModelOptions options = arguments.model_options;
  options.warmup_timeout = arguments.timeout;
  try {
    Model model(source, options);
    warn_of_fallbacks(model);
    return model;
  } catch (const Error& error) {
    // No input has been read yet, so the fault is in a flag.
    if (error.status() == SPRAT_INPUT_ERROR) throw Error(SPRAT_USAGE_ERROR, error.what());
    throw;
  }
}

}  // namespace sprat::cli
