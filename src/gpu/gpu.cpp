#include "gpu/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gpu/rewrites/rewrites.h"
#include "gpu/steps/binders.h"

namespace sprat::gpu {
namespace {

// Keeps a kernel's parameters within the 1024 bytes that OpenCL guarantees.
constexpr size_t kMostAxes = 8;

// Moving one element through memory takes about as long as this many multiply-adds.
constexpr int64_t kWorkPerElement = 32;

struct Binder {
  std::string_view name;
  void (*bind)(Builder&);
  const char* (*declines)(const Node&) = nullptr;  // The reason, or null.
};

constexpr std::array kBinders{
    Binder{"Formula", bind_formula},
    Binder{"Range", bind_range},
    Binder{"Linear", bind_linear},
    Binder{"MatMul", bind_matmul, unless_float},
    Binder{"ConvNhwc", bind_convolution},
    Binder{"MaxPoolNhwc", bind_pool},
    Binder{"AveragePoolNhwc", bind_pool},
    Binder{"FusedAttention", bind_attention},
    Binder{"Softmax", bind_softmax},
    Binder{"LogSoftmax", bind_softmax},
    Binder{"Softmax-11", bind_softmax},
    Binder{"LogSoftmax-11", bind_softmax},
    Binder{"LayerNormalization", bind_layer_norm, layer_norm_declines},
    Binder{"ArgMax", bind_arg_extreme},
    Binder{"ArgMin", bind_arg_extreme},
    Binder{"CumSum", bind_running_sum, running_sum_declines},
    Binder{"Concat", bind_concat},
    Binder{"Tile", bind_tile},
    Binder{"Trilu", bind_triangle},
    Binder{"Gather", bind_gather},
    Binder{"GatherElements", bind_gather_elements},
    Binder{"GatherND", bind_gather_nd},
    Binder{"Pad", bind_pad},
    Binder{"Resize", bind_resize},
};

const Binder* binder_of(const Node& node) {
  static constexpr Binder kReduction{"", bind_reduction, reduction_declines};
  if (is_reduction(node)) return &kReduction;
  const auto* found = std::find_if(kBinders.begin(), kBinders.end(),
                                   [&](const Binder& binder) { return node.is(binder.name); });
  return found != kBinders.end() ? found : nullptr;
}

// Empty if the device can run the node.
std::string why_not(const Node& node) {
  for (const std::vector<Value*>* values : {&node.inputs, &node.outputs}) {
    for (const Value* value : *values) {
      if (value == nullptr) continue;
      // Until store_halves(), a float16 is the model's own, and kernels would not round as it asks.
      if (stored_type(value->dtype) == nullptr || value->dtype == DType::kFloat16) {
        return fmt::format("GPU kernels do not take {}", name_of(value->dtype));
      }
      if (value->rank() > kMostAxes) return fmt::format("it has more than {} axes", kMostAxes);
    }
  }
  if (can_be_in_formula(node)) return {};
  const Binder* binder = binder_of(node);
  if (binder == nullptr) return "this form of the operator has no GPU kernel";
  const char* reason = binder->declines != nullptr ? binder->declines(node) : nullptr;
  return reason != nullptr ? reason : "";
}

}  // namespace

void report_on_cpu(Device& device, const Node& node, std::string reason) {
  device.report({"node", fmt::format("{} ({})", fmt::join(node.origin, ", "), node.op->name),
                 std::move(reason)});
}

void prepare(Graph& graph, Device& device) {
  for (Node& node : graph.nodes()) {
    if (node.op->flow == Flow::kReshape) continue;
    if (std::string reason = why_not(node); !reason.empty()) {
      report_on_cpu(device, node, std::move(reason));
    } else {
      node.attributes.set(kOnDevice, int64_t{1});
    }
  }
  make_formulas(graph);
  add_transfers(graph);
  if (device.half_precision()) store_halves(graph);
}

Step bind(Device& device, const Site& site, const DimValues& sizes) {
  int64_t elements = 0;
  for (const std::vector<Value*>* values : {&site.node().inputs, &site.node().outputs}) {
    for (const Value* value : *values) {
      const int64_t count = value != nullptr ? element_count(sizes(value->shape)) : 0;
      check_count(count);
      if (count > 0 && !value->constant) elements += count;
    }
  }
  Builder builder(device, site, sizes);
  binder_of(site.node())->bind(builder);
  builder.step().work += elements * kWorkPerElement;
  return std::move(builder.step());
}

}  // namespace sprat::gpu
