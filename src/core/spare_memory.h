// The memory of large results that their users have let go of. The kernel clears every new page,
// which takes longer than most operators take to fill it, and the next run wants the same sizes.
#pragma once

#include <cstddef>

namespace sprat {

// Memory as from os::acquire, or null if there is none of this size.
void* take_spare(size_t bytes);

// In place of os::release.
void keep_spare(void* memory, size_t bytes);

}  // namespace sprat
