add_executable(answer answer.c)
target_link_libraries(answer PRIVATE sprat::sprat)

# The gem's extension, in <build>/ruby. Users build it with extconf.rb.
find_package(PkgConfig REQUIRED)
pkg_check_modules(ruby QUIET IMPORTED_TARGET ruby)
if(NOT ruby_FOUND)
  return()
endif()

function(sprat_ruby_extension target file)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE PkgConfig::ruby)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file}
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/ruby/sprat)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bindings/ruby/ext/sprat/*.c)
sprat_ruby_extension(sprat_ruby native ${sources})
target_link_libraries(sprat_ruby PRIVATE sprat::sprat)

sprat_ruby_extension(sprat_ruby_strided strided ruby/strided.c)
