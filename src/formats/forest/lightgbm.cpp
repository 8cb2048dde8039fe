// LightGBM's text model: a header, the trees, and then what training was told.
#include <algorithm>
#include <set>

#include "formats/forest/estimator.h"
#include "formats/forest/lightgbm.h"

namespace sprat::forest {
namespace {

using namespace lightgbm;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(' ', start), text.size());
    if (end > start) words.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

struct Objective {
  std::string_view name;
  Link link = Link::kIdentity;
  Labelling labelling = Labelling::kNone;
  bool takes_sqrt = false;
};

constexpr auto kObjectives = std::to_array<Objective>({
    {"binary", Link::kSigmoid, Labelling::kThreshold},
    {"cross_entropy", Link::kSigmoid},
    {"cross_entropy_lambda", Link::kSoftplus},
    {"custom"},
    {.name = "fair", .takes_sqrt = true},
    {"gamma", Link::kExp},
    {"huber"},
    {"lambdarank"},
    {.name = "mape", .takes_sqrt = true},
    {"multiclass", Link::kSoftmax, Labelling::kLargest},
    {"multiclassova", Link::kSigmoid, Labelling::kLargest},
    {"poisson", Link::kExp},
    {.name = "quantile", .takes_sqrt = true},
    {"rank_xendcg"},
    {.name = "regression", .takes_sqrt = true},
    {.name = "regression_l1", .takes_sqrt = true},
    {"tweedie", Link::kExp},
    {"xentlambda", Link::kSoftplus},
    {"xentropy", Link::kSigmoid},
});

Head read_head(const Fields& header, ForestFile& file) {
  const char* count = header.has("num_tree_per_iteration") ? "num_tree_per_iteration" : "num_class";
  Head head = Head::of(checked_outputs(header.integer(count), "classes"), DType::kFloat64);
  const std::vector<std::string> words =
      words_of(header.has("objective") ? header.text("objective") : "");
  file.objective = words.empty() ? "custom" : words.front();
  const Objective* objective = file.find_objective(kObjectives);
  if (objective == nullptr) return head;
  head.link = objective->link;
  head.labelling = objective->labelling;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word.starts_with("sigmoid:")) {
      head.factor = Numbers{word.substr(word.find(':') + 1)}.as<double>("sigmoid", 1).front();
    } else if (word == "sqrt") {
      if (objective->takes_sqrt) head.link = Link::kSignedSquare;
    } else if (!word.starts_with("num_class:")) {
      file.refuse(fmt::format("the objective's setting \"{}\"", word));
    }
  }
  return head;
}

void read_features(const Fields& header, ForestFile& file) {
  std::vector<std::string> names = words_of(header.text("feature_names"));
  bool is_default = true;
  for (size_t i = 0; i < names.size(); ++i) is_default &= names[i] == fmt::format("Column_{}", i);
  file.name_features(std::move(names), is_default);
  // A number's entry is its range in brackets, and a constant feature's is "none".
  int64_t index = 0;
  for (const std::string& values : words_of(header.text("feature_infos"))) {
    if (values != "none" && !values.starts_with('['))
      file.feature(index).encoding = Encoding::kCode;
    ++index;
  }
}

// The lists are of a frame's columns of categories. Those are the categorical features unless some
// were ordered, or the user named others, and then the counts or the codes do not fit.
void place_categories(const Json& lists, const Fields& header, ForestFile& file) {
  std::vector<std::shared_ptr<const Categories>> all;
  for (const Json& list : lists.elements()) all.push_back(categories_of(list));
  const std::vector<std::string> infos = words_of(header.text("feature_infos"));
  std::vector<Feature*> takers;
  bool do_codes_fit = true;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (file.feature(i).encoding != Encoding::kCode) continue;
    takers.push_back(&file.feature(i));
    if (takers.size() > all.size() || infos[i] == "none") continue;
    std::string codes = infos[i];
    std::replace(codes.begin(), codes.end(), ':', ' ');
    for (const int64_t code : Numbers{codes}.as<int64_t>("feature_infos")) {
      do_codes_fit &= code < std::ssize(all[takers.size() - 1]->names());
    }
  }
  std::set<std::string_view> ranges;
  if (!all.empty()) ranges.insert(infos.begin(), infos.end());
  const auto may_be_ordered = [&](const std::shared_ptr<const Categories>& list) {
    // Misplaced names are an error when a table is read, and so are not in doubt here.
    const std::vector<std::string>& names = list->names();
    bool are_own_codes = true;
    for (size_t i = 0; i < names.size(); ++i) are_own_codes &= names[i] == std::to_string(i);
    return list->has_numbers() && !are_own_codes &&
           ranges.contains(fmt::format("[0:{}]", names.size() - 1));
  };
  Schema& schema = file.schema;
  schema.takes_frame_codes = lists.is_null();
  schema.has_placed_lists = takers.size() == all.size() && do_codes_fit &&
                            std::none_of(all.begin(), all.end(), may_be_ordered);
  for (size_t i = 0; schema.has_placed_lists && i < all.size(); ++i) takers[i]->categories = all[i];
  schema.category_lists = std::move(all);
}

void read_tail(std::string_view text, const Fields& header, ForestFile& file) {
  // The names of categories come last, and a file must not lose them unnoticed.
  const auto is_category = [](const Feature& feature) {
    return feature.encoding == Encoding::kCode;
  };
  const std::vector<Feature>& features = file.schema.features;
  const std::string_view last_line = text.substr(text.rfind('\n') + 1);
  if ((!last_line.empty() && std::string_view("pandas_categorical:").starts_with(last_line)) ||
      (text.find("parameters:") == std::string_view::npos &&
       (!last_line.empty() || std::any_of(features.begin(), features.end(), is_category)))) {
    refuse_short_file();
  }
  bool is_in_parameters = false;
  std::optional<std::string_view> lists;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::string_view key = line.substr(0, line.find(':'));
    std::string_view value = line.substr(std::min(key.size() + 1, line.size()));
    if (line == "parameters:" || line == "end of parameters")
      is_in_parameters = line.ends_with(':');
    if (key == "[categorical_feature" && value.ends_with(']') &&
        value.find_first_not_of(" 0123456789,") == value.size() - 1) {
      value.remove_suffix(1);
      for (const int64_t index : Numbers{value}.as<int64_t>("categorical_feature")) {
        if (index < file.schema.feature_count) file.feature(index).encoding = Encoding::kCode;
      }
    }
    if (key == kEstimatorKey) file.metadata[std::string(key)] = value;
    if (key == "pandas_categorical") lists = value;
  }
  if (is_in_parameters) refuse_short_file();
  if (lists) place_categories(JsonFile::of_text(*lists).root(), header, file);
}

}  // namespace

ForestFile read_lightgbm(std::string_view text) {
  ForestFile file{Allowance(text.size()), "lightgbm", "LightGBM"};
  const Fields header(text,
                      " average_output feature_infos feature_names label_index max_feature_idx "
                      "monotone_constraints num_class num_tree_per_iteration objective tree "
                      "tree_sizes version ",
                      file);
  if (text.find(kEndOfTrees) == std::string_view::npos) refuse_short_file();
  if (header.has("version")) {
    const std::string_view version = header.text("version");
    if (version < "v2" || version > "v4")
      file.refuse(fmt::format("the format's version {}", version));
  }
  file.schema = {.feature_count = checked_add<int64_t>(header.integer("max_feature_idx"), 1),
                 .has_underscores_for_spaces = true,
                 .rounds_integers = true};
  read_features(header, file);

  Builder builder(file.schema.feature_count, read_head(header, file), file.allowance);
  const int64_t outputs = builder.forest().head.outputs();
  constexpr size_t kLeastBytesPerLeaf = 64;
  builder.reserve(text.size() / kLeastBytesPerLeaf);
  int64_t trees = 0;
  for (; take_line(text).starts_with("Tree="); ++trees) {
    add_tree(text, trees, builder, file);
  }
  if (trees % outputs != 0) fail(Fault::kModel, "it has {} trees for {} classes", trees, outputs);
  if (header.has("tree_sizes")) header.list<int64_t>("tree_sizes", trees);
  file.forest = std::move(builder).finish();
  // LightGBM's raw score is the sum, even where its prediction is of the mean.
  if (header.has("average_output") && trees > 0) {
    file.forest.head.factor /= static_cast<double>(trees) / static_cast<double>(outputs);
  }
  read_tail(text, header, file);
  return file;
}

}  // namespace sprat::forest
