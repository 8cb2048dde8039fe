// The fused operators that only the CPU has. Like the others, they have no plain implementation.
//
// RotatePairs(x [..., 2 * pairs], cosines [..., pairs], sines [..., pairs])
//   RotaryEmbedding of whole heads, with its attribute "interleaved". The angles broadcast.
//
// RmsNorm(x [..., width], scale [width])
//   RMSNormalization along the last axis, with its attribute "epsilon".
//
// LookUpBytes(x, table [256])
//   The table's entry for each byte, taken as a uint8.
//
// MeanOfBytes(x [N, C, ...])
//   GlobalAveragePool of the numbers that x stands for under the Scale "x", with the "shape" given.
#include <array>

#include "graph/graph.h"

namespace sprat::ops {
namespace {

// The result has the first input's shape, and the second one's type.
void infer_like_inputs(Node& node) {
  node.output()->set_type(node.input(1)->dtype, node.input(0)->shape);
}

void infer_mean(Node& node) {
  node.output()->set_type(DType::kFloat32, node.attributes.get<Dims>("shape"));
}

constexpr std::array kOperators{
    Operator{.domain = kFusedDomain,
             .name = "RotatePairs",
             .inputs = {3, 3},
             .infer = infer_like_inputs},
    Operator{.domain = kFusedDomain,
             .name = "LookUpBytes",
             .inputs = {2, 2},
             .infer = infer_like_inputs},
    Operator{
        .domain = kFusedDomain, .name = "RmsNorm", .inputs = {2, 2}, .infer = infer_like_inputs},
    Operator{.domain = kFusedDomain, .name = "MeanOfBytes", .infer = infer_mean},
};

}  // namespace

std::span<const Operator> cpu_fused_operators() { return kOperators; }

}  // namespace sprat::ops
