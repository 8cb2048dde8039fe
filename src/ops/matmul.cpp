#include "core/strided.h"
#include "ops/product.h"
#include "ops/rules.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

// The tiles of a product of [rows, depth] and [depth, columns].
struct Tiling {
  int64_t rows;
  int64_t columns;
  int64_t depth;

  int64_t count() const { return divide_up(rows, kTileRows) * divide_up(columns, kTileColumns); }

  // Calls store(row, column, sum) for the elements of one tile.
  template <class T, class Store>
  void multiply(int64_t tile, const Matrix<T>& a, const Matrix<T>& b, const Store& store) const {
    const int64_t across = divide_up(columns, kTileColumns);
    const int64_t top = tile / across * kTileRows;
    const int64_t left = tile % across * kTileColumns;
    const TileSize size{std::min(kTileRows, rows - top), std::min(kTileColumns, columns - left),
                        depth};
    multiply_tile(
        size, a.from(top, 0),
        [&](int64_t k, T* target) {
          for (int64_t j = 0; j < size.columns; ++j) target[j] = b.at(k, left + j);
        },
        [&](int64_t i, int64_t j, Total<T> sum) { store(top + i, left + j, sum); });
  }
};

template <size_t N>
std::array<int64_t, N> offsets_of(const StridedLoop<N>& loop, int64_t element) {
  std::array<int64_t, N> result{};
  loop.for_each_row(element, element + 1, [&](const auto& at, int64_t /*length*/) { result = at; });
  return result;
}

[[noreturn]] void refuse_shapes(const Node& node) {
  fail(Fault::kInput, "cannot multiply shapes {} and {}", to_string(node.input(0)->shape),
       to_string(node.input(1)->shape));
}

// The axes in front of a matrix; a vector has none.
template <class Size>
std::span<const Size> batch_axes(const std::vector<Size>& shape) {
  return std::span(shape).first(std::max<size_t>(shape.size(), 2) - 2);
}

void infer_matmul(Node& node) {
  const Value& a = *node.input(0);
  const Value& b = *node.input(1);
  expect_type<WideTypes>(a);
  expect_same_type(a, &b);
  if (a.rank() == 0 || b.rank() == 0 || a.shape.back() != b.shape[batch_axes(b.shape).size()]) {
    refuse_shapes(node);
  }
  Dims shape = broadcast(batch_axes(a.shape), batch_axes(b.shape));
  if (a.rank() > 1) shape.push_back(a.shape[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.shape.back());
  node.output()->set_type(a.dtype, std::move(shape));
}

Step bind_matmul(const Site& site) {
  const Shape a = site.input_shape(0);
  const Shape b = site.input_shape(1);
  const Tiling tiling{.rows = a.size() > 1 ? a[a.size() - 2] : 1,
                      .columns = b.size() > 1 ? b.back() : 1,
                      .depth = a.back()};
  Shape batch = site.output_shape();
  batch.resize(std::max(batch_axes(a).size(), batch_axes(b).size()));
  const StridedLoop<2> pairs(batch, {broadcast_strides(batch_axes(a), batch.size()),
                                     broadcast_strides(batch_axes(b), batch.size())});
  return WideTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[tiling, pairs](const Frame& frame) {
      const int64_t tiles = tiling.count();
      frame.team.for_each(pairs.count() * tiles, [&](int64_t task, int /*thread*/) {
        const int64_t pair = task / tiles;
        const StridedLoop<2>::Offsets at = offsets_of(pairs, pair);
        const T* left = frame.input<T>(0) + at[0] * tiling.rows * tiling.depth;
        const T* right = frame.input<T>(1) + at[1] * tiling.depth * tiling.columns;
        T* y = frame.output<T>() + pair * tiling.rows * tiling.columns;
        tiling.multiply<T>(task % tiles, {left, tiling.depth, 1}, {right, tiling.columns, 1},
                           [&](int64_t i, int64_t j, Total<T> sum) {
                             y[i * tiling.columns + j] = static_cast<T>(sum);
                           });
      });
    }};
  });
}

void infer_gemm(Node& node) {
  const Value& a = *node.input(0);
  const Value& b = *node.input(1);
  expect_type<WideTypes>(a);
  for (const Value* input : node.inputs) expect_same_type(a, input);
  Dims shape = a.shape;
  if (a.rank() > 1 && flag(node.attributes, "transA")) std::swap(shape.back(), shape.end()[-2]);
  const size_t b_depth = flag(node.attributes, "transB") ? 1 : 0;
  if (a.rank() == 0 || b.rank() != 2 || shape.back() != b.shape[b_depth]) refuse_shapes(node);
  shape.back() = b.shape[1 - b_depth];
  expect_broadcasts_to(node.input(2), shape);
  node.output()->set_type(a.dtype, std::move(shape));
}

// Integers stay exact, and wrap round, unless a factor has a fraction.
template <class T>
T scaled_sum(double alpha, Total<T> sum, double beta, T bias) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(alpha * sum + beta * bias);
  } else if (alpha != std::trunc(alpha) || beta != std::trunc(beta)) {
    return convert<T>(alpha * static_cast<double>(static_cast<T>(sum)) +
                      beta * static_cast<double>(bias));
  } else {
    return static_cast<T>(convert<int64_t>(alpha) * sum +
                          convert<int64_t>(beta) * static_cast<Total<T>>(bias));
  }
}

Step bind_gemm(const Site& site) {
  const Attributes& attributes = site.attributes();
  const double alpha = attributes.get<float>("alpha", 1);
  const double beta = site.has_input(2) ? attributes.get<float>("beta", 1) : 0;
  const bool flips_b = flag(attributes, "transB");
  Shape shape = site.output_shape();
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  const Tiling tiling{shape.end()[-2], shape.back(), site.input_shape(1)[flips_b ? 1 : 0]};
  // Strides between rows and between columns, after those of any batch axes.
  const Shape a = flag(attributes, "transA") ? Shape{1, tiling.rows} : Shape{tiling.depth, 1};
  const Shape b = flips_b ? Shape{1, tiling.depth} : Shape{tiling.columns, 1};
  const Shape c = broadcast_strides(beta != 0 ? site.input_shape(2) : Shape{}, shape.size());
  const StridedLoop<1> biases(batch_axes(shape), {c});
  return WideTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      const int64_t tiles = tiling.count();
      frame.team.for_each(biases.count() * tiles, [&](int64_t task, int /*thread*/) {
        const int64_t item = task / tiles;
        const T* left = frame.input<T>(0) + item * tiling.rows * tiling.depth;
        const Matrix<T> bias{frame.input<T>(2) + offsets_of(biases, item)[0], c.end()[-2],
                             c.back()};
        T* y = frame.output<T>() + item * tiling.rows * tiling.columns;
        tiling.multiply<T>(task % tiles, {left, a[0], a[1]}, {frame.input<T>(1), b[0], b[1]},
                           [&](int64_t i, int64_t j, Total<T> sum) {
                             y[i * tiling.columns + j] =
                                 scaled_sum<T>(alpha, sum, beta, beta != 0 ? bias.at(i, j) : 0);
                           });
      });
    }};
  });
}

constexpr std::array kOperators{
    Operator{.name = "MatMul",
             .inputs = {2, 2},
             .infer = infer_matmul,
             .bind = bind_matmul,
             .work = product_work},
    Operator{.name = "Gemm",
             .inputs = {2, 3},
             .attributes = "alpha beta transA transB",
             .infer = infer_gemm,
             .bind = bind_gemm,
             .work = product_work},
};

}  // namespace

std::span<const Operator> matmul_operators() { return kOperators; }

}  // namespace sprat::ops
