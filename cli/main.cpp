#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstring>

#include "commands.h"
#include "image_flags.h"
#include "shape_flag.h"
#include "sprat/operators.hpp"
#include "text.h"

namespace sprat::cli {
namespace {

// CLI11's own PositiveNumber prints its upper bound, which has 309 digits.
CLI::Validator positive() {
  return {[](const std::string& text) {
            return std::strtod(text.c_str(), nullptr) > 0 ? "" : text + " is not a positive number";
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("sprat {}", sprat_version()));
    app_.require_subcommand(0, 1);

    add_command("inspect", "Describe a model, and all in it that is unsupported", inspect);

    CLI::App& run_command =
        add_command("run", "Run a model on arrays, tables, images or text", run);
    add_input_options(run_command);
    run_command
        .add_option("-o,--output", arguments_.destinations,
                    "Write to a .npy, .json or .csv file instead of printing a summary")
        ->type_name("[NAME=]FILE")
        ->allow_extra_args(false);
    run_command.add_option("--keep", arguments_.csv.kept, "Columns to copy into a .csv output")
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group("CSV");
    CLI::Option* top =
        run_command
            .add_option("--top", arguments_.top, "Print this many classes with the highest scores")
            ->check(positive());
    add_path(run_command, "--labels", arguments_.labels, "The classes' names, one on each line")
        ->needs(top);

    CLI::App& bench_command = add_command("bench", "Time a model", bench);
    add_input_options(bench_command);
    bench_command.add_flag("--profile", arguments_.profile, "Time each step too");
    CLI::Option* seconds =
        bench_command.add_option("--seconds", arguments_.seconds, "How long to keep running")
            ->check(positive())
            ->capture_default_str();
    bench_command.add_option("--runs", arguments_.runs, "How many runs to time")
        ->check(positive())
        ->excludes(seconds);

    CLI::App& check_command =
        add_command("check", "Compare the optimised result with the plain one", check);
    add_input_options(check_command);

    app_.add_subcommand("devices", "List the devices that this machine can use")
        ->callback([this] { chosen_ = list_devices; })
        ->add_flag("--json", arguments_.json, "Print the result as JSON");
  }

  ExitStatus execute(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kDone : kWrongUsage;
    }
    for (const std::string& plugin : plugins_) load_operators(plugin);
    if (chosen_ != nullptr) return chosen_(arguments_);
    fmt::print(stderr, "{}", app_.help());
    return kWrongUsage;
  }

 private:
  using Command = ExitStatus (*)(const Arguments&);

  CLI::App& add_command(const char* name, const char* summary, Command function) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.callback([this, function] { chosen_ = function; });
    add_path(command, "MODEL", arguments_.model, "The model's file or folder")->required();
    command.add_flag("--json", arguments_.json, "Print the result as JSON");

    ModelOptions& options = arguments_.model_options;
    command
        .add_option("--device", options.device,
                    "cpu, cuda, opencl, tensorrt or coreml, or several to try in order")
        ->type_name("KIND[:INDEX],...")
        ->multi_option_policy(CLI::MultiOptionPolicy::Join)
        ->delimiter(',');
    command.add_option("--precision", options.precision, "The lowest that a GPU may use")
        ->check(CLI::IsMember({"fp32", "fp16", "int8"}));
    command
        .add_option_function<std::string>(
            "--cache", [&options](const std::string& folder) { options.cache = folder; },
            "The folder for compiled GPU kernels")
        ->type_name("PATH");
    command.add_flag_callback(
        "--no-cache", [&options] { options.cache.emplace(); }, "Keep no compiled GPU kernels");
    add_path(command, "--calibration", options.calibration, "An int8 table for TensorRT");
    command.add_option("--threads", options.threads, "The most threads that a run uses")
        ->check(positive());
    command
        .add_option("--outputs", options.outputs, "Any tensors of the model, in place of its own")
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option_function<std::vector<std::string>>(
            "--shape",
            [&options](const std::vector<std::string>& flags) {
              for (const std::string& flag : flags) add_shape(flag, options);
            },
            "An input's axes: a size, MIN:OPT:MAX, or ? for as declared")
        ->type_name("NAME=1:4:8,3,224,224")
        ->allow_extra_args(false);
    command.add_option("--warmup", options.warmup, "Dry runs at load")->type_name("RUNS");
    command.add_flag_callback(
        "--no-optimize", [&options] { options.optimize = false; }, "Run every node as written");
    command.add_option("--memory-limit", options.memory_limit, "Such as 500MB or 2GiB")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->check(positive())
        ->type_name("SIZE");
    command.add_option("--ops", plugins_, "A plug-in library of operators; loading runs its code")
        ->type_name("PATH")
        ->allow_extra_args(false);
    add_path(command, "--external-data", arguments_.source_options.external_data,
             "The folder of the model's external weights");
    command.add_flag("--allow-native-code", arguments_.source_options.allow_native_code,
                     "Let a model that is a shared library be opened, which runs its code");
    command
        .add_option("--hexagon-debug-level", arguments_.source_options.hexagon_debug_level,
                    "Above 0, print the DSP's log")
        ->check(CLI::Range(0, 100));
    return command;
  }

  static CLI::Option* add_path(CLI::App& command, const char* name, std::filesystem::path& path,
                               const char* summary) {
    const auto assign = [&path](const std::string& text) { path = text; };
    return command.add_option_function<std::string>(name, assign, summary)->type_name("PATH");
  }

  void add_input_options(CLI::App& command) {
    command.add_option("INPUT", arguments_.files, "A .npy, JSON, .csv, JPEG, PNG or .txt file")
        ->type_name("[NAME=]FILE");
    command.add_option("--text", arguments_.texts, "A string for an input that takes them")
        ->type_name("[NAME=]TEXT")
        ->allow_extra_args(false);
    add_image_options(command);
    add_csv_options(command);
    command.add_option("--timeout", arguments_.timeout, "Stop a run after this many seconds")
        ->check(positive());
  }

  void add_csv_options(CLI::App& command) {
    CsvOptions& csv = arguments_.csv;
    command
        .add_option_function<std::string>(
            "--decimal",
            [&csv](const std::string& mark) { csv.decimal_mark = mark == "comma" ? ',' : '.'; },
            "The decimal mark; the other may then part thousands")
        ->check(CLI::IsMember({"point", "comma"}))
        ->group("CSV");
    command
        .add_flag_function(
            "--header,!--no-header", [&csv](int64_t count) { csv.has_header = count > 0; },
            "Whether the first row is one; default: told from its cells")
        ->group("CSV");
    command
        .add_flag_function(
            "--tidy-categories,!--exact-categories",
            [&csv](int64_t count) { csv.tidies_categories = count > 0; },
            R"(Whether CatBoost knows " a", "True" and "7.0" as a, 1 and 7)")
        ->group("CSV");
  }

  void add_image_options(CLI::App& command) {
    ImageOptions& image = arguments_.image;
    const auto add = [&](const char* flag, const char* form, const char* summary,
                         const std::function<void(const std::string&)>& read) {
      command.add_option_function<std::string>(flag, read, summary)
          ->type_name(form)
          ->group("Images");
    };
    add("--resize", "SIDE|HEIGHT,WIDTH",
        "Before cutting to the model's size; default: stretch to that",
        [&image](const std::string& text) { parse_resize(text, image); });
    add("--mean", "NUMBER,...", "Subtracted from the levels, which go from 0 to 255",
        [&image](const std::string& text) { image.mean = parse_numbers("--mean", text); });
    add("--scale", "NUMBER,...", "What they are then multiplied by, such as 1/255",
        [&image](const std::string& text) { image.scale = parse_numbers("--scale", text); });
    add("--layout", "chw|hwc", "Where the channels go; default: told from the input's shape",
        [&image](const std::string& text) { image.layout = text; });
    command.add_flag("--bgr", image.bgr, "Put blue first")->group("Images");
  }

  CLI::App app_{"Sprat runs trained models.", "sprat"};
  Arguments arguments_;
  std::vector<std::string> plugins_;
  Command chosen_ = nullptr;
};

}  // namespace
}  // namespace sprat::cli

// NOLINTNEXTLINE(bugprone-exception-escape): nothing more can be done if standard error fails.
int main(int count, char** words) {
  using namespace sprat::cli;
  try {
    const ExitStatus status = CommandLine().execute(count, words);
    if (std::fflush(stdout) != 0) {
      fail(SPRAT_INPUT_ERROR, "cannot write the result: {}", std::strerror(errno));
    }
    return status;
  } catch (const std::exception& error) {
    write_line(stderr, fmt::format("sprat: {}", error.what()));
    const auto* ours = dynamic_cast<const sprat::Error*>(&error);
    return ours != nullptr && ours->status() == SPRAT_USAGE_ERROR ? kWrongUsage : kFault;
  }
}
