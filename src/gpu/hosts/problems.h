// The two problems that a vendor's library may solve in place of a kernel.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "core/dtype.h"

namespace sprat::gpu {

// What is applied to a result, in this order, after the bias.
struct Epilogue {
  bool residual = false;
  bool relu = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const Epilogue&) const = default;
};

// y [batch, rows, columns] = x [batch, rows, depth] times weights [batch, depth, columns].
// All operands have one type, float32 or float16. Sums are float32.
struct Product {
  DType dtype = DType::kFloat32;
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t x_batch_stride = 0;  // In elements; 0 repeats one matrix.
  int64_t weights_batch_stride = 0;
  bool transposed = false;  // The weights are [columns, depth].
  Epilogue epilogue;
};

// A library is asked only for float16. Channels last, with weights [filters, kernel height, kernel
// width, channels / groups].
struct Convolution {
  using Pair = std::array<int64_t, 2>;  // Height, then width.

  DType dtype = DType::kFloat32;
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t filters = 0;
  int64_t groups = 1;
  Pair input = {};
  Pair output = {};
  Pair kernel = {};
  Pair strides = {};
  Pair dilations = {};
  Pair pad_begin = {};
  Pair pad_end = {};
  Epilogue epilogue;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const Convolution&) const = default;
};

}  // namespace sprat::gpu
