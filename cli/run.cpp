#include <algorithm>

#include "commands.h"
#include "csv_output.h"
#include "destinations.h"
#include "elements.h"
#include "files.h"
#include "inputs.h"
#include "json.h"
#include "npy.h"
#include "score_csv.h"
#include "text_input.h"
#include "top_classes.h"

namespace sprat::cli {
namespace {

constexpr size_t kElementsShown = 8;
constexpr int kCharactersShown = 200;

struct Results {
  std::vector<const char*> names;
  std::vector<Value> values;
  std::map<const char*, Json> top = {};

  const Value& operator[](const char* name) const {
    return values[std::find(names.begin(), names.end(), name) - names.begin()];
  }
};

// In the model's order: those that go to a file or, if none does, all.
std::vector<const char*> wanted_outputs(const Model& model,
                                        const std::vector<Destination>& destinations) {
  std::vector<const char*> names;
  for (const sprat_spec* output : model.outputs()) {
    const auto holds = [&](const Destination& destination) {
      return std::count(destination.outputs.begin(), destination.outputs.end(), output->name) > 0;
    };
    if (destinations.empty() || std::any_of(destinations.begin(), destinations.end(), holds)) {
      names.push_back(output->name);
    }
  }
  return names;
}

std::string content_of(const Destination& destination, const Results& results) {
  if (destination.format == FileFormat::kNpy) return to_npy(results[destination.outputs.front()]);
  if (destination.format == FileFormat::kCsv) {
    CsvOutput output;
    for (const char* name : destination.outputs) output.add(name, results[name]);
    return output.header() + output.rows();
  }
  Json json;
  for (const char* name : destination.outputs) json[name] = value_to_json(results[name]);
  return json_text(json);
}

template <class T>
std::string element_text(T element) {
  if constexpr (std::is_integral_v<T>) {
    return fmt::format("{}", element);
  } else {
    return fmt::format("{:.6g}", static_cast<double>(element));
  }
}

template <class T>
void print_elements(std::span<const T> elements) {
  if (elements.empty()) return;
  std::vector<std::string> shown;
  for (const T element : elements.first(std::min(elements.size(), kElementsShown))) {
    shown.push_back(element_text(element));
  }
  const bool cut = elements.size() > kElementsShown;
  say("  {}{}", fmt::join(shown, ", "), cut ? ", ..." : "");
  if (!cut) return;

  double least = INFINITY;
  double greatest = -INFINITY;
  double sum = 0;
  for (const T element : elements) {
    const auto number = static_cast<double>(element);
    least = std::min(least, number);
    greatest = std::max(greatest, number);
    sum += number;
  }
  say("  min {:.6g}, max {:.6g}, mean {:.6g}", least, greatest, sum / elements.size());
}

const char* kind_name(const Value& value) {
  return std::array{"tensor", "sequence", "map", "optional"}.at(value.kind());
}

// Strings and containers are shown as the start of their JSON.
void print_summary(const Results& results) {
  for (const char* name : results.names) {
    const Value& value = results[name];
    const bool is_tensor = value.kind() == SPRAT_TENSOR;
    say("{}: {}", name, is_tensor ? type_text(value.dtype(), value.shape()) : kind_name(value));
    if (const auto top = results.top.find(name); top != results.top.end()) {
      print_top_classes(top->second);
      continue;
    }
    if (!is_tensor || value.dtype() == SPRAT_STRING) {
      std::string text = json_text(value_to_json(value));
      text.pop_back();
      const std::string shown = fmt::format("{:.{}}", text, kCharactersShown);
      say("  {}{}", shown, shown.size() < text.size() ? "..." : "");
      continue;
    }
    with_element_type(value.dtype(), [&]<class T>(T) {
      print_elements(std::span(static_cast<const T*>(value.data()), value.size()));
    });
  }
}

void print_report(const Results& results, bool with_values) {
  Json outputs = Json::array();
  for (const char* name : results.names) {
    const Value& value = results[name];
    Json output{{"name", name}};
    if (value.kind() == SPRAT_TENSOR) {
      output["dtype"] = sprat_dtype_name(value.dtype());
      output["shape"] = value.shape();
    } else {
      output["kind"] = kind_name(value);
    }
    if (const auto top = results.top.find(name); top != results.top.end())
      output["top"] = top->second;
    if (with_values) output["values"] = value_to_json(value);
    outputs.push_back(std::move(output));
  }
  print_json({{"outputs", std::move(outputs)}});
}

std::vector<std::string> read_labels(const std::filesystem::path& path, uint64_t limit) {
  if (path.empty()) return {};
  try {
    std::vector<std::string> labels = lines_of(read_file(path, limit));
    if (labels.empty()) fail(SPRAT_INPUT_ERROR, "it is empty");
    return labels;
  } catch (const Error& error) {
    fail(error.status(), R"(cannot use "{}": {})", path.string(), error.what());
  }
}

void find_top_classes(Results& results, size_t count, const std::vector<std::string>& labels) {
  std::vector<std::string> others;
  for (const char* name : results.names) {
    const Value& value = results[name];
    if (Json top = top_classes(value, count, labels); !top.is_null()) {
      results.top[name] = std::move(top);
    } else {
      others.push_back(fmt::format(R"("{}" is {})", name,
                                   value.kind() == SPRAT_TENSOR
                                       ? type_text(value.dtype(), value.shape())
                                       : fmt::format("a {}", kind_name(value))));
    }
  }
  if (!results.top.empty()) return;
  fail(SPRAT_INPUT_ERROR, "no output has a score for each {}: {}",
       labels.empty() ? "class" : fmt::format("of the {} labels", labels.size()),
       fmt::join(others, ", "));
}

}  // namespace

ExitStatus run(const Arguments& arguments) {
  Source source(arguments.model, arguments.source_options);
  const Model model = load(source, arguments);
  const std::vector<Destination> destinations = plan_destinations(source, model, arguments);
  if (is_csv_to_csv(model, arguments, destinations)) {
    score_csv(std::move(source), model, arguments, destinations);
    return kDone;
  }
  if (!arguments.csv.kept.empty()) {
    fail(SPRAT_USAGE_ERROR, "--keep is for a run from one .csv file to another");
  }
  const Inputs inputs(read_inputs(source, model, arguments));
  close(std::move(source));
  const std::vector<std::string> labels = read_labels(arguments.labels, model.info().memory_limit);

  Results results{wanted_outputs(model, destinations)};
  results.values =
      model.run(inputs.entries(), {.outputs = results.names, .timeout = arguments.timeout});
  if (arguments.top > 0) find_top_classes(results, arguments.top, labels);

  std::map<std::filesystem::path, std::string> contents;
  for (const Destination& destination : destinations) {
    contents[destination.path] = content_of(destination, results);
  }
  write_files(contents);

  if (arguments.json) {
    print_report(results, destinations.empty());
  } else if (destinations.empty() || arguments.top > 0) {
    print_summary(results);
  }
  return kDone;
}

}  // namespace sprat::cli
