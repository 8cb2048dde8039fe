file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/cli ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_targets PUBLIC sprat::sprat fmt::fmt nlohmann_json::nlohmann_json
                                          protozero z)

# In any other build, the objects are there only so that the linter finds their flags.
if(NOT SPRAT_SANITIZER STREQUAL address)
  return()
endif()

file(GLOB readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.cpp)
list(FILTER readers INCLUDE REGEX "/(array|csv_.*|files|inputs|json.*|npy|text.*|unicode)\\.cpp$")
add_executable(fuzzer EXCLUDE_FROM_ALL ${readers})
# -fsanitize=fuzzer would link libstdc++ ahead of the sanitizer's runtime, which must come first.
target_link_libraries(fuzzer PRIVATE fuzz_targets csv utf8proc
                      ${runtime_folder}/libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a)
