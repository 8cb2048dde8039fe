#include "score_csv.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <list>

#include "csv_input.h"
#include "csv_output.h"
#include "files.h"
#include "inputs.h"
#include "json.h"
#include "progress.h"

namespace sprat::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBatchBytes = 8 << 20;

// So that a batch's results are no larger than its cells, however many leaves or classes there are.
uint64_t batch_bytes(const Model& model, size_t features) {
  uint64_t results = 1;
  for (const sprat_spec* output : model.outputs()) {
    uint64_t width = 1;
    for (int64_t axis = 1; axis < output->rank; ++axis) {
      width *= std::max<int64_t>(output->shape[axis], 1);  // It is negative where unknown.
    }
    results += width;
  }
  const uint64_t bytes = std::min(kBatchBytes, model.info().memory_limit / 8);
  return bytes / std::max<uint64_t>(results / (features + 1), 1);
}

template <class Work>
auto reading(const fs::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.status(), R"(cannot use "{}": {})", path.string(), error.what());
  }
}

}  // namespace

bool is_csv_to_csv(const Model& model, const Arguments& arguments,
                   const std::vector<Destination>& destinations) {
  const auto is_csv = [](const Destination& file) { return file.format == FileFormat::kCsv; };
  if (arguments.files.size() != 1 || !arguments.texts.empty() || arguments.top > 0 ||
      destinations.empty() || !std::all_of(destinations.begin(), destinations.end(), is_csv)) {
    return false;
  }
  const NamedFile file = parse_named_file(arguments.files.front(), model.inputs());
  if (!file.name.empty() && find_spec(model.inputs(), file.name) == nullptr) return false;
  const std::string extension = extension_of(file.path);
  const bool is_forest = !model.inputs().empty() && model.inputs().front()->takes_tables != 0;
  return is_csv_name(file.path) || (is_forest && extension != ".npy" && extension != ".json");
}

void score_csv(Source source, const Model& model, const Arguments& arguments,
               const std::vector<Destination>& destinations) {
  const fs::path path = parse_named_file(arguments.files.front(), model.inputs()).path;
  const File file = reading(path, [&] { return open_file(path); });
  CsvInput input =
      reading(path, [&] { return CsvInput(file.get(), source, model, arguments.csv); });
  close(std::move(source));
  const std::vector<std::string> kept = input.kept_names();

  RunOptions options{.timeout = arguments.timeout};
  std::list<Draft> drafts;
  for (const Destination& destination : destinations) {
    drafts.emplace_back(destination.path);
    options.outputs.insert(options.outputs.end(), destination.outputs.begin(),
                           destination.outputs.end());
  }
  Progress progress(fs::is_regular_file(path) ? fs::file_size(path) : 0);
  int64_t rows = 0;
  for (bool is_first = true;; is_first = false) {
    Batch batch = reading(path, [&] {
      return input.is_by_rows() ? input.read(batch_bytes(model, input.feature_count()))
                                : input.read_all();
    });
    if (batch.rows == 0 && !is_first) break;
    const std::vector<Value> results =
        model.run(Inputs(std::move(batch.inputs)).entries(), options);
    auto result = results.begin();
    auto draft = drafts.begin();
    for (const Destination& destination : destinations) {
      CsvOutput output;
      for (size_t i = 0; i < kept.size(); ++i) output.add_texts(kept[i], batch.kept[i].views());
      for (const char* name : destination.outputs) output.add(name, *result++);
      if (is_first) draft->write(output.header());
      draft++->write(output.rows());
    }
    progress.show(input.bytes_read(), rows += batch.rows);
  }
  publish(drafts);
  if (arguments.json) print_json({{"rows", rows}});
}

}  // namespace sprat::cli
