cmake_minimum_required(VERSION 3.25)
project(sprat VERSION 0.1.0 DESCRIPTION "A runtime for trained models" LANGUAGES C CXX)

option(SPRAT_COMMAND "Build the sprat command" ON)
option(SPRAT_TESTS "Build the tests" OFF)
option(SPRAT_PYTHON "Build the Python package" OFF)
option(SPRAT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_subdirectory(src)

if(SPRAT_COMMAND)
  add_subdirectory(cli)
endif()

if(SPRAT_PYTHON)
  add_subdirectory(bindings/python)
endif()

include(cmake/Install.cmake)

if(SPRAT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/bindings)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
