#include <algorithm>
#include <chrono>
#include <cmath>

#include "commands.h"
#include "json.h"
#include "seeded_inputs.h"

namespace sprat::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kFewestRuns = 3;
constexpr double kWarmUpSeconds = 0.1;
constexpr size_t kProfiledRuns = 15;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The nearest-rank percentile.
double percentile(std::vector<double>& samples, double percent) {
  const auto rank = static_cast<ptrdiff_t>(std::ceil(percent * samples.size() / 100));
  const auto chosen = samples.begin() + std::max<ptrdiff_t>(rank - 1, 0);
  std::nth_element(samples.begin(), chosen, samples.end());
  return *chosen;
}

struct Job {
  const Model& model;
  const Inputs& inputs;
  RunOptions options;

  // The time of each run, until both minimums are met.
  std::vector<double> time(size_t runs, double seconds) const {
    std::vector<double> samples;
    for (const auto begun = Clock::now();
         samples.size() < runs || seconds_since(begun) < seconds;) {
      const auto start = Clock::now();
      model.run(inputs.entries(), options);
      samples.push_back(seconds_since(start));
    }
    return samples;
  }

  // Each time is the median of its samples. Where data decides the steps, they are the last run's.
  Json profile(size_t runs) const {
    std::vector<Json> reports;
    for (size_t run = 0; run < runs; ++run) {
      reports.push_back(Json::parse(model.profile(inputs.entries(), options)));
    }
    Json result = reports.back();
    const auto take_median = [&](const std::string& path) {
      const Json::json_pointer place(path);
      std::vector<double> samples;
      for (const Json& report : reports) {
        if (report.contains(place)) samples.push_back(report.at(place));
      }
      result[place] = percentile(samples, 50);
    };
    for (const char* phase : {"/input_seconds", "/run_seconds", "/output_seconds"})
      take_median(phase);
    for (size_t i = 0; i < result.at("steps").size(); ++i) {
      take_median(fmt::format("/steps/{}/seconds", i));
    }
    return result;
  }
};

void print_steps(const Json& steps) {
  double total = 0;
  for (const Json& step : steps) total += step.at("seconds").get<double>();
  say("\n{:>10} {:>6}  {:<28} {:<22} nodes", "time", "share", "operator", "shape");
  for (const Json& step : steps) {
    const double seconds = step.at("seconds");
    const char* mark = step.at("plain").get<bool>() ? " (plain)" : "";
    say("{:>10} {:5.1f}%  {:<28} {:<22} {}", seconds_text(seconds), 100 * seconds / total,
        step.at("operator").get<std::string>() + mark, step.at("shape").dump(),
        joined(step.at("nodes")));
  }
}

void print_report(const Json& report, const Inputs& inputs) {
  for (const auto& [name, array] : inputs.arrays()) {
    say("input        {}: {}", name, type_text(array.dtype, array.shape));
  }
  say("device       {} ({}), threads: {}", report.at("device").get<std::string>(),
      report.at("instruction_set").get<std::string>(), report.at("threads").get<int>());
  say("load         {}", seconds_text(report.at("load_seconds")));
  say("first run    {}", seconds_text(report.at("first_run_seconds")));
  std::vector<std::string> latencies;
  for (const auto& entry : report.at("latency_seconds").items()) {
    latencies.push_back(entry.key() + ' ' + seconds_text(entry.value()));
  }
  say("latency      {}", fmt::join(latencies, ", "));
  say("throughput   {:.1f} runs a second, over {} runs", report.at("runs_per_second").get<double>(),
      report.at("runs").get<size_t>());
  say("peak memory  {} of weights and tensors", bytes_text(report.at("peak_memory_bytes")));
  if (!report.contains("steps")) return;
  say("phases       input {}, run {}, output {}", seconds_text(report.at("input_seconds")),
      seconds_text(report.at("run_seconds")), seconds_text(report.at("output_seconds")));
  print_steps(report.at("steps"));
}

}  // namespace

ExitStatus bench(const Arguments& arguments) {
  const auto start = Clock::now();
  Source source(arguments.model, arguments.source_options);
  const Model model = load(source, arguments);
  const double load_seconds = seconds_since(start);

  const Inputs inputs = read_or_make_inputs(source, model, arguments);
  close(std::move(source));
  const Job job{model, inputs, {.timeout = arguments.timeout}};
  const double first_run_seconds = job.time(1, 0).front();
  job.time(0, kWarmUpSeconds - first_run_seconds);
  std::vector<double> samples =
      arguments.runs > 0 ? job.time(arguments.runs, 0) : job.time(kFewestRuns, arguments.seconds);

  const Json statistics = Json::parse(model.statistics());
  Json report{{"inputs", Json::object()},
              {"device", model.info().device},
              {"instruction_set", statistics.at("instruction_set")},
              {"threads", model.info().threads},
              {"load_seconds", load_seconds},
              {"first_run_seconds", first_run_seconds},
              {"runs", samples.size()},
              {"runs_per_second", samples.size() / std::reduce(samples.begin(), samples.end())},
              {"latency_seconds",
               {{"min", percentile(samples, 0)},
                {"p50", percentile(samples, 50)},
                {"p90", percentile(samples, 90)},
                {"p99", percentile(samples, 99)},
                {"max", percentile(samples, 100)}}},
              {"peak_memory_bytes", statistics.at("peak_memory_bytes")}};
  for (const auto& [name, array] : inputs.arrays()) report["inputs"][name] = array.shape;
  if (arguments.profile) report.update(job.profile(std::min(samples.size(), kProfiledRuns)));

  if (arguments.json) {
    print_json(report);
  } else {
    print_report(report, inputs);
  }
  return kDone;
}

}  // namespace sprat::cli
