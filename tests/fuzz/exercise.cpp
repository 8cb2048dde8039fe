#include "exercise.h"

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>

namespace sprat::fuzz {
namespace {

constexpr double kTimeout = 0.25;

// For an axis that may vary. Forests take other paths for one row and for a block and a bit.
constexpr std::array<int64_t, 2> kFirstSizes{1, 70};
constexpr int64_t kOtherSize = 3;

template <class T>
void fill(Elements& elements) {
  constexpr auto kNumbers = std::to_array<T>({0, 1, 2, 0.5, -1, 3, NAN, 7, 1e30, -INFINITY, 40});
  for (size_t i = 0; i < elements.bytes.size() / sizeof(T); ++i) {
    std::memcpy(&elements.bytes[i * sizeof(T)], &kNumbers[i % kNumbers.size()], sizeof(T));
  }
}

Elements made_up(const sprat_spec& spec, int64_t first_size) {
  Elements elements{spec.dtype, {first_size}};
  if (spec.rank >= 0) elements.shape.assign(spec.shape, spec.shape + spec.rank);
  for (size_t axis = 0; axis < elements.shape.size(); ++axis) {
    if (elements.shape[axis] < 0) elements.shape[axis] = axis == 0 ? first_size : kOtherSize;
  }
  const size_t size = sprat_dtype_size(spec.dtype);
  const int64_t count = count_if_small(elements.shape, size);
  if (count < 0) throw Error(SPRAT_LIMIT_ERROR, "too large to make up");
  if (spec.dtype == SPRAT_STRING) {
    elements.strings.assign(count, {'a', ' ', '1'});
    return elements;
  }
  elements.bytes.resize(count * size);
  if (spec.dtype == SPRAT_FLOAT32) fill<float>(elements);
  if (spec.dtype == SPRAT_FLOAT64) fill<double>(elements);
  return elements;
}

// Keeps what its values refer to.
class Values {
 public:
  const sprat_value* wrap(const Elements& elements) {
    const void* data = elements.bytes.data();
    if (elements.dtype == SPRAT_STRING) {
      std::vector<sprat_string>& views = views_.emplace_back();
      views.reserve(elements.strings.size());
      for (const auto& text : elements.strings) views.push_back({text.data(), text.size()});
      data = views.data();
    }
    return values_.emplace_back(elements.dtype, elements.shape, data);
  }

  const sprat_value* make_up(const sprat_spec& spec, int64_t first_size) {
    if (spec.kind == SPRAT_TENSOR) return wrap(made_.emplace_back(made_up(spec, first_size)));
    std::vector<const sprat_value*> items;
    if (spec.kind == SPRAT_MAP) {
      items.push_back(make_up({.dtype = spec.dtype, .rank = -1}, 1));
      items.push_back(make_up({.dtype = spec.element->dtype, .rank = -1}, 1));
    } else {
      items.assign(spec.kind == SPRAT_SEQUENCE ? 2 : 1, make_up(*spec.element, first_size));
    }
    return values_.emplace_back(Value::compose(spec.kind, items));
  }

 private:
  std::list<Elements> made_;
  std::list<std::vector<sprat_string>> views_;
  std::list<Value> values_;
};

void touch(const void* data, size_t size) {
  if (size == 0) return;
  const auto* bytes = static_cast<const volatile char*>(data);
  [[maybe_unused]] const char ends = bytes[0] ^ bytes[size - 1];
}

void read_all(const Value& value) {
  if (value.kind() != SPRAT_TENSOR) {
    for (const Value& item : value.items()) read_all(item);
    return;
  }
  touch(value.data(), value.size() * sprat_dtype_size(value.dtype()));
  if (value.dtype() != SPRAT_STRING) return;
  for (const sprat_string& text : value.elements<sprat_string>()) touch(text.data, text.size);
}

// A forest computes these only on request.
std::vector<std::string> further_outputs(const std::string& report) {
  if (report.find(R"("forest":)") == std::string::npos) return {};
  std::vector<std::string> names{"prediction", "margin", "leaves"};
  if (report.find(R"("label")") != std::string::npos) names.emplace_back("label");
  return names;
}

void feed_model(const Model& model, const Feed& feed, int64_t first_size) {
  Values values;
  std::vector<sprat_input> inputs;
  for (const sprat_spec* spec : model.inputs()) {
    const auto given = feed.find(spec->name);
    inputs.push_back({nullptr, given != feed.end() ? values.wrap(given->second)
                                                   : values.make_up(*spec, first_size)});
  }
  run_once(model, inputs);
}

}  // namespace

int64_t count_if_small(const std::vector<int64_t>& shape, size_t element_size) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) return -1;
  }
  const bool is_small = element_size > 0 && count <= kLargestTensor / int64_t(element_size);
  return is_small ? count : -1;
}

void exercise(const Source& source, const std::vector<Feed>& feeds) {
  const std::vector<std::string> outputs = further_outputs(source.inspect());
  for (const bool optimize : {true, false}) {
    tolerate_refusal([&] {
      ModelOptions options{.threads = 1, .optimize = optimize, .memory_limit = kMemoryLimit};
      options.outputs = outputs;
      const Model model(source, options);
      for (size_t i = 0; i < feeds.size(); ++i) {
        tolerate_refusal([&] { feed_model(model, feeds[i], kFirstSizes[i % kFirstSizes.size()]); });
      }
    });
  }
}

void run_once(const Model& model, Model::Inputs inputs) {
  for (const Value& result : model.run(inputs, {.timeout = kTimeout})) read_all(result);
}

void abort_if_internal(const Error& error) {
  if (error.status() != SPRAT_INTERNAL_ERROR) return;
  std::fprintf(stderr, "SUMMARY: internal error: %s\n", error.what());
  std::abort();
}

}  // namespace sprat::fuzz
