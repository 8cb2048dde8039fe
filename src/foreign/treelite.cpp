#include "foreign/treelite.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "foreign/library.h"

namespace sprat::foreign {
namespace {

// The library's entries are unions of an int and a feature. The int is -1 for a missing one.
template <class Feature>
using Entry = std::conditional_t<sizeof(Feature) == 4, uint32_t, uint64_t>;

template <class Feature>
Entry<Feature> entry_of(Feature feature, bool zeros_are_missing) {
  if (std::isnan(feature) || (zeros_are_missing && feature == 0)) return ~Entry<Feature>{0};
  // A double whose low half is all ones would read as missing; its neighbour is the nearer answer.
  const auto bits = std::bit_cast<Entry<Feature>>(feature);
  return static_cast<uint32_t>(bits) == UINT32_MAX ? bits - 1 : bits;
}

DType type_named(const Library& library, const char* function) {
  auto* name_of_type = library.find<const char*()>(function);
  const std::string_view name = name_of_type != nullptr ? name_of_type() : "float32";
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kUint32}) {
    if (name == name_of(dtype)) return dtype;
  }
  fail(Fault::kModel, "its {} gives the unknown type \"{}\"", function, name);
}

// What the three generations of the interface differ in.
struct Interface {
  enum class Results { kAdded, kReturned, kCounted };

  Results results;
  void* predict;
  int64_t features;
  int64_t room;  // For the results of one row.
  DType feature_type;
  DType result_type;
};

Interface interface_of(const Library& library) {
  Interface found{.feature_type = type_named(library, "get_threshold_type"),
                  .result_type = type_named(library, "get_leaf_output_type")};
  if (auto* target_count = library.find<int32_t()>("get_num_target")) {
    std::vector<int32_t> classes(std::max(target_count(), 1));
    library.get<void(int32_t*)>("get_num_class")(classes.data());
    found.results = Interface::Results::kAdded;
    found.features = library.get<int32_t()>("get_num_feature")();
    found.room = int64_t{target_count()} * *std::max_element(classes.begin(), classes.end());
  } else {
    const bool is_oldest = library.find<void>("get_num_class") == nullptr;
    found.features = static_cast<int64_t>(library.get<size_t()>("get_num_feature")());
    found.room = static_cast<int64_t>(
        library.get<size_t()>(is_oldest ? "get_num_output_group" : "get_num_class")());
    found.results = found.room > 1 ? Interface::Results::kCounted : Interface::Results::kReturned;
  }
  if (found.features <= 0 || found.room <= 0) {
    fail(Fault::kModel, "its library claims {} features and {} results", found.features,
         found.room);
  }
  const bool is_counted = found.results == Interface::Results::kCounted;
  found.predict = library.get<void>(is_counted ? "predict_multiclass" : "predict");
  return found;
}

using ResultTypes = Types<float, double, uint32_t>;

class Forest final : public Callee {
 public:
  Forest(std::shared_ptr<const Library> library, size_t library_bytes, bool margin,
         bool zeros_are_missing, const Allocator& allocator)
      : library_(std::move(library)),
        interface_(interface_of(*library_)),
        margin_(margin ? 1 : 0),
        zeros_are_missing_(zeros_are_missing),
        // A row takes very roughly a nanosecond for each 200 bytes of trees; a task should take 20
        // µs.
        rows_per_task_(std::clamp<int64_t>(4'000'000 / library_bytes, 4, 512)) {
    // A classifier may give one class in place of a score for each, which only a run shows.
    const Buffer scratch = allocator.allocate(scratch_bytes(), "a row of features");
    std::memset(scratch.data(), 0xFF, scratch.size());
    width_ = ResultTypes::dispatch(interface_.result_type, [&]<class Result>(Result) {
      return predict<Result>(scratch.data());
    });
    if (width_ <= 0 || width_ > interface_.room) {
      fail(Fault::kModel, "its library gives {} results for {} classes", width_, interface_.room);
    }
  }

  Spec input() const { return rows_of("data", interface_.feature_type, interface_.features); }
  Spec output(std::string name) const {
    return rows_of(std::move(name), interface_.result_type, width_);
  }

  std::vector<Datum> call(const Call& call) const override {
    const Tensor& data = call.tensor(0);
    const int64_t rows = data.shape()[0];
    Tensor results(interface_.result_type, {rows, width_}, call.allocator, "the results");
    const int64_t tasks = divide_up(rows, rows_per_task_);
    const Buffer scratch = call.allocator.allocate(
        checked_mul<size_t>(scratch_bytes(), std::min<int64_t>(call.team.threads(), tasks)),
        "rows of features");
    FloatTypes::dispatch(interface_.feature_type, [&]<class Feature>(Feature) {
      ResultTypes::dispatch(interface_.result_type, [&]<class Result>(Result) {
        call.team.for_each(tasks, [&](int64_t task, int thread) {
          const int64_t first = task * rows_per_task_;
          for (int64_t row = first; row < std::min(rows, first + rows_per_task_); ++row) {
            score(data.data<Feature>() + row * interface_.features,
                  results.data<Result>() + row * width_, scratch.data() + thread * scratch_bytes());
          }
        });
      });
    });
    return {std::move(results)};
  }

 private:
  static Spec rows_of(std::string name, DType dtype, int64_t columns) {
    return {.name = std::move(name),
            .dtype = dtype,
            .axes = std::vector<AxisSpec>{{.symbol = "rows"}, {.size = columns}}};
  }

  // A row's entries, and then its results, each as wide as the widest type.
  size_t scratch_bytes() const {
    const size_t cells = checked_add(interface_.features, interface_.room);
    return round_up(checked_mul(cells, sizeof(double)), kAlignment);
  }

  template <class Result>
  Result* results_in(std::byte* scratch) const {
    return reinterpret_cast<Result*>(scratch + interface_.features * sizeof(double));
  }

  // Returns how many results there are.
  template <class Result>
  int64_t predict(std::byte* scratch) const {
    auto* results = results_in<Result>(scratch);
    void* function = interface_.predict;
    switch (interface_.results) {
      case Interface::Results::kAdded:
        std::fill_n(results, interface_.room, Result{0});
        reinterpret_cast<void (*)(void*, int, Result*)>(function)(scratch, margin_, results);
        return interface_.room;
      case Interface::Results::kReturned:
        *results = reinterpret_cast<Result (*)(void*, int)>(function)(scratch, margin_);
        return 1;
      case Interface::Results::kCounted: break;
    }
    return reinterpret_cast<size_t (*)(void*, int, Result*)>(function)(scratch, margin_, results);
  }

  template <class Feature, class Result>
  void score(const Feature* features, Result* results, std::byte* scratch) const {
    std::transform(features, features + interface_.features,
                   reinterpret_cast<Entry<Feature>*>(scratch),
                   [&](Feature feature) { return entry_of(feature, zeros_are_missing_); });
    predict<Result>(scratch);
    std::copy_n(results_in<Result>(scratch), width_, results);
  }

  std::shared_ptr<const Library> library_;
  Interface interface_;
  int margin_;
  bool zeros_are_missing_;
  int64_t rows_per_task_;
  int64_t width_;
};

}  // namespace

TreeliteModel open_treelite(std::span<const std::byte> library, bool zeros_are_missing,
                            const Allocator& allocator) {
  const auto opened = std::make_shared<const Library>(library);
  const auto forest = [&](bool margin) {
    return std::make_shared<const Forest>(opened, library.size(), margin, zeros_are_missing,
                                          allocator);
  };
  const auto prediction = forest(/*margin=*/false);
  const auto margin = forest(/*margin=*/true);
  return {{prediction, {{prediction->input()}, {prediction->output("prediction")}}},
          {margin, {{margin->input()}, {margin->output("margin")}}}};
}

}  // namespace sprat::foreign
