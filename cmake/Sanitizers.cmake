# "address" adds the checks of undefined behaviour, libstdc++'s bounds checks and libFuzzer's
# counters, so that one build serves the tests and the fuzzer.
set(SPRAT_SANITIZER "" CACHE STRING "Build with Clang's sanitizers: address or thread")
if(NOT SPRAT_SANITIZER)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "SPRAT_SANITIZER needs Clang.")
endif()

add_compile_options(-fsanitize=${SPRAT_SANITIZER})
if(SPRAT_SANITIZER STREQUAL address)
  # Hidden classes have a type record in each library, which vptr and function take for mismatches.
  # The checks of pointers would add half to the build, and little to AddressSanitizer's own.
  set(checks -fsanitize=undefined,fuzzer-no-link
             -fno-sanitize=vptr,function,null,alignment,pointer-overflow,object-size)
  # With those, or with checks in line, some of the unrolled kernels take minutes to compile.
  set(in_kernels $<STREQUAL:$<TARGET_PROPERTY:NAME>,sprat_kernels>)
  add_compile_options("$<${in_kernels}:-fsanitize-address-outline-instrumentation>"
                      "$<$<NOT:${in_kernels}>:${checks}>")
  add_link_options(-fsanitize=undefined)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")

# Optimising is most of the build, and these spend no time in the tests or the fuzzer.
set(rarely_run sprat_gpu sprat_foreign dlr api_test engine_test gpu_test memory_test)
add_compile_options("$<$<IN_LIST:$<TARGET_PROPERTY:NAME>,${rarely_run}>:-O0>")

add_link_options(-fsanitize=${SPRAT_SANITIZER})
if(SPRAT_SANITIZER STREQUAL thread)
  # Clang 14's shared runtime crashes as it starts, so the libraries find theirs in the program.
  unset(no_undefined)
else()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir OUTPUT_VARIABLE runtime_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_link_options(-shared-libsan LINKER:-rpath,${runtime_folder})
endif()
