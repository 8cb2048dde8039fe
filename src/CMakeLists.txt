# Each folder is a static library that names the layers and libraries beneath it.
function(sprat_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/plug_in/[^/]*$")
  add_library(sprat_${name} STATIC ${sources})
  target_include_directories(sprat_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(sprat_${name} PUBLIC ${ARGN})
endfunction()

sprat_layer(core fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

sprat_layer(kernels sprat_core hwy::hwy)
# The kernels keep vectors in arrays, which targets with vectors of unknown size do not allow.
# A sanitizer's build, which is slow, leaves out two more.
if(NOT SPRAT_SANITIZER)
  set(avx3 HWY_AVX3|)
  set(sse4 HWY_SSE4|)
endif()
target_compile_definitions(sprat_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(~(${avx3}HWY_AVX2|${sse4}HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# Highway compiles its NEON code for this anyway. GCC cannot inline it into a std::array's
# constructor unless that is too. No kernel has a cryptographic instruction.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(sprat_kernels PRIVATE -march=armv8-a+crypto)
endif()

sprat_layer(graph sprat_core)

sprat_layer(forest sprat_graph sprat_kernels)

sprat_layer(ops sprat_forest re2 utf8proc)
# The image codecs are opened at run time, so only their headers are needed.
target_link_libraries(sprat_ops PRIVATE openjpeg_headers stb_headers tiff_headers turbojpeg_headers
                                        webp_headers)
target_link_libraries(sprat_ops PRIVATE nlohmann_json::nlohmann_json protozero z)
# Their loops along rows are simple enough to leave to the compiler.
set_source_files_properties(ops/cast_elements.cpp ops/conv_transpose.cpp ops/generators.cpp
                            ops/interpolation.cpp ops/linear_attention.cpp ops/recurrence.cpp
                            ops/scans.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

sprat_layer(foreign sprat_graph dlpack_headers)

sprat_layer(formats sprat_ops sprat_foreign protozero)
target_link_libraries(sprat_formats PRIVATE archive_headers nlohmann_json::nlohmann_json
                                            rapidjson_headers z)

sprat_layer(passes sprat_ops)

sprat_layer(cpu sprat_ops sprat_kernels)

sprat_layer(gpu sprat_ops opencl_headers xxhash_headers)
sprat_embed_kernels(sprat_gpu)

sprat_layer(runtime sprat_formats sprat_passes sprat_cpu sprat_gpu)

# Parsing the same headers again was a third of the build.
foreach(layer ops foreign formats passes cpu gpu runtime)
  target_precompile_headers(sprat_${layer} PRIVATE <algorithm> <atomic> <cmath> <filesystem> <mutex>
                            <numeric> <unordered_map> <fmt/format.h> graph/step.h)
endforeach()

file(GLOB capi_sources CONFIGURE_DEPENDS capi/*.cpp capi/operators/*.cpp)
add_library(sprat SHARED ${capi_sources})
add_library(sprat::sprat ALIAS sprat)
target_include_directories(sprat PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:include>)
target_compile_definitions(sprat PRIVATE SPRAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sprat PRIVATE sprat_runtime nlohmann_json::nlohmann_json)
# The pool's threads never end, so the library must never be unloaded.
target_link_options(sprat PRIVATE LINKER:-z,nodelete ${no_undefined}
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)

# SentencePiece has no C interface to open at run time, so this gives it one. It lies beside sprat.
add_library(sprat_sentencepiece MODULE sentencepiece/piece_model.cpp)
target_include_directories(sprat_sentencepiece PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sprat_sentencepiece PRIVATE sentencepiece)
add_dependencies(sprat sprat_sentencepiece)

# DLR's interface is a library of its own, which sees only sprat.h.
file(GLOB dlr_sources CONFIGURE_DEPENDS capi/dlr/*.cpp)
add_library(dlr SHARED ${dlr_sources})
add_library(sprat::dlr ALIAS dlr)
target_include_directories(dlr PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/sprat>
                                      $<INSTALL_INTERFACE:include/sprat>)
target_link_libraries(dlr PRIVATE sprat dlpack_headers fmt::fmt nlohmann_json::nlohmann_json)
target_link_options(dlr PRIVATE ${no_undefined}
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capi/dlr/exports.map)

add_subdirectory(foreign/onnxruntime/plug_in)
