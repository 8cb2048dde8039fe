// Doing with a file what a user would. Any of Sprat's errors is a fine outcome, but for an internal
// one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::fuzz {

// The most bytes in an input, or a weight, that the fuzzer makes. More would only slow it down.
inline constexpr int64_t kLargestTensor = 1 << 20;

inline constexpr uint64_t kMemoryLimit = 16 << 20;

// Each in a block of its exact size, so that a read past the end is seen.
struct Elements {
  sprat_dtype dtype = SPRAT_UNDEFINED;
  std::vector<int64_t> shape = {};
  std::vector<char> bytes = {};
  std::vector<std::vector<char>> strings = {};
};

using Feed = std::map<std::string, Elements>;

// The number of elements, or -1 if that is more than the fuzzer makes.
int64_t count_if_small(const std::vector<int64_t>& shape, size_t element_size);

// Inspects the source, and runs it on each feed, optimised and plain. An input that a feed lacks is
// made up. No source is allowed native code.
void exercise(const Source& source, const std::vector<Feed>& feeds = {{}, {}});

// Reads every element of every result.
void run_once(const Model& model, Model::Inputs inputs);

void abort_if_internal(const Error& error);

template <class Body>
void tolerate_refusal(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    abort_if_internal(error);
  }
}

}  // namespace sprat::fuzz
