#pragma once

#include <cstdint>
#include <vector>

namespace sprat::ops::text {

// One that stands for no text, such as [CLS], begins and ends at zero.
struct Token {
  int32_t id = 0;
  uint32_t begin = 0;  // Bytes into the text.
  uint32_t end = 0;
};

using Tokens = std::vector<Token>;

}  // namespace sprat::ops::text
