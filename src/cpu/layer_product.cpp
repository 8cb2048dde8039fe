#include "cpu/layer_product.h"

namespace sprat::cpu {
namespace {

// The share of columns in which one or both of two rows, `step` apart, are not zero.
double sample_nonzeros(const kernels::Matrix& x, int64_t step) {
  constexpr int64_t kRun = 8;
  constexpr int64_t kRuns = 48;
  if (x.rows <= step || x.columns < kRun) return 1;
  int64_t zeros = 0;
  for (int64_t run = 1; run <= kRuns; ++run) {
    // Multiples of these irrational numbers spread evenly, and follow no pattern of an image's.
    const auto place = [&](double ratio, int64_t count) {
      const double turns = static_cast<double>(run) * ratio;
      return static_cast<int64_t>((turns - static_cast<int>(turns)) * static_cast<double>(count));
    };
    const float* first = x.data + place(0.7548776662, x.rows - step) * x.row_stride +
                         place(0.5698402910, x.columns - kRun + 1);
    const float* second = first + step * x.row_stride;
    for (int64_t i = 0; i < kRun; ++i) zeros += (first[i] == 0) & (second[i] == 0);
    if (run == 4 && zeros == 0) return 1;
  }
  return 1 - static_cast<double>(zeros) / (kRun * kRuns);
}

}  // namespace

Method LayerProduct::dense_method(int64_t all_rows) const {
  return weights_->balance && has_rows_for_pairs(all_rows) ? Method::kPaired : Method::kDirect;
}

// A weight that is not finite makes NaN of a zero.
bool LayerProduct::can_skip_zeros(int64_t all_rows) const {
  return weights_->is_finite && layout_.groups == 1 && all_rows >= 6 * kernels::kSparseRows &&
         layout_.depth >= kernels::kSparseDepth && layout_.columns >= 3 * kernels_->panel;
}

bool LayerProduct::should_skip_zeros(int64_t all_rows, const kernels::Matrix& input, int64_t step,
                                     double time) const {
  // As shares of a direct product's time: for all rows and columns, and for copying the rows.
  constexpr double kFixed = 0.1;
  constexpr double kWithoutZeros = 1.05;
  const double fixed = kFixed + 8 / static_cast<double>(layout_.columns);
  return time > fixed && can_skip_zeros(all_rows) &&
         fixed + kWithoutZeros * sample_nonzeros(input, step) < time;
}

Blocks LayerProduct::blocks(int64_t all_rows, int threads, Method method) const {
  return {*kernels_, all_rows, layout_.depth, layout_.columns, threads, method};
}

int64_t LayerProduct::scratch_floats(int64_t most_rows) const {
  return std::max(can_skip_zeros(most_rows) ? kernels::sparse_floats(most_rows, layout_.depth) : 0,
                  dense_method(most_rows) == Method::kPaired
                      ? kernels::balanced_floats(most_rows, layout_.depth)
                      : 0);
}

void LayerProduct::multiply(const Rows& rows, int64_t group, Range columns, Method method,
                            float* scratch) const {
  const int64_t first = group * layout_.columns + columns.begin;
  kernels::Product product{.a = rows.a,
                           .a_stride = rows.a_stride,
                           .panels = weights_->group(group) + columns.begin * layout_.depth,
                           .c = rows.c + first,
                           .c_stride = layout_.groups * layout_.columns,
                           .rows = rows.count,
                           .depth = layout_.depth,
                           .columns = columns.size(),
                           .epilogue = rows.epilogue.at(first, first)};
  const std::optional<kernels::Balance>& balance = weights_->balance;
  if (method == Method::kPaired) {
    kernels_->balance_rows({rows.a, rows.count, layout_.depth, rows.a_stride}, balance.value(),
                           scratch);
  }
  if (balance) product.use(*balance, first, method == Method::kPaired ? scratch : nullptr);
  if (method == Method::kSparse) return kernels_->multiply_sparse(product, scratch);
  kernels_->multiply(product);
}

}  // namespace sprat::cpu
