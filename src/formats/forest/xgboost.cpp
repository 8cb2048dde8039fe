// XGBoost's JSON and UBJSON models.
#include <fmt/format.h>

#include <algorithm>

#include "formats/forest/estimator.h"
#include "formats/forest/xgboost_trees.h"

namespace sprat::forest {
namespace {

struct Objective {
  std::string_view name;
  Link link;
  Labelling labelling = Labelling::kNone;
};

constexpr auto kObjectives = std::to_array<Objective>({
    {"binary:hinge", Link::kHinge, Labelling::kThreshold},
    {"binary:logistic", Link::kSigmoid, Labelling::kThreshold},
    {"binary:logitraw", Link::kIdentity, Labelling::kThreshold},
    {"count:poisson", Link::kExp},
    {"multi:softmax", Link::kLargest, Labelling::kLargest},
    {"multi:softprob", Link::kSoftmax, Labelling::kLargest},
    {"rank:map", Link::kIdentity},
    {"rank:ndcg", Link::kIdentity},
    {"rank:pairwise", Link::kIdentity},
    {"reg:absoluteerror", Link::kIdentity},
    {"reg:expectileerror", Link::kRising},
    {"reg:gamma", Link::kExp},
    {"reg:linear", Link::kIdentity},
    {"reg:logistic", Link::kSigmoid},
    {"reg:pseudohubererror", Link::kIdentity},
    {"reg:quantileerror", Link::kIdentity},
    {"reg:squarederror", Link::kIdentity},
    {"reg:squaredlogerror", Link::kIdentity},
    {"reg:tweedie", Link::kExp},
    {"survival:aft", Link::kExp},
    {"survival:cox", Link::kExp},
});

// The file has it as a prediction, and XGBoost works the margin out in float32.
float base_margin(float score, Link link) {
  if (link == Link::kExp) return std::log(score);
  if (link != Link::kSigmoid) return score;
  constexpr float kLeast = 1e-6F;
  return -std::log(1 / std::clamp(score, kLeast, 1 - kLeast) - 1);
}

// Each of several expectiles is stored as it is, but learnt as its rise over the one before.
float rise_margin(float score, float before) {
  const float rise = std::max(score - before - kLeastRise, kLeastRise);
  return rise + std::log(-std::expm1(-rise));
}

Head read_head(const Json& learner, bool is_since_3_4, ForestFile& file) {
  const Json& parameters = learner["learner_model_param"];
  file.expect_known_fields(parameters,
                           " base_score boost_from_average num_class num_feature num_target ");
  const int64_t outputs = std::max(parameters.number<int64_t>("num_class", 0),
                                   parameters.number<int64_t>("num_target", 1));
  Head head = Head::of(checked_outputs(outputs, "outputs"), DType::kFloat32);
  file.objective = learner["objective"]["name"].string();
  const Objective* objective = file.find_objective(kObjectives);
  if (objective == nullptr) return head;
  head.link = objective->link;
  head.labelling = objective->labelling;
  std::vector<float> scores = parameters["base_score"].list<float>();
  if (scores.size() == 1) scores.resize(outputs, scores.front());
  scores = counted(std::move(scores), "base_score", outputs);
  for (int64_t i = 0; i < outputs; ++i) head.base[i] = base_margin(scores[i], head.link);
  for (int64_t i = 1; head.link == Link::kRising && i < outputs; ++i) {
    head.base[i] = rise_margin(scores[i], scores[i - 1]);
  }
  if (is_since_3_4 && file.objective == "reg:quantileerror") head.link = Link::kSorted;
  return head;
}

std::shared_ptr<const Categories> read_categories(const Json& column, bool is_since_3_4) {
  if (column.optional("offsets").is_null()) return categories_of(column["values"]);
  const std::vector<int64_t> offsets = column["offsets"].list<int64_t>();
  const std::vector<int64_t> bytes = column["values"].list<int64_t>();
  std::vector<std::string> names;
  for (size_t i = 1; i < offsets.size(); ++i) {
    const auto name =
        part_of(bytes, offsets[i - 1], checked_sub(offsets[i], offsets[i - 1]), "cats");
    names.emplace_back(name.begin(), name.end());
  }
  auto categories = std::make_shared<Categories>();
  const auto is_ascii = [](int64_t byte) { return byte >= 0 && byte < 0x80; };
  if (is_since_3_4 || std::all_of(bytes.begin(), bytes.end(), is_ascii)) {
    for (std::string& name : names) categories->add_name(std::move(name));
  } else {
    categories->set_miscut_names(std::move(names));
  }
  return categories;
}

void read_features(const Json& learner, const Json& model, bool is_since_3_4, ForestFile& file) {
  std::vector<std::string> names;
  for (const Json& name : learner.optional("feature_names").elements()) {
    names.emplace_back(name.string());
  }
  if (!names.empty()) file.name_features(std::move(names), false);
  int64_t index = 0;
  for (const Json& type : learner.optional("feature_types").elements()) {
    if (type.string() == "c") file.feature(index).encoding = Encoding::kCode;
    ++index;
  }
  index = 0;
  for (const Json& column : model.optional("cats").optional("enc").items) {
    if (auto categories = read_categories(column, is_since_3_4); !categories->names().empty()) {
      file.feature(index).encoding = Encoding::kCode;
      file.feature(index).categories = std::move(categories);
    }
    ++index;
  }
}

}  // namespace

ForestFile read_xgboost(const Json& root, size_t bytes) {
  const Json& learner = root["learner"];
  ForestFile file{Allowance(bytes), "xgboost"};
  const std::vector<int64_t> version = root.optional("version").list<int64_t>();
  const bool is_since_3_4 = version >= std::vector<int64_t>{3, 4};
  file.producer = fmt::format("XGBoost {}", fmt::join(version, "."));
  for (const Json& entry : learner.optional("attributes").items) {
    file.metadata[std::string(entry.key)] = entry.spelling();
  }
  if (const Json& note = root.optional(kEstimatorKey); !note.is_null()) {
    file.metadata[std::string(kEstimatorKey)] = note.string();
  }
  file.schema = {.feature_count = learner["learner_model_param"]["num_feature"].number<int64_t>(),
                 .absent = kNan,
                 .refuses_new_categories = true};
  file.forest.head = read_head(learner, is_since_3_4, file);

  const Json& booster = learner["gradient_booster"];
  const std::string_view name = booster["name"].string();
  if (name != "gbtree" && name != "dart") {
    file.refuse(fmt::format("the booster \"{}\", which has no trees", name));
    return file;
  }
  const Json& model = (booster.optional("gbtree").is_null() ? booster : booster["gbtree"])["model"];
  file.expect_known_fields(booster, " gbtree model name weight_drop ");
  file.expect_known_fields(
      model, " cats gbtree_model_param iteration_indptr tree_info trees weight_drop ");
  read_features(learner, model, is_since_3_4, file);
  const Json& drop_weights = booster.optional("weight_drop");
  read_xgboost_trees(learner, model,
                     drop_weights.is_null() ? model.optional("weight_drop") : drop_weights, file);
  return file;
}

}  // namespace sprat::forest
