// The SIMD kernels for quantised tensors, beside those of kernels.h and chosen with them.
#pragma once

#include <array>

#include "kernels/kernels.h"

namespace sprat::kernels {

// How bytes, uint8 or int8, stand for the numbers (byte - zero_point) * scale.
struct ByteScale {
  bool is_signed = false;
  int32_t zero_point = 0;
  float scale = 1;

  // An int8 with its top bit flipped is a uint8 that is greater by 128, so one loop serves both.
  int32_t flip() const { return is_signed ? 128 : 0; }
  int32_t unsigned_zero_point() const { return zero_point + flip(); }
};

// Rows of weights that are multiplied at once.
inline constexpr int64_t kQuad = 4;

// AVX2 sums each two neighbouring products of a uint8 and an int8 in 16 bits, where they could
// saturate. They cannot if the two weights sum to no more than this, either way.
inline constexpr int kMostPairSum = 128;

// Integer weights as panels of Kernels::panel columns. A panel is the sum of a list of steps, each
// with int8 weights for kQuad rows, whose pairs are within kMostPairSum. Most quads are one step;
// where a weight or a pair is too large, further steps for the same rows make up the rest.
struct QuadPanels {
  const int64_t* starts;  // Each panel's first step, and then the number of steps.
  const int32_t* rows;    // Each step's first row.
  const int8_t* weights;  // [step][column][kQuad]
  const int32_t* sums;    // Of each column, filled out to whole panels.
};

// Moves as much of `rest`, which is [column][kQuad], into one step as it may hold. Returns whether
// that was everything.
bool take_step(std::span<int16_t> rest, int8_t* step);

// sums = (a - zero_point) b + offsets, exactly, wrapping round in 32 bits. The result is those
// sums; or, given scales, epilogue(sums * scales); or, given also `quantised`, that as bytes.
struct IntegerProduct {
  const uint8_t* a;
  int64_t a_stride;  // Rows are read in whole quads.
  int32_t zero_point;
  QuadPanels b;
  int64_t rows;
  int64_t columns;
  void* c;
  int64_t c_stride;

  // One for each column. Any may be null.
  const int32_t* offsets = nullptr;
  RowOperand scales = {};
  Epilogue epilogue = {};
  const ByteScale* quantised = nullptr;  // Then the only activation is a clamp.
};

// One panel of weights of 2, 4 or 8 bits. A weight is table[code] * scale or, if there is no
// table, (code - zero_point) * scale.
struct CodedPanel {
  const uint8_t* codes;      // [byte][column]. A byte holds neighbouring rows, lowest bits first.
  const float* scales;       // [block][column]
  const float* zero_points;  // Likewise; or null, for half the codes' range.
  const float* table;
  int64_t bits;
  int64_t block;  // Rows that share a scale: a multiple of 8.
  int64_t blocks;
};

// The least and the greatest of 0 and some numbers; NaN if any of them is.
struct Extremes {
  float low;
  float high;
};

using MultiplyIntegers = void(const IntegerProduct& product);

// These give the bits that QuantizeLinear and DequantizeLinear give.
using Quantise = void(const float* x, int64_t count, const ByteScale& scale, uint8_t* y);
using Dequantise = void(const uint8_t* x, int64_t count, const ByteScale& scale, float* y);

// Dequantises two tensors, adds them, clamps the sum if `bounds` says so, and quantises it.
using AddBytes = void(const uint8_t* a, const uint8_t* b, int64_t count,
                      const std::array<ByteScale, 3>& scales, const Activation& bounds, uint8_t* y);

using FindExtremes = Extremes(const float* x, int64_t count);

// Writes the panel as Kernels::pack would.
using DecodePanel = void(const CodedPanel& panel, float* weights);

// The product of one row of `blocks * block` numbers and the panel, without storing its weights.
using MultiplyCoded = void(const float* a, const CodedPanel& panel, float* sums);

struct QuantisedKernels {
  MultiplyIntegers* multiply;
  Quantise* quantise;
  Dequantise* dequantise;
  AddBytes* add_bytes;
  FindExtremes* extremes;
  DecodePanel* decode_panel;
  MultiplyCoded* multiply_coded;
};

// Those for the same instruction set, and so with the same width of panel.
const QuantisedKernels& quantised(const Kernels& kernels);

}  // namespace sprat::kernels
