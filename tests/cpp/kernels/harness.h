// Runs each test on every instruction set that this CPU has, on seeded random operands.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "kernels/kernels.h"

namespace sprat::kernels {

// Floats that end where an unmapped page starts, so that a step past them is a crash. They start
// as NaN, so that one left unwritten is seen.
class Floats {
 public:
  explicit Floats(int64_t count);

  float* data() const { return data_; }
  int64_t size() const { return size_; }
  float& operator[](int64_t index) const { return data_[index]; }

 private:
  std::shared_ptr<void> mapping_;
  float* data_;
  int64_t size_;
};

using Doubles = std::vector<double>;

// Within `tolerance` of the largest expected magnitude; NaNs and infinities must match.
testing::AssertionResult is_near(const Floats& actual, const Doubles& expected, double tolerance);

double activated(const Activation& activation, double x);

// A random epilogue, with the operands that it points to.
struct RandomEpilogue {
  Floats bias;
  Floats residual;
  Epilogue epilogue;

  double apply(double sum, int64_t offset, int64_t column) const;
};

class Kernel : public testing::TestWithParam<Kernels> {
 protected:
  static const Kernels& kernels() { return GetParam(); }

  int64_t between(int64_t least, int64_t most);
  int64_t one_of(std::initializer_list<int64_t> options);
  Floats random_floats(int64_t count, float spread = 1);
  Activation random_activation();
  RandomEpilogue random_epilogue(int64_t count, int64_t columns);

  // Each window holds at least one position of the padded input.
  Slide random_slide(int64_t kernel, int64_t stride, int64_t dilation);

 private:
  std::mt19937 random_{20270102};
};

// Calls visit(pixel, tap, offset) for each tap of each output pixel's window that is inside the
// input, where `offset` is that of the input pixel.
void for_each_tap(const Sweep& sweep, int64_t images,
                  const std::function<void(int64_t, int64_t, int64_t)>& visit);

}  // namespace sprat::kernels
