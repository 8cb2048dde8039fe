add_executable(fma_peak fma_peak.cpp)
target_include_directories(fma_peak PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fma_peak PRIVATE hwy::hwy Threads::Threads)

add_executable(calls bindings/calls.c)
target_link_libraries(calls PRIVATE sprat::sprat)

if(TARGET sprat_onnxruntime)
  add_library(from_c MODULE from_c.cpp)
  target_include_directories(from_c SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
  target_link_libraries(from_c PRIVATE sprat::sprat ${CMAKE_DL_LIBS})
endif()
