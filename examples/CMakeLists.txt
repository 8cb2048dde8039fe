# Also a project of its own, to build against an installed Sprat.
cmake_minimum_required(VERSION 3.25)
project(sprat_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(sprat REQUIRED)
endif()

add_executable(example_c run.c)
target_link_libraries(example_c PRIVATE sprat::sprat)

add_executable(example_cpp run.cpp)
target_link_libraries(example_cpp PRIVATE sprat::sprat)
target_compile_features(example_cpp PRIVATE cxx_std_20)

add_library(example_operator_c MODULE operator.c)
target_link_libraries(example_operator_c PRIVATE sprat::sprat)

add_executable(example_operator_cpp operator.cpp)
target_link_libraries(example_operator_cpp PRIVATE sprat::sprat)
target_compile_features(example_operator_cpp PRIVATE cxx_std_20)
