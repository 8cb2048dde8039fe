// Finds a further table of kernels for the instruction set that a Kernels is for.
#pragma once

#include <array>
#include <string_view>

#include "kernels/kernels.h"

// `table` names a function that each target defines, which returns a pointer to its table.
#define SPRAT_TABLE_BESIDE(kernels, table)                                              \
  table_beside(kernels,                                                                 \
               {HWY_CHOOSE_AVX3(table), HWY_CHOOSE_AVX2(table), HWY_CHOOSE_SSE4(table), \
                HWY_CHOOSE_NEON(table)},                                                \
               HWY_CHOOSE_FALLBACK(table))

namespace sprat::kernels {

template <class Table>
const Table& table_beside(const Kernels& kernels,
                          const std::type_identity_t<std::array<const Table* (*)(), 4>>& tables,
                          const Table* (*fallback)()) {
  constexpr std::array<std::string_view, 4> kNames{"avx512", "avx2", "sse4", "neon"};
  for (size_t i = 0; i < tables.size(); ++i) {
    if (kNames[i] == kernels.name) return *tables[i]();
  }
  return *fallback();
}

}  // namespace sprat::kernels
