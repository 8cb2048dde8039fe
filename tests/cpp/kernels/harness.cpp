#include "kernels/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <numbers>

namespace sprat::kernels {

INSTANTIATE_TEST_SUITE_P(Each, Kernel, testing::ValuesIn(supported()),
                         [](const auto& test) { return test.param.name; });

Floats::Floats(int64_t count) : size_(count) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto usable = round_up<int64_t>(count * sizeof(float), page);
  void* start =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping_ = {start, [=](void* memory) { munmap(memory, usable + page); }};
  auto* end = static_cast<float*>(start) + usable / sizeof(float);
  mprotect(end, page, PROT_NONE);
  std::fill(static_cast<float*>(start), end, NAN);
  data_ = end - count;
}

testing::AssertionResult is_near(const Floats& actual, const Doubles& expected, double tolerance) {
  if (actual.size() != std::ssize(expected)) return testing::AssertionFailure() << "sizes differ";
  double largest = 0;
  for (const double x : expected)
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const bool matches =
        std::isnan(expected[i])
            ? std::isnan(actual[i])
            : actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= tolerance * largest;
    if (!matches) {
      return testing::AssertionFailure() << "element " << i << " of " << actual.size() << " is "
                                         << actual[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

double activated(const Activation& activation, double x) {
  using Kind = Activation::Kind;
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case Kind::kNone: return x;
    case Kind::kClamp: return std::clamp(x, alpha, beta);
    case Kind::kLeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::kSigmoid: return 1 / (1 + std::exp(-x));
    case Kind::kTanh: return std::tanh(x);
    case Kind::kHardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::kHardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Kind::kSwish: return x / (1 + std::exp(-alpha * x));
    case Kind::kGelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Kind::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  }
  return NAN;
}

double RandomEpilogue::apply(double sum, int64_t offset, int64_t column) const {
  if (epilogue.bias != nullptr) sum += bias[column];
  if (epilogue.residual != nullptr) sum += residual[offset];
  return activated(epilogue.activation, sum);
}

int64_t Kernel::between(int64_t least, int64_t most) {
  return std::uniform_int_distribution<int64_t>(least, most)(random_);
}

int64_t Kernel::one_of(std::initializer_list<int64_t> options) {
  return options.begin()[between(0, std::ssize(options) - 1)];
}

Floats Kernel::random_floats(int64_t count, float spread) {
  Floats floats(count);
  std::uniform_real_distribution<float> uniform(-spread, spread);
  for (int64_t i = 0; i < count; ++i) floats[i] = uniform(random_);
  return floats;
}

Activation Kernel::random_activation() {
  const auto last = static_cast<int64_t>(Activation::Kind::kGeluTanh);
  return {static_cast<Activation::Kind>(one_of({0, 1, between(0, last)})), 0.25F, 0.75F};
}

RandomEpilogue Kernel::random_epilogue(int64_t count, int64_t columns) {
  RandomEpilogue result{random_floats(columns), random_floats(count), {}};
  result.epilogue = {between(0, 1) == 1 ? result.bias.data() : nullptr,
                     between(0, 1) == 1 ? result.residual.data() : nullptr, random_activation()};
  return result;
}

Slide Kernel::random_slide(int64_t kernel, int64_t stride, int64_t dilation) {
  const int64_t extent = (kernel - 1) * dilation + 1;
  const int64_t pad_begin = between(0, kernel);
  const int64_t pad_end = between(0, kernel);
  const int64_t input =
      std::max(one_of({between(1, 6), between(1, 30)}), extent - pad_begin - pad_end);
  const int64_t output = (input + pad_begin + pad_end - extent) / stride + 1;
  return {input, output, kernel, stride, dilation, pad_begin, pad_end};
}

void for_each_tap(const Sweep& sweep, int64_t images,
                  const std::function<void(int64_t, int64_t, int64_t)>& visit) {
  const Slide& down = sweep.y;
  const Slide& across = sweep.x;
  for (int64_t pixel = 0; pixel < images * down.output * across.output; ++pixel) {
    const int64_t image = pixel / across.output / down.output;
    for (int64_t tap = 0; tap < down.kernel * across.kernel; ++tap) {
      const int64_t y = pixel / across.output % down.output * down.stride - down.pad_begin +
                        tap / across.kernel * down.dilation;
      const int64_t x = pixel % across.output * across.stride - across.pad_begin +
                        tap % across.kernel * across.dilation;
      if (y < 0 || y >= down.input || x < 0 || x >= across.input) continue;
      visit(pixel, tap, ((image * down.input + y) * across.input + x) * sweep.channels);
    }
  }
}

}  // namespace sprat::kernels
