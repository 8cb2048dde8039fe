#include "ops/coded_weights.h"

#include <bit>

#include "ops/attribute_checks.h"
#include "ops/definition.h"
#include "ops/product.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

// The numbers of bitsandbytes' two 4-bit types.
constexpr std::array<float, 16> kFp4{
    0.0F,  0.005208333333F,  0.66666667F,  1.0F,  0.33333333F,  0.5F,  0.16666667F,  0.25F,
    -0.0F, -0.005208333333F, -0.66666667F, -1.0F, -0.33333333F, -0.5F, -0.16666667F, -0.25F};
constexpr std::array<float, 16> kNf4{-1.0F,          -0.6961928010F, -0.5250730515F, -0.3949174881F,
                                     -0.2844413817F, -0.1847734302F, -0.0910500363F, 0.0F,
                                     0.0795802996F,  0.1609302014F,  0.2461123019F,  0.3379152417F,
                                     0.4407098293F,  0.5626170039F,  0.7229568362F,  1.0F};

constexpr size_t kZeroPoints = 3;
constexpr size_t kBias = 5;

void expect_count(const Value* value, DType dtype, const Dim& count) {
  if (value == nullptr) return;
  if (value->dtype != dtype) refuse_type(*value);
  if (product(value->shape) != count) {
    fail(Fault::kModel, "tensor \"{}\" has shape {}, but must have {} elements", value->name,
         to_string(value->shape), count.example());
  }
}

void infer_coded(Node& node) {
  const CodedWeights weights = CodedWeights::of(node.attributes);
  const Value& x = *node.input(0);
  expect_type<Types<float>>(x);
  if (x.rank() == 0 || x.shape.back() != weights.depth) {
    fail(Fault::kInput, "cannot multiply shape {} by weights of {} rows", to_string(x.shape),
         weights.depth);
  }
  if (node.input(4) != nullptr) fail(Fault::kModel, "input \"g_idx\" is not supported");
  const Dim codes = Dim(weights.columns) * weights.index(0, 1);
  expect_count(node.input(1), DType::kUint8, ceil_div(codes * weights.bits, 8));
  expect_count(node.input(2), DType::kFloat32, ceil_div(codes, weights.block));
  if (const Value* zero_points = node.input(kZeroPoints)) {
    const bool is_packed = zero_points->dtype == DType::kUint8;
    expect_count(zero_points, is_packed ? DType::kUint8 : DType::kFloat32,
                 Dim(weights.columns) * divide_up<int64_t>(weights.blocks_per_column(),
                                                           is_packed ? 8 / weights.bits : 1));
  }
  expect_count(node.input(kBias), DType::kFloat32, weights.columns);
  Dims shape = x.shape;
  shape.back() = weights.columns;
  node.output()->set_type(x.dtype, std::move(shape));
}

Step bind_coded(const Site& site) {
  const CodedWeights weights = CodedWeights::of(site.attributes());
  const int64_t rows = element_count(site.output_shape()) / weights.columns;
  const int64_t across = divide_up(weights.columns, kTileColumns);
  const auto multiply = [=, zero_type = dtype_if_present(site, kZeroPoints)](
                            const Frame& frame, int64_t top, int64_t left) {
    const TileSize size{std::min(kTileRows, rows - top),
                        std::min(kTileColumns, weights.columns - left), weights.depth};
    const auto* bias = frame.input<float>(kBias);
    multiply_tile<float>(
        size, {frame.input<float>(0) + top * size.depth, size.depth, 1},
        [&](int64_t k, float* target) {
          for (int64_t j = 0; j < size.columns; ++j) {
            const int64_t index = weights.index(k, left + j);
            const int code = weights.code(frame.input<uint8_t>(1), index);
            const float number = weights.table != nullptr
                                     ? weights.table[code]
                                     : static_cast<float>(code) -
                                           weights.zero_point(frame.input(kZeroPoints), zero_type,
                                                              left + j, k / weights.block);
            target[j] = number * frame.input<float>(2)[index / weights.block];
          }
        },
        [&](int64_t i, int64_t j, double sum) {
          frame.output<float>()[(top + i) * weights.columns + left + j] =
              static_cast<float>(bias != nullptr ? sum + bias[left + j] : sum);
        });
  };
  return {[=](const Frame& frame) {
    frame.team.for_each(divide_up(rows, kTileRows) * across, [&](int64_t tile, int /*thread*/) {
      multiply(frame, tile / across * kTileRows, tile % across * kTileColumns);
    });
  }};
}

// "accuracy_level" allows less precise arithmetic, but does not ask for it.
constexpr std::array kOperators{
    Operator{.domain = kMicrosoft,
             .name = "MatMulNBits",
             .inputs = {3, 6},
             .attributes = "K N accuracy_level bits block_size weight_prepacked",
             .infer = infer_coded,
             .bind = bind_coded,
             .work = product_work,
             .check = by_reading<CodedWeights::of>},
    Operator{.domain = kMicrosoft,
             .name = "MatMulBnb4",
             .inputs = {3, 3},
             .attributes = "K N block_size quant_type training_mode transB",
             .infer =
                 [](Node& node) {
                   node.attributes.get<int64_t>("quant_type");
                   infer_coded(node);
                 },
             .bind = bind_coded,
             .work = product_work,
             .check = by_reading<CodedWeights::of>},
};

}  // namespace

CodedWeights CodedWeights::of(const Attributes& attributes) {
  const auto number = [&](std::string_view name) { return attributes.get<int64_t>(name); };
  CodedWeights weights{number("K"), number("N"), attributes.get<int64_t>("bits", 4),
                       number("block_size"), nullptr};
  if (weights.depth < 1 || weights.columns < 1) fail(Fault::kModel, "K and N must be positive");
  if (weights.bits != 2 && weights.bits != 4 && weights.bits != 8) {
    fail(Fault::kModel, "bits is {}, but must be 2, 4 or 8", weights.bits);
  }
  if (weights.block < 16 || !std::has_single_bit(static_cast<uint64_t>(weights.block))) {
    fail(Fault::kModel, "block_size is {}, but must be a power of two from 16 up", weights.block);
  }
  round_up(weights.depth, weights.block);
  if (flag(attributes, "weight_prepacked"))
    fail(Fault::kModel, "weight_prepacked is not supported");
  if (!flag(attributes, "transB", true)) fail(Fault::kModel, "transB = 0 is not supported");
  if (attributes.has("quant_type")) {
    if (number("quant_type") != 0 && number("quant_type") != 1)
      fail(Fault::kModel, "quant_type must be 0 or 1");
    weights.table = number("quant_type") == 0 ? kFp4.data() : kNf4.data();
  }
  return weights;
}

float CodedWeights::zero_point(const void* zero_points, DType dtype, int64_t column,
                               int64_t block_index) const {
  if (zero_points == nullptr) return static_cast<float>(1 << (bits - 1));
  if (dtype == DType::kFloat32)
    return static_cast<const float*>(zero_points)[column * blocks_per_column() + block_index];
  return static_cast<float>(code(static_cast<const uint8_t*>(zero_points),
                                 column * round_up(blocks_per_column(), 8 / bits) + block_index));
}

std::span<const Operator> coded_weight_operators() { return kOperators; }

}  // namespace sprat::ops
