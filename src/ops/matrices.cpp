// Operators on stacks of matrices, other than the plain product.
#include <algorithm>
#include <numeric>

#include "ops/checks.h"
#include "ops/pace.h"
#include "ops/product.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

void infer_det(Node& node) {
  const Value& x = *node.input(0);
  expect_type<FloatTypes>(x);
  expect_rank_at_least(x, 2);
  if (x.shape.back() != x.shape.rbegin()[1]) {
    fail(Fault::kInput, "shape {} does not end in a square", to_string(x.shape));
  }
  node.output()->set_type(x.dtype, {x.shape.begin(), x.shape.end() - 2});
}

// By Gaussian elimination with partial pivoting, which overwrites the matrix. The exponent is kept
// apart, so that only the result can overflow.
double determinant(double* matrix, int64_t n, Pace pace) {
  double fraction = 1;
  int exponent = 0;
  for (int64_t k = 0; k < n; ++k) {
    double* top = matrix + k * n;
    double* pivot = top;
    for (double* row = top; row < matrix + n * n; row += n) {
      if (std::abs(row[k]) > std::abs(pivot[k]) || std::isnan(row[k])) pivot = row;
    }
    if (pivot != top) std::swap_ranges(top, top + n, pivot);
    int more = 0;
    fraction = std::frexp(fraction * (pivot != top ? -top[k] : top[k]), &more);
    exponent += more;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      const double factor = top[k] != 0 ? row[k] / top[k] : 0;
      for (int64_t j = k + 1; j < n; ++j) row[j] -= factor * top[j];
    }
    pace.spend((n - k) * (n - k));
  }
  return std::ldexp(fraction, exponent);
}

Step bind_det(const Site& site) {
  const int64_t n = site.input_shape(0).back();
  const int64_t count = element_count(site.output_shape());
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    const auto run = [=](const Frame& frame) {
      frame.team.for_each(count, [&](int64_t i, int thread) {
        double* matrix = reinterpret_cast<double*>(frame.scratch) + thread * n * n;
        std::copy_n(frame.input<T>(0) + i * n * n, n * n, matrix);
        frame.output<T>()[i] = static_cast<T>(determinant(matrix, n, Pace(frame.team)));
      });
    };
    return Step{run, byte_size(DType::kFloat64, Shape{site.threads(), n, n})};
  });
}

void infer_grouped_matmul(Node& node) {
  const Value& x = *node.input(0);
  const Value& weights = *node.input(1);
  const Value& groups = *node.input(2);
  expect_floats(node, {2});
  expect_type<IndexTypes>(groups);
  expect_rank(&x, 2);
  expect_rank(&weights, 3);
  expect_rank(&groups, 2);
  const bool flips = flag(node.attributes, "transB");
  const Dim columns = weights.shape[flips ? 1 : 2];
  expect_shape(&x, {groups.shape[0], weights.shape[flips ? 2 : 1]});
  expect_shape(node.input(3), {weights.shape[0], columns});
  node.output()->set_type(x.dtype, {groups.shape[0], groups.shape[1], columns});
}

// The rows that chose one group are gathered, so that its weights are read once for many of them.
template <class T, class Index>
struct GroupedProduct {
  Shape output;
  int64_t groups;
  int64_t depth;
  bool flips;

  void operator()(const Frame& frame) const {
    const auto* chosen = frame.input<Index>(2);
    const std::span<int64_t> order(reinterpret_cast<int64_t*>(frame.scratch),
                                   output[0] * output[1]);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int64_t a, int64_t b) { return chosen[a] < chosen[b]; });
    T* rows = reinterpret_cast<T*>(order.data() + order.size());
    Pace pace(frame.team);
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
      const int64_t group = chosen[order[first]];
      if (group < 0 || group >= groups) {
        fail(Fault::kInput, "group {} is chosen, but there are {}", group, groups);
      }
      for (; end < std::min(order.size(), first + kTileRows) && chosen[order[end]] == group;
           ++end) {
        std::copy_n(frame.input<T>(0) + order[end] / output[1] * depth, depth,
                    rows + (end - first) * depth);
      }
      multiply(frame, group, rows, order.subspan(first, end - first));
      pace.spend(static_cast<int64_t>(end - first) * depth * kTileColumns);
    }
  }

  void multiply(const Frame& frame, int64_t group, const T* rows,
                std::span<const int64_t> targets) const {
    const int64_t columns = output[2];
    const Matrix<T> b{frame.input<T>(1) + group * depth * columns, flips ? 1 : columns,
                      flips ? depth : 1};
    const T* bias = frame.input<T>(3);
    frame.team.for_each(divide_up(columns, kTileColumns), [&](int64_t tile, int /*thread*/) {
      const int64_t left = tile * kTileColumns;
      const int64_t width = std::min(kTileColumns, columns - left);
      multiply_tile<T>(
          {std::ssize(targets), width, depth}, {rows, depth, 1},
          [&](int64_t k, T* target) {
            for (int64_t j = 0; j < width; ++j) target[j] = b.at(k, left + j);
          },
          [&](int64_t i, int64_t j, double sum) {
            frame.output<T>()[targets[i] * columns + left + j] =
                static_cast<T>(bias != nullptr ? sum + bias[group * columns + left + j] : sum);
          });
    });
  }
};

Step bind_grouped_matmul(const Site& site) {
  const int64_t depth = site.input_shape(0)[1];
  const size_t scratch_bytes = checked_add(byte_size(DType::kInt64, site.input_shape(2)),
                                           byte_size(site.output_dtype(), Shape{kTileRows, depth}));
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return IndexTypes::dispatch(site.input_dtype(2), [&]<class Index>(Index) {
      return Step{GroupedProduct<T, Index>{site.output_shape(), site.input_shape(1)[0], depth,
                                           flag(site.attributes(), "transB")},
                  scratch_bytes};
    });
  });
}

constexpr std::array kOperators{
    Operator{.name = "Det", .infer = infer_det, .bind = bind_det, .work = quadratic_work},
    Operator{.name = "GroupedMatMul",
             .inputs = {3, 4},
             .attributes = "transB",
             .infer = infer_grouped_matmul,
             .bind = bind_grouped_matmul,
             .work = quadratic_work},
};

}  // namespace

std::span<const Operator> matrix_operators() { return kOperators; }

}  // namespace sprat::ops
