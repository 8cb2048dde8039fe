// What goes round a Fourier transform: frames, windows and mel bands.
#include <algorithm>
#include <numbers>

#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

Value* stft(const Formula& f) {
  Value* signal = f.input(0);
  Value* window = f.input(2);
  expect_floats(f.node(), {1, 3});
  // PyTorch exports a real signal without its last axis.
  if (signal->rank() == 2) signal = f.unsqueeze(signal, 2);
  expect_rank(signal, 3);
  expect_rank(window, 1);
  const Dim step = known_count(*f.input(1), 1);
  const Dim length = f.input(3) != nullptr ? known_count(*f.input(3), 1)
                     : window != nullptr   ? window->shape[0]
                                           : signal->shape[1];
  expect_shape(window, {length});
  if (length > signal->shape[1]) {
    fail(Fault::kInput, "shape {} is too short for a frame of {}", to_string(signal->shape),
         length.example());
  }
  Value* starts =
      f("Mul", {f.indices(floor_div(signal->shape[1] - length, step) + 1, 1), f.size(step)});
  Value* frames =
      f("Gather", {signal, f("Add", {starts, f.indices(length)})}, {{"axis", int64_t{1}}});
  if (window != nullptr) frames = f("Mul", {frames, f.unsqueeze(window, 1)});
  return f("DFT", {frames}, {{"onesided", f.attributes().get<int64_t>("onesided", 1)}});
}

DType table_type(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return named_type(node, "output_datatype", DType::kFloat32);
}

// The sum over k of terms[k] * cos(k * angle), where the angle goes once round the circle.
Value* cosine_window(const Formula& f, const std::vector<double>& terms) {
  const Dim size = known_count(*f.input(0), 0);
  const Dim period = flag(f.attributes(), "periodic", true) ? size : size - 1;
  Value* turns = f("Div", {f.indices(size, 0, DType::kFloat64), f.size(period, DType::kFloat64)});
  Value* sum = f.scalar(terms[0], DType::kFloat64);
  for (size_t k = 1; k < terms.size(); ++k) {
    Value* wave = f("Cos", {f.with("Mul", turns, 2 * std::numbers::pi * static_cast<double>(k))});
    sum = f("Add", {sum, f.with("Mul", wave, terms[k])});
  }
  return f.cast(sum, table_type(f.node(), 0, {}));
}

Value* hann_window(const Formula& f) { return cosine_window(f, {0.5, -0.5}); }
Value* blackman_window(const Formula& f) { return cosine_window(f, {0.42, -0.5, 0.08}); }

Value* hamming_window(const Formula& f) {
  return cosine_window(
      f, {f.attributes().get<float>("alpha", 0.54F), -f.attributes().get<float>("beta", 0.46F)});
}

// The bins at which the bands begin, peak and end are evenly spaced in log(1 + hertz / 700).
Values expand_mel_weights(Expansion& expansion) {
  const Formula f(expansion);
  const int64_t bands = known_count(*f.input(0), 0).pin();
  const int64_t length = known_count(*f.input(1), 0).pin();
  const auto rate = static_cast<double>(known_count(*f.input(2), 1).pin());
  const auto pitch = [&](size_t input) {
    expect_one_element(f.input(input));
    const double hertz = f.input(input)->known_numbers().front();
    if (!(hertz >= 0 && hertz <= rate / 2)) {
      fail(Fault::kInput, "an edge is at {} Hz, but must be from 0 to half the sample rate", hertz);
    }
    return std::log1p(hertz / 700);
  };
  const double lowest = pitch(3);
  const double step = (pitch(4) - lowest) / (static_cast<double>(bands) + 2);
  const auto bin = [&](int64_t point) {
    const double hertz = 700 * std::expm1(lowest + static_cast<double>(point) * step);
    return std::clamp<int64_t>(convert<int64_t>((static_cast<double>(length) + 1) * hertz / rate),
                               0, length / 2);
  };
  const Tensor table(DType::kFloat64, {length / 2 + 1, bands}, expansion.graph().allocator(),
                     "a table of weights");
  std::fill_n(table.data<double>(), table.count(), 0);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = bin(band + 1);
    for (int64_t i = bin(band), end = bin(band + 2); i <= end; ++i) {
      const int64_t foot = i < peak ? bin(band) : end;
      table.data<double>()[i * bands + band] =
          i == peak ? 1
                    : std::abs(static_cast<double>(i - foot) / static_cast<double>(peak - foot));
    }
  }
  return {f.cast(expansion.graph().add_constant(table), table_type(f.node(), 0, {}))};
}

template <auto kDefinition>
constexpr Operator window(std::string_view name,
                          std::string_view attributes = "output_datatype periodic") {
  return {.name = name,
          .attributes = attributes,
          .expand = defined_by<kDefinition>,
          .result_type = table_type};
}

constexpr std::array kOperators{
    Operator{
        .name = "STFT", .inputs = {2, 4}, .attributes = "onesided", .expand = defined_by<stft>},
    window<hann_window>("HannWindow"),
    window<blackman_window>("BlackmanWindow"),
    window<hamming_window>("HammingWindow", "alpha beta output_datatype periodic"),
    Operator{.name = "MelWeightMatrix",
             .inputs = {5, 5},
             .attributes = "output_datatype",
             .expand = expand_mel_weights,
             .result_type = table_type},
};

}  // namespace

std::span<const Operator> spectrum_operators() { return kOperators; }

}  // namespace sprat::ops
