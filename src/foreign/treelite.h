// Forests that Treelite or TL2cgen has compiled to a shared library.
#pragma once

#include "foreign/entry_point.h"

namespace sprat::foreign {

struct TreeliteModel {
  EntryPoint prediction;
  EntryPoint margin;
};

// NaN is a missing value; so is zero, if `zeros_are_missing`.
TreeliteModel open_treelite(std::span<const std::byte> library, bool zeros_are_missing,
                            const Allocator& allocator);

}  // namespace sprat::foreign
