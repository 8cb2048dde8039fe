#include "commands.h"
#include "json.h"
#include "seeded_inputs.h"

namespace sprat::cli {
namespace {

std::string error_text(const Json& error) {
  if (error.is_null()) return "its shape, NaNs or infinities differ";
  return fmt::format("relative error {:.2g}", error.get<double>());
}

void print_report(const Json& report) {
  for (const Json& output : report.at("outputs")) {
    say("{}: {} ({})", output.at("name").get<std::string>(),
        output.at("agrees").get<bool>() ? "agrees" : "DIFFERS", error_text(output.at("error")));
  }
  say("{} tensors compared with the plain run, to a tolerance of {}",
      report.at("tensors_compared").get<int64_t>(), report.at("tolerance").get<double>());
  const Json& first = report.at("first_difference");
  if (first.is_null()) return;
  say("first difference: \"{}\" ({})\n  from step {}, which stands for {}",
      first.at("tensor").get<std::string>(), error_text(first.at("error")),
      first.at("operator").get<std::string>(), joined(first.at("nodes")));
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
  Source source(arguments.model, arguments.source_options);
  const Model model = load(source, arguments);
  const Model reference(source, {.threads = arguments.model_options.threads,
                                 .optimize = false,
                                 .memory_limit = arguments.model_options.memory_limit,
                                 .outputs = arguments.model_options.outputs,
                                 .shapes = arguments.model_options.shapes});
  const Inputs inputs = read_or_make_inputs(source, model, arguments);
  close(std::move(source));

  const Json report =
      Json::parse(model.check(reference, inputs.entries(), {.timeout = arguments.timeout}));
  if (arguments.json) {
    print_json(report);
  } else {
    print_report(report);
  }
  return report.at("agrees").get<bool>() ? kDone : kFault;
}

}  // namespace sprat::cli
