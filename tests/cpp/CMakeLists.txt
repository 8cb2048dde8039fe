sprat_require_package(GTest "libgtest-dev libgmock-dev")

# One program for each folder, linked with the layers that it tests.
function(sprat_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Test code is mostly macros, which take long to optimise and gain nothing from it.
  target_compile_options(${name}_test PRIVATE $<$<NOT:$<BOOL:${SPRAT_SANITIZER}>>:-Og>)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

sprat_test(kernels sprat_kernels)

sprat_test(engine sprat_runtime)

sprat_test(api sprat::sprat protozero)
target_compile_definitions(api_test PRIVATE $<$<BOOL:${SPRAT_SANITIZER}>:SPRAT_SANITIZED>)

sprat_test(memory sprat::sprat protozero)

sprat_test(gpu sprat_runtime protozero)
# An empty library, which stands in for one of NVIDIA's that is outside the loader's path.
file(CONFIGURE OUTPUT spare.c CONTENT "int spare;")
add_library(spare SHARED ${CMAKE_CURRENT_BINARY_DIR}/spare.c)
add_dependencies(gpu_test spare)
target_compile_definitions(gpu_test PRIVATE SPRAT_SPARE_LIBRARY="$<TARGET_FILE:spare>")
# Where NVIDIA's headers are installed, Sprat's own declarations are held against them.
find_path(CUDA_HEADERS cublasLt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_path(CUDNN_HEADERS cudnn_graph.h HINTS ${CUDA_HEADERS})
if(CUDA_HEADERS AND CUDNN_HEADERS)
  target_include_directories(gpu_test SYSTEM PRIVATE ${CUDA_HEADERS} ${CUDNN_HEADERS})
  target_compile_definitions(gpu_test PRIVATE SPRAT_HAS_NVIDIA_HEADERS)
endif()

# The Python tests build this themselves. As a target, it has flags that the linter can find.
add_executable(oldest_dlr_client EXCLUDE_FROM_ALL ../python/compiled/oldest_client.c)
target_link_libraries(oldest_dlr_client PRIVATE sprat::dlr)
