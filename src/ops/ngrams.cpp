// TfIdfVectorizer: counts the n-grams of a pool in each row.
#include "core/keyed_hash.h"
#include "ops/pace.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

class Ngrams {
 public:
  explicit Ngrams(const Node& node) : Ngrams(node, listed(node, {"pool_strings", "pool_int64s"})) {}

  std::vector<Datum> operator()(const Call& call) const {
    Shape shape = call.tensor(0).shape();
    if (shape.empty()) shape = {1};
    if (shape.size() > 2) fail(Fault::kInput, "shape {} has more than two axes", to_string(shape));
    const Ints words = words_.find(call.tensor(0));
    const int64_t length = std::exchange(shape.back(), width_);
    const Tensor result = zeros(DType::kFloat32, shape, call.allocator);
    call.team.for_ranges(result.count() / width_, 16, [&](int64_t begin, int64_t end) {
      Pace pace(call.team);
      for (int64_t row = begin; row < end; ++row) {
        count(std::span(words).subspan(row * length, length), result.data<float>() + row * width_,
              pace);
      }
    });
    return {result};
  }

 private:
  enum class Mode { kTf, kIdf, kTfIdf };

  // A place in the tree of n-grams, each of which is a path from the root.
  struct Prefix {
    KeyedMap<int64_t, size_t> longer;
    int64_t column = -1;
    float weight = 1;
  };

  Ngrams(const Node& node, const Tensor& pool)
      : words_(pool),
        mode_(choice<Mode>(node.attributes, "mode", {"TF", "IDF", "TFIDF"})),
        shortest_(node.attributes.get<int64_t>("min_gram_length")),
        longest_(node.attributes.get<int64_t>("max_gram_length")),
        skips_(node.attributes.get<int64_t>("max_skip_count")) {
    if (skips_ < 0) fail(Fault::kModel, "max_skip_count is {}, but may not be negative", skips_);
    if (longest_ < shortest_) {
      fail(Fault::kModel, "max_gram_length is {}, but min_gram_length is {}", longest_, shortest_);
    }
    const Ints words = words_.find(pool);
    const auto& columns = node.attributes.get<Ints>("ngram_indexes");
    const auto weights = node.attributes.get<std::vector<float>>("weights", {});
    Ints starts = node.attributes.get<Ints>("ngram_counts");
    starts.push_back(pool.count());
    const auto expect = [](bool holds) {
      if (!holds) fail(Fault::kModel, "its pool, counts, indexes and weights do not fit together");
    };
    expect(starts[0] >= 0 && std::is_sorted(starts.begin(), starts.end()));
    expect(weights.empty() || weights.size() == columns.size());
    size_t next = 0;
    for (int64_t n = 1; n < std::ssize(starts); ++n) {
      expect((starts[n] - starts[n - 1]) % n == 0);
      for (int64_t first = starts[n - 1]; first < starts[n]; first += n, ++next) {
        expect(next < columns.size() && columns[next] >= 0);
        add(std::span(words).subspan(first, n)).column = columns[next];
      }
    }
    for (const int64_t column : columns) width_ = std::max(width_, checked_add<int64_t>(column, 1));
    // Files in use, and ONNX's own tests, give the weights by column.
    for (Prefix& prefix : tree_) {
      if (prefix.column < 0 || weights.empty() || mode_ == Mode::kTf) continue;
      expect(prefix.column < std::ssize(weights));
      prefix.weight = weights[prefix.column];
    }
  }

  Prefix& add(std::span<const int64_t> ngram) {
    size_t place = 0;
    for (const int64_t word : ngram) {
      place = tree_[place].longer.try_emplace(word, tree_.size()).first->second;
      if (place == tree_.size()) tree_.emplace_back();
    }
    return tree_[place];
  }

  void count(std::span<const int64_t> words, float* row, Pace& pace) const {
    const int64_t length = std::ssize(words);
    for (int64_t skip = 0; skip <= (longest_ > 1 ? std::min(skips_, length) : 0); ++skip) {
      // A single word is the same whatever is skipped, so it counts once.
      const int64_t shortest = skip == 0 ? shortest_ : std::max<int64_t>(shortest_, 2);
      for (int64_t start = 0; start < length; ++start) {
        const Prefix* prefix = &tree_.front();
        for (int64_t n = 1, i = start; n <= longest_ && i < length; ++n, i += skip + 1) {
          pace.spend(1);
          const auto found = prefix->longer.find(words[i]);
          if (found == prefix->longer.end()) break;
          prefix = &tree_[found->second];
          if (n < shortest || prefix->column < 0) continue;
          row[prefix->column] = prefix->weight + (mode_ == Mode::kIdf ? 0 : row[prefix->column]);
        }
      }
    }
  }

  Vocabulary words_;
  Mode mode_;
  int64_t shortest_;
  int64_t longest_;
  int64_t skips_;
  int64_t width_ = 1;
  std::vector<Prefix> tree_{1};
};

constexpr std::array kOperators{
    Operator{.name = "TfIdfVectorizer",
             .attributes = "max_gram_length max_skip_count min_gram_length mode ngram_counts "
                           "ngram_indexes pool_int64s pool_strings weights",
             .prepare = [](const Node& node) { return Computation{Ngrams(node)}; },
             .result_type = type_is<DType::kFloat32>},
};

}  // namespace

std::span<const Operator> ngram_operators() { return kOperators; }

}  // namespace sprat::ops
