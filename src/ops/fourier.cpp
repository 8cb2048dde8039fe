// The discrete Fourier transform, in double precision and n log n time for every length.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/checks.h"
#include "ops/lanes.h"

namespace sprat::ops {
namespace {

// std::complex multiplies through a library call, to recover infinities.
struct Complex {
  double real = 0;
  double imag = 0;

  static Complex turned(int64_t parts, int64_t whole) {
    const double angle =
        -2 * std::numbers::pi * static_cast<double>(parts) / static_cast<double>(whole);
    // Quarter turns are exact, so that a real spectrum has no imaginary dust.
    const bool is_quarter = 4 * parts % whole == 0;
    return is_quarter ? Complex{std::round(std::cos(angle)), std::round(std::sin(angle))}
                      : Complex{std::cos(angle), std::sin(angle)};
  }

  Complex conjugate() const { return {real, -imag}; }
  Complex operator+(Complex z) const { return {real + z.real, imag + z.imag}; }
  Complex operator-(Complex z) const { return {real - z.real, imag - z.imag}; }
  Complex operator*(Complex z) const {
    return {real * z.real - imag * z.imag, real * z.imag + imag * z.real};
  }
};

// The forward transform of one length. One that is no power of two becomes a convolution with a
// chirp, which is done by transforms of a power of two (Bluestein's algorithm).
class Fourier {
 public:
  Fourier(int64_t length, const Allocator& allocator)
      : length_(length),
        size_(std::has_single_bit<uint64_t>(length) ? length : room_for_chirp(length)),
        tables_(DType::kComplex128, {3, size_}, allocator, "a table of sines") {
    for (int64_t i = 0; i < size_ / 2; ++i) roots()[i] = Complex::turned(i, size_);
    if (size_ == length_) return;
    std::fill_n(filter(), size_, Complex{});
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
      chirp()[i] = Complex::turned(square, 2 * length);
      filter()[i] = filter()[(size_ - i) % size_] =
          chirp()[i].conjugate() * Complex{1 / static_cast<double>(size_)};
    }
    butterflies(filter());
  }

  // The elements that transform() needs room for.
  int64_t size() const { return size_; }

  void transform(Complex* x) const {
    if (size_ == length_) return butterflies(x);
    for (int64_t i = 0; i < size_; ++i) x[i] = i < length_ ? x[i] * chirp()[i] : Complex{};
    butterflies(x);
    for (int64_t i = 0; i < size_; ++i) x[i] = (x[i] * filter()[i]).conjugate();
    butterflies(x);
    for (int64_t i = 0; i < length_; ++i) x[i] = x[i].conjugate() * chirp()[i];
  }

 private:
  static int64_t room_for_chirp(int64_t length) {
    return static_cast<int64_t>(std::bit_floor<uint64_t>(checked_mul<int64_t>(length, 4)));
  }

  Complex* roots() const { return tables_.data<Complex>(); }
  Complex* chirp() const { return roots() + size_; }
  Complex* filter() const { return roots() + 2 * size_; }

  void butterflies(Complex* x) const {
    for (int64_t i = 1, reversed = 0; i < size_; ++i) {
      int64_t bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed ^= bit;
      if (i < reversed) std::swap(x[i], x[reversed]);
    }
    for (int64_t half = 1, step = size_ / 2; half < size_; half *= 2, step /= 2) {
      for (Complex* block = x; block < x + size_; block += 2 * half) {
        for (int64_t i = 0; i < half; ++i) {
          const Complex odd = block[half + i] * roots()[i * step];
          block[half + i] = block[i] - odd;
          block[i] = block[i] + odd;
        }
      }
    }
  }

  int64_t length_;
  int64_t size_;
  Tensor tables_;
};

void infer_dft(Node& node) {
  const Value& x = *node.input(0);
  expect_type<FloatTypes>(x);
  expect_rank_at_least(x, 2);
  expect_one_element(node.input(2));
  const int64_t axis = node.input(2) != nullptr ? listed_axes(node.input(2), x.rank(), 1).front()
                                                : std::ssize(x.shape) - 2;
  if (axis + 1 == std::ssize(x.shape)) fail(Fault::kModel, "the axis may not be the last");
  if (x.shape.back() != 1 && x.shape.back() != 2) {
    fail(Fault::kInput, "shape {} must end in 1, for real numbers, or 2", to_string(x.shape));
  }
  const bool is_halved = flag(node.attributes, "onesided");
  const bool gives_reals = is_halved && flag(node.attributes, "inverse");
  const Dim length = node.input(1) != nullptr ? known_count(*node.input(1), 1)
                     : gives_reals            ? 2 * (x.shape[axis] - 1)
                                              : x.shape[axis];
  if (length < 1) fail(Fault::kInput, "shape {} is too short to transform", to_string(x.shape));
  Dims shape = x.shape;
  shape[axis] = is_halved && !gives_reals ? floor_div(length, 2) + 1 : length;
  shape.back() = gives_reals ? 1 : 2;
  node.attributes.set("axis", axis);
  node.attributes.set("length", Dims{length});
  node.output()->set_type(x.dtype, std::move(shape));
}

// The inverse is the conjugate of the forward transform of the conjugate, scaled.
template <class T>
struct Dft {
  Fourier fourier;
  int64_t length;
  bool is_inverse;
  Lanes input;  // These two count numbers, which have 1 or 2 parts.
  Lanes output;
  int64_t input_parts;
  int64_t output_parts;

  void operator()(const Frame& frame) const {
    frame.team.for_each(input.outer * input.inner, [&](int64_t lane, int thread) {
      const auto start = [&](const Lanes& lanes) {
        return lane / lanes.inner * lanes.length * lanes.inner + lane % lanes.inner;
      };
      Complex* z = reinterpret_cast<Complex*>(frame.scratch) + thread * fourier.size();
      load(frame.input<T>(0) + start(input) * input_parts, z);
      fourier.transform(z);
      store(z, frame.output<T>() + start(output) * output_parts);
    });
  }

  void load(const T* x, Complex* z) const {
    // A real result has a symmetric spectrum, of which only the first half is given.
    const int64_t distinct = output_parts == 1 ? length / 2 + 1 : length;
    std::fill_n(z, length, Complex{});
    for (int64_t i = 0; i < std::min(distinct, input.length); ++i, x += input.inner * input_parts) {
      if (input_parts == 2) z[i].imag = is_inverse ? -x[1] : x[1];
      z[i].real = x[0];
    }
    for (int64_t i = distinct; i < length; ++i) z[i] = z[length - i].conjugate();
  }

  void store(const Complex* z, T* y) const {
    const double scale = is_inverse ? 1 / static_cast<double>(length) : 1;
    for (int64_t i = 0; i < output.length; ++i, y += output.inner * output_parts) {
      y[0] = static_cast<T>(z[i].real * scale);
      if (output_parts == 2) y[1] = static_cast<T>(z[i].imag * (is_inverse ? -scale : scale));
    }
  }
};

Step bind_dft(const Site& site) {
  const int64_t length = site.sizes("length")[0];
  const Fourier fourier(length, site.allocator());
  const auto lanes = [&](const Shape& shape) {
    return Lanes(std::span(shape).first(shape.size() - 1), site.attributes().get<int64_t>("axis"));
  };
  const Shape input = site.input_shape(0);
  const Shape output = site.output_shape();
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{Dft<T>{fourier, length, flag(site.attributes(), "inverse"), lanes(input),
                       lanes(output), input.back(), output.back()},
                byte_size(DType::kComplex128, Shape{site.threads(), fourier.size()})};
  });
}

constexpr std::array kOperators{
    Operator{.name = "DFT",
             .inputs = {1, 3},
             .attributes = "inverse onesided",
             .infer = infer_dft,
             .bind = bind_dft},
};

}  // namespace

std::span<const Operator> fourier_operators() { return kOperators; }

}  // namespace sprat::ops
