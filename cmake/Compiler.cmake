set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The hot loops are vectorised by hand, so -O3 would only add build time and size.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Contraction would let the compiler round a loop's body and its tail differently, and results
# would then depend on how work is split between threads.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${SPRAT_WERROR}>:-Werror>)

# GCC 12 reports overlapping copies inside std::string that cannot happen (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

set(no_undefined LINKER:--no-undefined)
