// Recognises a forest's file, and makes it a graph of one node.
#include "formats/forest/forests.h"

#include <fmt/format.h>

#include "formats/forest/estimator.h"
#include "formats/forest/summary.h"
#include "formats/outputs.h"
#include "ops/forest.h"

namespace sprat::forest {
namespace {

using namespace std::string_view_literals;

Spec rows_of(std::string_view name, DType dtype, const Shape& row) {
  Spec spec{std::string(name), ValueKind::kTensor, dtype, std::vector<AxisSpec>{{{}, "rows"}}};
  for (const int64_t size : row) spec.axes->push_back({size, {}});
  return spec;
}

class ForestSource final : public Source {
 public:
  ForestSource(std::string label, ForestFile file)
      : label_(std::move(label)),
        schema_(std::make_shared<const Schema>(std::move(file.schema))),
        forest_(std::make_shared<const Forest>(std::move(file.forest))),
        file_(std::move(file)) {}

  const std::string& label() const override { return label_; }

  Description describe(const OperatorTable& /*operators*/) const override {
    ForestSummary summary{file_.objective, std::ssize(forest_->trees), 0, 0, schema_};
    for (const Tree& tree : forest_->trees) {
      summary.leaves += tree.leaves;
      summary.depth = std::max<int64_t>(summary.depth, tree.depth);
    }
    Description description{
        .format = file_.format,
        .producer = file_.producer,
        .inputs = {input()},
        .outputs = {outputs().front()},
        .metadata = file_.metadata,
        .operators = {{"Forest", 1}},
        .parameters = std::ssize(forest_->splits) + std::ssize(forest_->leaves.values),
        .unsupported = file_.unsupported};
    description.weight_bytes =
        description.parameters * static_cast<int64_t>(size_of(forest_->head.dtype));
    description.forest = std::make_shared<const ForestSummary>(std::move(summary));
    for (const Spec& spec : outputs()) {
      if (!spec.name.empty()) description.tensors.push_back(spec.name);
    }
    return description;
  }

  Graph read(const OperatorTable& operators, const Allocator& allocator) const override {
    return read_part(operators, allocator, std::array{outputs().front().name});
  }

  Graph read_part(const OperatorTable& operators, const Allocator& allocator,
                  std::span<const std::string> names) const override {
    if (!file_.unsupported.empty()) {
      fail(Fault::kModel, "{} needs what Sprat does not support: {}", label_,
           fmt::join(file_.unsupported, "; "));
    }
    const std::vector<Spec> specs = outputs();
    std::vector<std::string_view> known;
    for (const Spec& spec : specs) {
      if (!spec.name.empty()) known.emplace_back(spec.name);
    }
    check_tensor_names(names, known);

    Graph graph(operators, allocator);
    std::vector<Value*> values(specs.size());
    for (const std::string& name : names) {
      const size_t index = std::find(ops::kForestOutputs.begin(), ops::kForestOutputs.end(), name) -
                           ops::kForestOutputs.begin();
      values[index] = graph.add_value(name);
      graph.add_output(specs[index], values[index]);
    }
    graph.add_node(operators.builtin("Forest"), {graph.add_input(input())}, std::move(values),
                   {{std::string(ops::kForest), forest_}}, {"trees"});
    return graph;
  }

 private:
  Spec input() const {
    Spec spec = rows_of("data", forest_->channels.rounds ? DType::kFloat32 : DType::kFloat64,
                        {schema_->feature_count});
    spec.schema = schema_;
    return spec;
  }

  // In the operator's order. One that this forest lacks has no name.
  std::vector<Spec> outputs() const {
    const auto& [prediction, margin, label, leaves] = ops::kForestOutputs;
    const Head& head = forest_->head;
    std::vector<Spec> specs{rows_of(prediction, head.dtype, head.prediction_shape()),
                            rows_of(margin, head.dtype, head.margin_shape),
                            head.labelling == Labelling::kNone
                                ? Spec{}
                                : rows_of(label, head.label_dtype(), head.label_shape()),
                            rows_of(leaves, DType::kInt32, {std::ssize(forest_->trees)})};
    if (head.lists_targets) {
      Spec target = rows_of({}, head.dtype, {});
      target.axes->emplace_back();
      specs.front() = {.name = std::string(prediction),
                       .kind = ValueKind::kSequence,
                       .element = std::make_shared<const Spec>(std::move(target))};
    }
    return specs;
  }

  std::string label_;
  std::shared_ptr<const Schema> schema_;
  std::shared_ptr<const Forest> forest_;
  ForestFile file_;  // The rest of it.
};

bool is_treelite(std::string_view bytes) {
  return bytes.size() >= 12 && bytes[0] >= 2 && bytes[0] <= 7 && bytes.substr(1, 3) == "\0\0\0"sv &&
         bytes.substr(5, 3) == "\0\0\0"sv && bytes.substr(9, 3) == "\0\0\0"sv;
}

std::optional<ForestFile> read_file(std::string_view bytes) {
  if (bytes.starts_with("CBM1")) return read_catboost_binary(bytes);
  if (is_treelite(bytes)) return read_treelite(bytes);
  if (bytes.starts_with("{L\0\0\0\0"sv) || bytes.starts_with("{i\x07learner") ||
      bytes.starts_with("{U\x07learner")) {
    return read_xgboost(JsonFile::of_ubjson(bytes).root(), bytes.size());
  }
  // Text may start with a byte order mark and blank space.
  const std::string_view text =
      bytes.substr(std::min(bytes.find_first_not_of("\xef\xbb\xbf \t\r\n"), bytes.size()));
  if (text.starts_with("tree\n") || text.starts_with("tree\r\n")) return read_lightgbm(text);
  if (!text.starts_with('{')) return std::nullopt;

  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  const bool is_xgboost = text.starts_with("{\"learner\"");
  if (!is_xgboost && !has("\"features_info\"") && !has("\"ctr_data\"") && !has("\"learner\"")) {
    if (!has("\"tree_structure\"")) return std::nullopt;
    fail(Fault::kModel,
         "it is LightGBM's dump_model(), which LightGBM cannot load either; use save_model()");
  }
  const JsonFile json = JsonFile::of_text(text);
  const bool is_catboost = json.root().optional("learner").is_null();
  return is_catboost ? read_catboost_json(json.root(), text.size())
                     : read_xgboost(json.root(), text.size());
}

}  // namespace

std::unique_ptr<Source> open(const SourceBytes& bytes) {
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
  try {
    std::optional<ForestFile> file = read_file(bytes.view());
    if (!file) return nullptr;
    if (const auto entry = file->metadata.extract(std::string(kEstimatorKey))) {
      apply_estimator(entry.mapped(), *file);
    }
    return std::make_unique<ForestSource>(bytes.label(), std::move(*file));
  } catch (const Error& error) {
    fail(error.fault(), "{} cannot be read as a forest: {}", bytes.label(), error.what());
  }
}

}  // namespace sprat::forest
