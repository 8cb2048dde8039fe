// Elementwise steps on bytes.
#include "cpu/quantised.h"

#include <array>

#include "cpu/work.h"
#include "ops/numbers.h"
#include "ops/quantise.h"

namespace sprat::cpu {
namespace {

using kernels::ByteScale;
using kernels::Extremes;
using kernels::QuantisedKernels;

// Calls body(frame, first, count) on ranges of the result's elements.
template <class Body>
Step for_elements(const Site& site, Body body) {
  return {[count = element_count(site.output_shape()), body](const Frame& frame) {
    frame.team.for_ranges(count, kLeastFloats,
                          [&](int64_t begin, int64_t end) { body(frame, begin, end - begin); });
  }};
}

Step bind_quantise(const Site& site, const QuantisedKernels& bytes) {
  return for_elements(site, [&bytes, y = byte_scale(site, "y").value()](const Frame& frame,
                                                                        int64_t at, int64_t count) {
    bytes.quantise(frame.input<float>(0) + at, count, y, frame.output<uint8_t>() + at);
  });
}

Step bind_dequantise(const Site& site, const QuantisedKernels& bytes) {
  return for_elements(site, [&bytes, x = byte_scale(site, "x").value()](const Frame& frame,
                                                                        int64_t at, int64_t count) {
    bytes.dequantise(frame.input<uint8_t>(0) + at, count, x, frame.output<float>() + at);
  });
}

Step bind_add(const Site& site, const QuantisedKernels& bytes) {
  const std::array scales{byte_scale(site, "x").value(), byte_scale(site, "other").value(),
                          byte_scale(site, "y").value()};
  return for_elements(site, [&bytes, scales, bounds = ops::fused_activation(site.node())](
                                const Frame& frame, int64_t at, int64_t count) {
    bytes.add_bytes(frame.input<uint8_t>(0) + at, frame.input<uint8_t>(1) + at, count, scales,
                    bounds, frame.output<uint8_t>() + at);
  });
}

Step bind_dynamic_quantise(const Site& site, const QuantisedKernels& bytes) {
  const int64_t count = element_count(site.input_shape(0));
  const Partition parts(count, kLeastFloats, count < 4 * kLeastFloats ? 1 : site.threads());
  const auto run = [parts, &bytes](const Frame& frame) {
    const auto* x = frame.input<float>(0);
    const std::span found(reinterpret_cast<Extremes*>(frame.scratch), parts.parts());
    frame.team.for_each(parts.parts(), [&](int64_t part, int /*thread*/) {
      found[part] = bytes.extremes(x + parts[part].begin, parts[part].size());
    });
    Extremes all{0, 0};
    for (const Extremes& some : found)
      all = {ops::smaller(all.low, some.low), ops::larger(all.high, some.high)};
    const ops::DynamicScale chosen = ops::dynamic_scale(all.low, all.high);
    frame.team.for_each(parts.parts(), [&](int64_t part, int /*thread*/) {
      const Range range = parts[part];
      bytes.quantise(x + range.begin, range.size(), {false, chosen.zero_point, chosen.scale},
                     frame.output<uint8_t>() + range.begin);
    });
    *frame.output<float>(1) = chosen.scale;
    *frame.output<uint8_t>(2) = chosen.zero_point;
  };
  return {run, parts.parts() * sizeof(Extremes)};
}

}  // namespace

std::optional<ByteScale> byte_scale(const Site& site, const std::string& name) {
  const std::optional<ops::Scale> found = ops::find_scale(site.attributes(), name);
  if (!found) return std::nullopt;
  return ByteScale{found->dtype == DType::kInt8, static_cast<int32_t>(found->zero_point),
                   found->scale};
}

std::optional<Step> bind_quantised(const Site& site, const Kernels& kernels) {
  const Node& node = site.node();
  if (node.is("IntegerLinear") || node.is("IntegerConvNhwc"))
    return bind_integer_product(site, kernels);
  if (node.is("CodedLinear")) return bind_coded_linear(site, kernels);
  if (node.is("QuantiseBytes")) return bind_quantise(site, quantised(kernels));
  if (node.is("DequantiseBytes")) return bind_dequantise(site, quantised(kernels));
  if (node.is("AddBytes")) return bind_add(site, quantised(kernels));
  if (node.is("DynamicQuantizeLinear")) return bind_dynamic_quantise(site, quantised(kernels));
  return std::nullopt;
}

}  // namespace sprat::cpu
