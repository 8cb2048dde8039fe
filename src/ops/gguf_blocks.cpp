// DequantizePacked, for the GGUF block formats that need no large codebook.
#include <cmath>
#include <cstring>

#include "core/narrow.h"
#include "ops/attribute_checks.h"
#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

struct Block {
  const uint8_t* bytes;

  float half(int at) const {
    static const NarrowType& type = *NarrowType::find(DType::kFloat16);
    return type.decode(bytes[at] | bytes[at + 1] << 8);
  }
  float signed_byte(int at) const { return static_cast<int8_t>(bytes[at]); }

  // Field i of those from byte `at` on. Each run of `run` bytes gives all its lowest fields first.
  int field(int at, int bits, int run, int i) const {
    const int per_run = run * 8 / bits;
    return bytes[at + i / per_run * run + i % run] >> i % per_run / run * bits & ((1 << bits) - 1);
  }
  int five_bits(int at, int i) const { return field(at + 4, 4, 16, i) | field(at, 1, 1, i) << 4; }
};

float real(int x) { return static_cast<float>(x); }

float nonlinear(int code) {
  constexpr std::array<float, 16> kNumbers{-127, -104, -83, -65, -49, -35, -22, -10,
                                           1,    13,   25,  38,  53,  69,  89,  113};
  return kNumbers[code];
}

// Twice a float4's number; its scale is halved to match.
float doubled_float4(int code) {
  return 2 * NarrowType::find(DType::kFloat4E2M1)->decode(code) + 0.0F;
}

// Q4_K and Q5_K: eight scales and eight minima of six bits each.
float with_minimum(Block b, int i, int code) {
  const int j = i / 32;
  const uint8_t* packed = b.bytes + 4;
  const int scale = j < 4 ? packed[j] & 63 : (packed[j + 4] & 15) | packed[j - 4] >> 6 << 4;
  const int minimum = j < 4 ? packed[j + 4] & 63 : packed[j + 4] >> 4 | packed[j] >> 6 << 4;
  return b.half(0) * real(scale) * real(code) - b.half(2) * real(minimum);
}

float q2_k(Block b, int i) {
  const int both = b.bytes[i / 16];
  return b.half(80) * real(both & 15) * real(b.field(16, 2, 32, i)) - b.half(82) * real(both >> 4);
}

float q3_k(Block b, int i) {
  const int scale = b.field(96, 4, 8, i / 16) | b.field(104, 2, 4, i / 16) << 4;
  return b.half(108) * real(scale - 32) *
         real((b.field(32, 2, 32, i) | b.field(0, 1, 32, i) << 2) - 4);
}

float q6_k(Block b, int i) {
  const int code = b.field(0, 4, 64, i) | b.field(128, 2, 32, i) << 4;
  return b.half(208) * b.signed_byte(192 + i / 16) * real(code - 32);
}

float q8_k(Block b, int i) {
  float scale;
  std::memcpy(&scale, b.bytes, sizeof(scale));
  return scale * b.signed_byte(4 + i);
}

float iq4_xs(Block b, int i) {
  const int scale = b.field(4, 4, 1, i / 32) | b.field(2, 2, 1, i / 32) << 4;
  return b.half(0) * real(scale - 32) * nonlinear(b.field(8, 4, 16, i));
}

// A byte is a fraction of 256, whose digits in base 3 are the codes.
float tq1_0(Block b, int i) {
  constexpr std::array kPowers{1, 3, 9, 27, 81};
  const int start = i < 160 ? 0 : i < 240 ? 32 : 48;
  const int run = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int index = i - 5 * start;
  return b.half(52) *
         real((b.bytes[start + index % run] * kPowers[index / run] & 255) * 3 / 256 - 1);
}

float nvfp4(Block b, int i) {
  const int code = b.bytes[i / 16];
  // The scale is an unsigned float8_e4m3fn, in which NaN means 0 and 255 is a number.
  const float scale = code == 127   ? 0
                      : code == 255 ? 480
                                    : NarrowType::find(DType::kFloat8E4M3Fn)->decode(code & 127);
  return scale / 2 * doubled_float4(b.field(4, 4, 8, i));
}

struct Format {
  std::string_view name;
  int elements;
  int bytes;
  float (*element)(Block b, int i);
};

constexpr auto kFormats = std::to_array<Format>({
    {"gguf:q1_0", 128, 18,
     [](Block b, int i) { return b.field(2, 1, 1, i) != 0 ? b.half(0) : -b.half(0); }},
    {"gguf:q2_0", 64, 18, [](Block b, int i) { return b.half(0) * real(b.field(2, 2, 1, i) - 1); }},
    {"gguf:q4_0", 32, 18,
     [](Block b, int i) { return b.half(0) * real(b.field(2, 4, 16, i) - 8); }},
    {"gguf:q4_1", 32, 20,
     [](Block b, int i) { return b.half(0) * real(b.field(4, 4, 16, i)) + b.half(2); }},
    {"gguf:q5_0", 32, 22, [](Block b, int i) { return b.half(0) * real(b.five_bits(2, i) - 16); }},
    {"gguf:q5_1", 32, 24,
     [](Block b, int i) { return b.half(0) * real(b.five_bits(4, i)) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](Block b, int i) { return b.half(0) * b.signed_byte(2 + i); }},
    {"gguf:q8_1", 32, 36, [](Block b, int i) { return b.half(0) * b.signed_byte(4 + i); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144,
     [](Block b, int i) { return with_minimum(b, i, b.field(16, 4, 32, i)); }},
    {"gguf:q5_k", 256, 176,
     [](Block b, int i) {
       return with_minimum(b, i, b.field(48, 4, 32, i) | b.field(16, 1, 32, i) << 4);
     }},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:iq4_nl", 32, 18,
     [](Block b, int i) { return b.half(0) * nonlinear(b.field(2, 4, 16, i)); }},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66,
     [](Block b, int i) { return b.half(64) * real(b.field(0, 2, 32, i) - 1); }},
    {"gguf:mxfp4", 32, 17,
     [](Block b, int i) {
       return std::ldexp(1.0F, b.bytes[0] - 128) * doubled_float4(b.field(1, 4, 16, i));
     }},
    {"gguf:nvfp4", 64, 36, nvfp4},
});

const Format& format_of(const Attributes& attributes) {
  const auto& name = attributes.get<std::string>("format");
  const auto* found = std::find_if(kFormats.begin(), kFormats.end(),
                                   [&](const Format& format) { return format.name == name; });
  if (found == kFormats.end()) fail(Fault::kModel, "format \"{}\" is not supported", name);
  return *found;
}

DType result_type(const Node& node, size_t /*output*/, InputTypes /*inputs*/) {
  return named_type(node, "output_dtype", DType::kFloat32);
}

void infer_blocks(Node& node) {
  const Format& format = format_of(node.attributes);
  const Value& x = *node.input(0);
  expect_type<Types<uint8_t>>(x);
  const auto& shape = node.attributes.get<Ints>("shape");
  if (shape.empty() || *std::min_element(shape.begin(), shape.end()) < 0 ||
      shape.back() % format.elements != 0) {
    fail(Fault::kModel, "shape {} does not consist of blocks of {}", to_string(shape),
         format.elements);
  }
  const Dims bytes{Dim(element_count(shape) / format.elements) * format.bytes};
  if (x.shape != bytes)
    fail(Fault::kInput, "the input has shape {}, but must have {}", to_string(x.shape),
         to_string(bytes));
  const DType to = result_type(node, 0, {});
  if (to != DType::kFloat32) fail(Fault::kModel, "the result cannot be {}", name_of(to));
  node.output()->set_type(to, to_dims(shape));
}

Step bind_blocks(const Site& site) {
  const Format format = format_of(site.attributes());
  return {[format, blocks = site.input_shape(0)[0] / format.bytes](const Frame& frame) {
    auto* y = frame.output<float>();
    for (int64_t block = 0; block < blocks; ++block) {
      for (int i = 0; i < format.elements; ++i)
        *y++ = format.element({frame.input<uint8_t>(0) + block * format.bytes}, i);
    }
  }};
}

constexpr std::array kOperators{
    Operator{.name = "DequantizePacked",
             .attributes = "format output_dtype shape",
             .infer = infer_blocks,
             .bind = bind_blocks,
             .result_type = result_type,
             .check = by_reading<format_of>},
};

}  // namespace

std::span<const Operator> gguf_block_operators() { return kOperators; }

}  // namespace sprat::ops
