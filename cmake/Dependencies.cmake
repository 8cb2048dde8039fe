function(sprat_missing what debian_package)
  message(FATAL_ERROR "Sprat needs ${what}. Install it with:\n"
                      "  sudo apt-get install ${debian_package}\n")
endfunction()

macro(sprat_require_package name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    sprat_missing(${name} ${debian_package})
  endif()
endmacro()

# For a header-only library that ships no CMake package; defines the target `name`.
function(sprat_require_header name header debian_package)
  find_path(${name}_INCLUDE_DIR ${header})
  if(NOT ${name}_INCLUDE_DIR)
    sprat_missing(${name} ${debian_package})
  endif()
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
sprat_require_package(fmt libfmt-dev 9)
sprat_require_package(hwy libhwy-dev 1.0.3)
sprat_require_package(nlohmann_json nlohmann-json3-dev 3.11)
sprat_require_header(opencl_headers CL/cl.h opencl-c-headers)
sprat_require_header(xxhash_headers xxhash.h libxxhash-dev)
sprat_require_header(protozero protozero/pbf_reader.hpp libprotozero-dev)
