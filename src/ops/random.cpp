// Operators that draw random numbers.
#include "ops/random.h"

#include <algorithm>
#include <random>

#include "core/mutex.h"
#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

// The generator and the use of its bits are those of NumPy's RandomState, with which ONNX's own
// tests draw.
class SeededNumbers {
 public:
  explicit SeededNumbers(uint32_t seed) : bits_(seed) {}

  double operator()() {
    const auto high = static_cast<double>(bits_() >> 5);
    return (high * 0x1p26 + static_cast<double>(bits_() >> 6)) * 0x1p-53;
  }

 private:
  std::mt19937 bits_;
};

// SplitMix64, which costs nothing to start. Making a std::random_device can take microseconds.
class FreshNumbers {
 public:
  FreshNumbers() {
    thread_local std::random_device device;
    state_ = uint64_t{device()} << 32 | device();
  }

  double operator()() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return static_cast<double>(static_cast<int64_t>((bits ^ bits >> 31) >> 11)) * 0x1p-53;
  }

 private:
  uint64_t state_;
};

template <class Numbers>
struct Source {
  // Marsaglia's polar method, which gives two at a time.
  double normal() {
    if (spare) return *std::exchange(spare, std::nullopt);
    for (;;) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare = factor * x;
      return factor * y;
    }
  }

  Numbers uniform = {};  // In [0, 1).
  std::optional<double> spare = {};
};

struct Stream final : Payload {
  explicit Stream(uint32_t seed) : source{SeededNumbers(seed)} {}

  mutable ForkSafeMutex mutex;
  mutable Source<SeededNumbers> source;
};

// Where a node's numbers come from.
class Draws {
 public:
  explicit Draws(const Site& site)
      : stream_(std::static_pointer_cast<const Stream>(
            site.attributes().get<std::shared_ptr<const Payload>>("stream", nullptr))) {}

  // Calls body(source, begin, end) on ranges that cover [0, count); in order, for a seeded node.
  template <class Body>
  void for_ranges(Team& team, int64_t count, int64_t grain, const Body& body) const {
    if (stream_) {
      const std::lock_guard lock(stream_->mutex);
      return body(stream_->source, 0, count);
    }
    team.for_ranges(count, grain, [&](int64_t begin, int64_t end) {
      Source<FreshNumbers> source;
      body(source, begin, end);
    });
  }

 private:
  std::shared_ptr<const Stream> stream_;
};

// Draws that are worth handing to another thread.
constexpr int64_t kGrain = 1 << 13;

DType drawn_type(const Node& node, size_t /*output*/, InputTypes inputs) {
  const DType usual = node.is("Multinomial") ? DType::kInt32
                      : inputs.empty()       ? DType::kFloat32
                                             : inputs[0];
  return named_type(node, "dtype", usual);
}

DType drawn_type_of(const Node& node) {
  const Value* x = node.input(0);
  return drawn_type(node, 0, x != nullptr ? std::span(&x->dtype, 1) : InputTypes());
}

void infer_noise(Node& node) {
  const Value* like = node.input(0);
  const Dims shape = like != nullptr ? like->shape : to_dims(node.attributes.get<Ints>("shape"));
  if (like == nullptr && std::any_of(shape.begin(), shape.end(), [](Dim d) { return d < 0; })) {
    fail(Fault::kModel, "shape {} has a negative size", to_string(shape));
  }
  node.output()->set_type(drawn_type_of(node), shape);
  expect_type<FloatTypes>(*node.output());
}

template <bool kIsNormal>
Step bind_noise(const Site& site) {
  const Attributes& attributes = site.attributes();
  const double first = attributes.get<float>(kIsNormal ? "mean" : "low", 0);
  const double second = attributes.get<float>(kIsNormal ? "scale" : "high", 1);
  const int64_t count = element_count(site.output_shape());
  const Draws draws(site);
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    // Rounding must not reach the upper bound.
    const T highest = std::nextafter(static_cast<T>(std::max(first, second)),
                                     static_cast<T>(std::min(first, second)));
    return Step{[=](const Frame& frame) {
      draws.for_ranges(frame.team, count, kGrain, [&](auto& source, int64_t begin, int64_t end) {
        std::generate(frame.output<T>() + begin, frame.output<T>() + end, [&] {
          if (kIsNormal) return static_cast<T>(first + second * source.normal());
          return std::min(static_cast<T>(first + (second - first) * source.uniform()), highest);
        });
      });
    }};
  });
}

Value* bernoulli(const Formula& f) {
  Value* chances = f.input(0);
  Attributes attributes = f.attributes();
  attributes.erase("dtype");
  return f.cast(f("Less", {f("RandomUniformLike", {chances}, attributes), chances}),
                drawn_type_of(f.node()));
}

void infer_multinomial(Node& node) {
  const Value& x = *node.input(0);
  expect_type<FloatTypes>(x);
  expect_rank(&x, 2);
  if (x.shape[1] < 1) fail(Fault::kInput, "shape {} has no class to draw", to_string(x.shape));
  node.output()->set_type(drawn_type_of(node),
                          {x.shape[0], count_attribute(node.attributes, "sample_size", 1)});
  expect_type<IndexTypes>(*node.output());
}

// The running totals of the classes' weights, from their logarithms.
template <class T>
void accumulate_weights(const void* logarithms, int64_t row, std::span<double> totals) {
  const T* x = static_cast<const T*>(logarithms) + row * totals.size();
  const double most = *std::max_element(x, x + totals.size());
  double total = 0;
  for (double& entry : totals) entry = total += std::exp(*x++ - most);
  if (std::isnan(total)) fail(Fault::kInput, "row {} does not hold log-probabilities", row);
}

Step bind_multinomial(const Site& site) {
  const size_t classes = site.input_shape(0)[1];
  const Shape shape = site.output_shape();
  const Draws draws(site);
  const auto accumulate =
      FloatTypes::dispatch(site.input_dtype(0), []<class T>(T) { return &accumulate_weights<T>; });
  return IndexTypes::dispatch(site.output_dtype(), [&]<class Index>(Index) {
    const auto run = [=](const Frame& frame) {
      const std::span totals(reinterpret_cast<double*>(frame.scratch), classes);
      // One range, since the rows take turns with the totals.
      draws.for_ranges(frame.team, shape[0], shape[0], [&](auto& source, int64_t row, int64_t end) {
        for (; row < end; ++row) {
          accumulate(frame.input(0), row, totals);
          std::generate_n(frame.output<Index>() + row * shape[1], shape[1], [&] {
            const double drawn = source.uniform() * totals.back();
            return std::upper_bound(totals.begin(), totals.end() - 1, drawn) - totals.begin();
          });
        }
      });
    };
    return Step{run, checked_mul(classes, sizeof(double))};
  });
}

void infer_dropout(Node& node) {
  same_as_input<FloatTypes>(node);
  for (const Value* setting : {node.input(1), node.input(2)}) expect_one_element(setting);
  if (node.input(1) != nullptr) expect_type<FloatTypes>(*node.input(1));
  if (node.input(2) != nullptr) expect_type<BoolType>(*node.input(2));
  if (node.output(1) != nullptr) node.output(1)->set_type(DType::kBool, node.input(0)->shape);
}

Step bind_dropout(const Site& site) {
  const int64_t count = element_count(site.input_shape(0));
  const DType ratio_type = dtype_if_present(site, 1);
  const Draws draws(site);
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      const bool trains = frame.input(2) != nullptr && *frame.input<bool>(2);
      const double ratio = trains ? scalar_as(frame.input(1), ratio_type, 0.5) : 0;
      if (!(ratio >= 0 && ratio < 1)) {
        fail(Fault::kInput, "the ratio is {}, but must be at least 0 and below 1", ratio);
      }
      auto* mask = frame.output<bool>(1);
      if (ratio == 0) {
        std::copy_n(frame.input<T>(0), count, frame.output<T>());
        if (mask != nullptr) std::fill_n(mask, count, true);
        return;
      }
      draws.for_ranges(frame.team, count, kGrain, [&](auto& source, int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const bool stays = source.uniform() >= ratio;
          frame.output<T>()[i] =
              static_cast<T>(frame.input<T>(0)[i] * (stays ? 1 / (1 - ratio) : 0));
          if (mask != nullptr) mask[i] = stays;
        }
      });
    }};
  });
}

constexpr Operator drawing(std::string_view name, size_t inputs, std::string_view attributes,
                           decltype(Operator::bind) bind,
                           decltype(Operator::infer) infer = infer_noise) {
  return {.name = name,
          .inputs = {inputs, inputs},
          .attributes = attributes,
          .infer = infer,
          .bind = bind,
          .result_type = drawn_type,
          .is_random = true};
}

constexpr std::array kOperators{
    drawing("RandomNormal", 0, "dtype mean scale seed shape", bind_noise<true>),
    drawing("RandomNormalLike", 1, "dtype mean scale seed", bind_noise<true>),
    drawing("RandomUniform", 0, "dtype high low seed shape", bind_noise<false>),
    drawing("RandomUniformLike", 1, "dtype high low seed", bind_noise<false>),
    drawing("Multinomial", 1, "dtype sample_size seed", bind_multinomial, infer_multinomial),
    Operator{.name = "Bernoulli",
             .attributes = "dtype seed",
             .expand = defined_by<bernoulli>,
             .result_type = drawn_type,
             .is_random = true},
    Operator{.name = "Dropout",
             .inputs = {1, 3},
             .outputs = {1, 2},
             .attributes = "seed",
             .infer = infer_dropout,
             .bind = bind_dropout,
             .result_type = later_types_are<DType::kBool>,
             .is_random = true},
};

}  // namespace

// Dropout's seed is an integer, and the others' a float.
void start_stream(Attributes& attributes) {
  if (!attributes.has("seed")) return;
  const auto* whole = std::get_if<int64_t>(&attributes.entries().find("seed")->second);
  const int64_t seed = whole != nullptr ? *whole : convert<int64_t>(attributes.get<float>("seed"));
  attributes.set("stream", std::make_shared<const Stream>(static_cast<uint32_t>(seed)));
}

std::span<const Operator> random_operators() { return kOperators; }

}  // namespace sprat::ops
