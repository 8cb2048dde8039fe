// Elementwise steps on bytes.
#include "cpu/quantised.h"

#include <array>

#include "cpu/rows.h"
#include "cpu/work.h"
#include "ops/lanes.h"
#include "ops/numbers.h"
#include "ops/quantise.h"
#include "ops/result_types.h"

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

}  // namespace

std::optional<Step> bind_quantise_bytes(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  return for_elements(site, [&bytes, y = byte_scale(site, "y").value()](const Frame& frame,
                                                                        int64_t at, int64_t count) {
    bytes.quantise(frame.input<float>(0) + at, count, y, frame.output<uint8_t>() + at);
  });
}

std::optional<Step> bind_dequantise_bytes(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  return for_elements(site, [&bytes, x = byte_scale(site, "x").value()](const Frame& frame,
                                                                        int64_t at, int64_t count) {
    bytes.dequantise(frame.input<uint8_t>(0) + at, count, x, frame.output<float>() + at);
  });
}

// QuantizeLinear or DequantizeLinear with a scale for each place on an axis, or one that is data.
std::optional<Step> bind_scales_by_axis(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  const bool quantises = site.node().op->name == "QuantizeLinear";
  constexpr int64_t kShortestRun = 16;
  const DType coded = quantises ? site.output_dtype() : site.input_dtype(0);
  const DType real = quantises ? site.input_dtype(0) : site.output_dtype();
  if (!ops::ByteTypes::contains(coded) || real != DType::kFloat32 || site.input_dtype(1) != real ||
      (site.has_input(2) && site.input_dtype(2) != coded) ||
      site.attributes().get<int64_t>("block_size") != 0 ||
      ops::named_type(site.node(), "precision", real) != real) {
    return std::nullopt;
  }
  const Shape shape = site.output_shape();
  const ops::Lanes lanes = element_count(site.input_shape(1)) == 1
                               ? ops::Lanes(shape, 0, 0)
                               : ops::Lanes(shape, site.attributes().get<int64_t>("axis"));
  if (lanes.inner < kShortestRun) return std::nullopt;
  return for_elements(site, [=, &bytes](const Frame& frame, int64_t at, int64_t count) {
    for (const int64_t end = at + count; at < end; at += count) {
      count = std::min(end - at, lanes.inner - at % lanes.inner);
      const int64_t place = at / lanes.inner % lanes.length;
      const uint8_t byte = frame.input(2) != nullptr ? frame.input<uint8_t>(2)[place] : 0;
      const bool is_signed = coded == DType::kInt8;
      const ByteScale scale{is_signed, is_signed ? static_cast<int8_t>(byte) : byte,
                            frame.input<float>(1)[place]};
      quantises
          ? bytes.quantise(frame.input<float>(0) + at, count, scale, frame.output<uint8_t>() + at)
          : bytes.dequantise(frame.input<uint8_t>(0) + at, count, scale,
                             frame.output<float>() + at);
    }
  });
}

std::optional<Step> bind_look_up_bytes(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  return for_elements(site, [&bytes](const Frame& frame, int64_t at, int64_t count) {
    bytes.look_up_bytes(frame.input<uint8_t>(1), frame.input<uint8_t>(0) + at, count,
                        frame.output<uint8_t>() + at);
  });
}

std::optional<Step> bind_mean_of_bytes(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  const int64_t planes = element_count(site.output_shape());
  const int64_t count = element_count(site.input_shape(0)) / planes;
  return Step{[=, &bytes, x = byte_scale(site, "x").value()](const Frame& frame) {
    frame.team.for_ranges(planes, grain_for(count / 8), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t sum = bytes.sum_bytes(frame.input<uint8_t>(0) + i * count, count, x.flip()) -
                            count * x.unsigned_zero_point();
        frame.output<float>()[i] =
            static_cast<float>(static_cast<double>(sum) * x.scale / static_cast<double>(count));
      }
    });
  }};
}

std::optional<Step> bind_combine_bytes(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
  const std::array scales{byte_scale(site, "x").value(), byte_scale(site, "other").value(),
                          byte_scale(site, "y").value()};
  return for_elements(site, [&bytes, scales, multiplies = site.node().is("MulBytes"),
                             bounds = ops::fused_activation(site.node())](
                                const Frame& frame, int64_t at, int64_t count) {
    bytes.combine_bytes(multiplies, frame.input<uint8_t>(0) + at, frame.input<uint8_t>(1) + at,
                        count, scales, bounds, frame.output<uint8_t>() + at);
  });
}

std::optional<Step> bind_dynamic_quantise(const Site& site, const Kernels& kernels) {
  const QuantisedKernels& bytes = quantised(kernels);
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
  return Step{run, parts.parts() * sizeof(Extremes)};
}

std::optional<ByteScale> byte_scale(const Site& site, const std::string& name) {
  const std::optional<ops::Scale> found = ops::find_scale(site.attributes(), name);
  if (!found) return std::nullopt;
  return ByteScale{found->dtype == DType::kInt8, static_cast<int32_t>(found->zero_point),
                   found->scale};
}

std::optional<RowLayer> dequantise_rows(const Site& site, const Kernels& kernels) {
  if (site.node().output()->rank() != 4) return std::nullopt;
  RowLayer layer = pixel_by_pixel(site, site.output_shape()[3]);
  layer.input_bytes = 1;
  layer.run = [&bytes = quantised(kernels), x = byte_scale(site, "x").value(),
               count = layer.row_floats()](const RowCall& row) {
    bytes.dequantise(reinterpret_cast<const uint8_t*>(row.input) + row.y * count, count, x,
                     row.output);
  };
  return layer;
}

std::optional<RowLayer> quantise_rows(const Site& site, const Kernels& kernels) {
  if (site.node().output()->rank() != 4) return std::nullopt;
  RowLayer layer = pixel_by_pixel(site, site.output_shape()[3]);
  layer.output_bytes = 1;
  layer.run = [&bytes = quantised(kernels), y = byte_scale(site, "y").value(), sweep = layer.sweep,
               count = layer.row_floats()](const RowCall& row) {
    bytes.quantise(row.input + row.ring(sweep).row_offset(row.y), count, y,
                   reinterpret_cast<uint8_t*>(row.output));
  };
  return layer;
}

}  // namespace sprat::cpu
