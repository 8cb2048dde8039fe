# Compiles the text of src/gpu/kernels into `target`, as gpu::kernel_files().
function(sprat_embed_kernels target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/gpu/kernels/*.cl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    # A backslash at the end of a line stays as it is inside a raw string.
    string(APPEND entries "{\"${name}\", R\"kernel(${text})kernel\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT kernel_files.cpp @ONLY CONTENT [[
#include "gpu/launch.h"

std::span<const sprat::gpu::KernelFile> sprat::gpu::kernel_files() {
  static constexpr KernelFile kFiles[] = {@entries@};
  return kFiles;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
endfunction()
