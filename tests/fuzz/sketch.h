// A sketch is an ONNX file with two liberties, which keep it short and valid as it is mutated:
// - A weight's data is repeated, or cut, to fit its shape and type.
// - A weight with one of the notes below is an input, and its data is what a run is given.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sprat::fuzz {

inline constexpr std::string_view kInputOfAnyShape = "input";
inline constexpr std::string_view kInputOfOneShape = "fixed input";

// The second run has one size changed throughout, so that a program is bound again.
void run_sketch(std::string_view sketch);

std::string mutate_sketch(std::string_view sketch, unsigned seed);

// The second graph, with the first one's output in place of one of its inputs.
std::string chain_sketches(std::string_view first, std::string_view second, unsigned seed);

}  // namespace sprat::fuzz
