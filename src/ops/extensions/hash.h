#pragma once

#include <cstdint>
#include <string_view>

namespace sprat::ops {

// MurmurHash64A, with TensorFlow's seed; or, if `fast`, with the seed of GCC's std::hash, which
// onnxruntime-extensions uses for that. Spelt out, so that it is the same with any compiler.
inline uint64_t hash_text(std::string_view text, bool fast) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto mix = [](uint64_t x) { return x ^ (x >> 47); };
  uint64_t hash = (fast ? 0xc70f6907 : 0xdecafcaffe) ^ (text.size() * kFactor);
  while (!text.empty()) {
    uint64_t word = 0;
    const size_t length = text.copy(reinterpret_cast<char*>(&word), sizeof(word));
    hash = (hash ^ (length == sizeof(word) ? mix(word * kFactor) * kFactor : word)) * kFactor;
    text.remove_prefix(length);
  }
  return mix(mix(hash) * kFactor);
}

}  // namespace sprat::ops
