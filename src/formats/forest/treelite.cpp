// Treelite's checkpoints, version 4.
#include <algorithm>
#include <numbers>

#include "forest/matrix.h"
#include "formats/forest/file.h"

namespace sprat::forest {
namespace {

class Stream : public Cursor {
 public:
  using Cursor::Cursor;

  Numbers array(DType dtype) { return {take(read<uint64_t>(), size_of(dtype)), dtype}; }
  std::string_view string() { return array(DType::kUint8).bytes; }

  DType float_type() {
    const int code = read<uint8_t>();
    if (code != 2 && code != 3) fail(Fault::kModel, "it has the unknown number type {}", code);
    return code == 2 ? DType::kFloat32 : DType::kFloat64;
  }

  // Treelite promises that older versions may skip these.
  void skip_optional_fields() {
    for (auto fields = read<int32_t>(); fields > 0; --fields) {
      string();
      const auto size = read<uint64_t>();
      take(read<uint64_t>(), size);
    }
  }
};

// An array in the file, whose entries are checked as they are read.
template <class T>
class Column {
 public:
  Column(Stream& stream, const char* name) : bytes_(stream.array(kDTypeOf<T>).bytes), name_(name) {}

  int64_t size() const { return std::ssize(bytes_) / sizeof(T); }

  T operator[](int64_t index) const {
    if (index < 0 || index >= size()) {
      fail(Fault::kModel, "entry {} of its {} is needed, but there are {}", index, name_, size());
    }
    return load<T>(reinterpret_cast<const std::byte*>(bytes_.data()) + index * sizeof(T));
  }

 private:
  std::string_view bytes_;
  const char* name_;
};

// Which of a row's outputs a tree's leaves go to: `count` of them, `step` apart.
struct Reach {
  int64_t first;
  int64_t count;
  int64_t step;
};

template <class Real>
class TreeReader {
 public:
  TreeReader(Stream& stream, Reach reach, Builder& builder)
      : builder_(builder),
        reach_(reach),
        kinds_(stream, "node types"),
        left_(stream, "left children"),
        right_(stream, "right children"),
        features_(stream, "features"),
        missing_is_left_(stream, "default sides"),
        values_(stream, "leaf values"),
        thresholds_(stream, "thresholds"),
        comparisons_(stream, "comparisons"),
        set_is_right_(stream, "sides of categories"),
        vectors_(stream, "leaf vectors"),
        vector_starts_(stream, "leaf vectors' starts"),
        vector_ends_(stream, "leaf vectors' ends"),
        members_(stream, "categories"),
        set_starts_(stream, "categories' starts"),
        set_ends_(stream, "categories' ends") {
    for (int statistic = 0; statistic < 3; ++statistic) {
      stream.array(DType::kUint64);
      stream.array(DType::kUint8);
    }
    stream.skip_optional_fields();
    stream.skip_optional_fields();
  }

  int64_t nodes() const { return kinds_.size(); }

  std::optional<Fork> operator()(int64_t node) const {
    enum Kind { kLeaf, kNumeric, kCategorical };
    if (kinds_[node] == kLeaf) {
      add_leaf(node);
      return std::nullopt;
    }
    const Branches branches{left_[node], right_[node], missing_is_left_[node] != 0};
    if (kinds_[node] == kCategorical) return test_set(node, branches);
    const int comparison = comparisons_[node];
    if (kinds_[node] != kNumeric || comparison < 1 || comparison > 5) {
      fail(Fault::kModel, "node {} has an unknown kind of test", node);
    }
    if (comparison == 1) {
      return builder_.member(builder_.channel(features_[node], Reading::kExact),
                             {thresholds_[node]}, branches);
    }
    constexpr std::array kFromTwo{Comparison::kBelow, Comparison::kAtMost, Comparison::kAbove,
                                  Comparison::kAtLeast};
    return builder_.compare(builder_.channel(features_[node]), kFromTwo[comparison - 2],
                            thresholds_[node], branches);
  }

 private:
  Fork test_set(int64_t node, Branches branches) const {
    std::vector<double> members;
    for (int64_t i = set_starts_[node]; i < set_ends_[node]; ++i) members.push_back(members_[i]);
    if (set_is_right_[node] != 0) branches = {branches.no, branches.yes, !branches.missing_is_yes};
    return builder_.member(builder_.channel(features_[node], Reading::kTruncatedIfPositive),
                           std::move(members), branches);
  }

  void add_leaf(int64_t node) const {
    const std::span<double> values = builder_.add_leaf(node);
    const int64_t start = vectors_.size() > 0 ? vector_starts_[node] : 0;
    const int64_t length = vectors_.size() > 0 ? checked_sub(vector_ends_[node], start) : 0;
    if (std::max<int64_t>(length, 1) != reach_.count) {
      fail(Fault::kModel, "leaf {} has {} values, but must have {}", node, length, reach_.count);
    }
    for (int64_t i = 0; i < reach_.count; ++i) {
      values[values.size() > 1 ? reach_.first + i * reach_.step : 0] =
          length > 0 ? vectors_[start + i] : values_[node];
    }
  }

  Builder& builder_;
  Reach reach_;
  Column<uint8_t> kinds_;
  Column<int32_t> left_;
  Column<int32_t> right_;
  Column<int32_t> features_;
  Column<uint8_t> missing_is_left_;
  Column<Real> values_;
  Column<Real> thresholds_;
  Column<uint8_t> comparisons_;
  Column<uint8_t> set_is_right_;
  Column<Real> vectors_;
  Column<int64_t> vector_starts_;
  Column<int64_t> vector_ends_;
  Column<uint32_t> members_;
  Column<int64_t> set_starts_;
  Column<int64_t> set_ends_;
};

void set_link(Stream& stream, Head& head, ForestFile& file) {
  const std::string_view name = stream.string();
  const auto alpha = stream.read<float>();
  const auto ratio = stream.read<float>();
  struct Postprocessor {
    std::string_view name;
    Link link;
    double factor = 1;
    bool takes_classes = false;
  };
  for (const Postprocessor& known : std::initializer_list<Postprocessor>{
           {"exponential", Link::kExp},
           {"exponential_standard_ratio", Link::kExp, -std::numbers::ln2 / ratio},
           {"hinge", Link::kHinge},
           {"identity", Link::kIdentity, 1, true},
           {"identity_multiclass", Link::kIdentity, 1, true},
           {"logarithm_one_plus_exp", Link::kSoftplus},
           {"multiclass_ova", Link::kSigmoid, alpha, true},
           {"sigmoid", Link::kSigmoid, alpha},
           {"signed_square", Link::kSignedSquare},
           {"softmax", Link::kSoftmax, 1, true}}) {
    if (known.name != name) continue;
    head.link = known.link;
    head.factor = known.factor;
    file.objective = name;
    if (known.takes_classes || head.outputs() == head.targets()) return;
    return file.refuse(fmt::format("the postprocessor \"{}\" with several classes", name));
  }
  file.refuse(fmt::format("the postprocessor \"{:.80}\"", name));
}

Head read_outputs(Stream& stream, DType dtype) {
  const int64_t targets = checked_outputs(stream.read<int32_t>(), "targets");
  const std::vector<int64_t> counts = stream.array(DType::kInt32).as<int64_t>("num_class", targets);
  int64_t classes = 0;
  for (const int64_t count : counts) classes = std::max(classes, checked_outputs(count, "classes"));
  Head head = Head::of(checked_outputs(targets * classes, "outputs"), dtype);
  head.class_counts = counts;
  head.margin_shape = {targets, classes};
  stream.array(DType::kInt32);  // The shape of a leaf, which follows from what its tree adds to.
  return head;
}

// A target or a class of -1 stands for all.
std::vector<Reach> read_reaches(Stream& stream, int64_t trees, const Head& head) {
  const auto targets = stream.array(DType::kInt32).as<int64_t>("target_id", trees);
  const auto classes = stream.array(DType::kInt32).as<int64_t>("class_id", trees);
  const int64_t length = head.margin_shape[1];
  std::vector<Reach> reaches;
  for (int64_t i = 0; i < trees; ++i) {
    if (targets[i] < -1 || targets[i] >= head.targets() || classes[i] < -1 ||
        classes[i] >= length) {
      fail(Fault::kModel, "tree {} adds to class {} of target {}, which there is not", i,
           classes[i], targets[i]);
    }
    reaches.push_back({std::max<int64_t>(targets[i], 0) * length + std::max<int64_t>(classes[i], 0),
                       (targets[i] < 0 ? head.targets() : 1) * (classes[i] < 0 ? length : 1),
                       classes[i] < 0 ? 1 : length});
  }
  return reaches;
}

void average(std::span<const Reach> reaches, Head& head) {
  std::map<std::array<int64_t, 3>, int64_t> alike;
  for (const Reach& reach : reaches) ++alike[{reach.first, reach.count, reach.step}];
  std::fill(head.divisors.begin(), head.divisors.end(), 0);
  for (const auto& [reach, trees] : alike) {
    for (int64_t i = 0; i < reach[1]; ++i) head.divisors[reach[0] + i * reach[2]] += trees;
  }
  for (double& divisor : head.divisors) divisor = std::max(divisor, 1.0);
}

void read_attributes(std::string_view json, ForestFile& file) {
  if (json.empty()) return;
  const JsonFile attributes = JsonFile::of_text(json);
  for (const Json& entry : attributes.root().items) {
    if (!entry.is_string() && entry.kind != Json::Kind::kNumber) continue;
    file.metadata[std::string(entry.key)] = entry.spelling();
  }
}

}  // namespace

ForestFile read_treelite(std::string_view bytes) {
  Stream stream(bytes);
  const auto version = stream.read<std::array<int32_t, 3>>();
  ForestFile file{Allowance(bytes.size()), "treelite",
                  fmt::format("Treelite {}.{}.{}", version[0], version[1], version[2])};
  if (version[0] != 4) {
    file.refuse(
        fmt::format("a checkpoint of Treelite {}; save it again with Treelite 4", version[0]));
    return file;
  }
  const DType dtype = stream.float_type();
  if (stream.float_type() != dtype) fail(Fault::kModel, "its thresholds and leaves differ in type");
  const auto trees = stream.read<int64_t>();
  file.schema = {.feature_count = stream.read<int32_t>(), .absent = kNan};
  enum Task { kBinary, kRegression, kMulticlass };
  const int task = stream.read<uint8_t>();
  const bool averages = stream.read<uint8_t>() != 0;
  Head head = read_outputs(stream, dtype);
  const std::vector<Reach> reaches = read_reaches(stream, trees, head);
  if (averages) average(reaches, head);
  set_link(stream, head, file);
  head.base = stream.array(DType::kFloat64).as<double>("base_scores", head.outputs());
  if (task == kMulticlass) head.labelling = Labelling::kLargest;
  if (task == kBinary && head.outputs() == head.targets()) {
    head.labelling = Labelling::kThreshold;
    head.label_threshold = averages && head.link == Link::kIdentity ? 0.5 : 0;
  }
  read_attributes(stream.string(), file);
  stream.skip_optional_fields();

  const bool is_wide =
      std::any_of(reaches.begin(), reaches.end(), [](Reach reach) { return reach.count > 1; });
  Builder builder(file.schema.feature_count, head, file.allowance, is_wide ? head.outputs() : 1);
  builder.forest().channels.rounds = dtype == DType::kFloat32;
  constexpr size_t kLeastBytesPerLeaf = 48;
  if (!is_wide || head.outputs() < 8) builder.reserve(bytes.size() / kLeastBytesPerLeaf);
  FloatTypes::dispatch(dtype, [&]<class Real>(Real) {
    for (const Reach& reach : reaches) {
      // The count of nodes, and whether any has a set.
      stream.take(sizeof(int32_t) + sizeof(bool));
      const TreeReader<Real> reader(stream, reach, builder);
      builder.add_tree({.nodes = reader.nodes(), .output = is_wide ? 0 : reach.first},
                       std::cref(reader));
    }
  });
  file.forest = std::move(builder).finish();
  return file;
}

}  // namespace sprat::forest
