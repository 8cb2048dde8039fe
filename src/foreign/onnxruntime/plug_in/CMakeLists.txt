find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h HINTS $ENV{CONDA_PREFIX}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(ONNXRUNTIME_HEADERS)
  file(STRINGS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h version REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT ONNXRUNTIME_HEADERS OR version LESS 24)
  message(NOTICE "The headers of ONNX Runtime 1.24 or later were not found, so the plug-in for "
                 "TensorRT and Core ML is left out. docs/devices.md says how to add it.")
  return()
endif()

add_library(sprat_onnxruntime MODULE plug_in.cpp)
target_include_directories(sprat_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(sprat_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_link_options(sprat_onnxruntime PRIVATE ${no_undefined})
set_target_properties(sprat_onnxruntime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(sprat sprat_onnxruntime)

include(GNUInstallDirs)
install(TARGETS sprat_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
