#include "ops/live_tokens.h"

#include <array>

#include "graph/graph.h"

namespace sprat::ops {
namespace {

void infer_live_tokens(Node& node) {
  constexpr int64_t kNumbers = sizeof(LiveRun) / sizeof(int64_t);
  node.output()->set_type(DType::kInt64, {1 + kNumbers * node.attributes.get<Dims>("tokens")[0]});
}

void infer_moved(Node& node) { node.output()->set_type(DType::kFloat32, node.input(0)->shape); }

constexpr std::array kOperators{
    Operator{.domain = kFusedDomain,
             .name = "LiveTokens",
             .inputs = {1, Arity::kAny},
             .infer = infer_live_tokens},
    Operator{.domain = kFusedDomain, .name = "PackTokens", .inputs = {2, 2}, .infer = infer_moved},
    Operator{
        .domain = kFusedDomain, .name = "UnpackTokens", .inputs = {2, 2}, .infer = infer_moved},
};

}  // namespace

std::span<const Operator> live_token_operators() { return kOperators; }

}  // namespace sprat::ops
