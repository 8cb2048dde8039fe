cmake_minimum_required(VERSION 3.25)

# Cargo can read a version from nowhere else, so that is where it is written.
set(manifest ${CMAKE_CURRENT_SOURCE_DIR}/bindings/rust/Cargo.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manifest})
file(STRINGS ${manifest} version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")

project(sprat VERSION ${version} DESCRIPTION "A runtime for trained models" LANGUAGES C CXX)

option(SPRAT_COMMAND "Build the sprat command" ON)
option(SPRAT_TESTS "Build the tests" OFF)
option(SPRAT_PYTHON "Build the Python package" OFF)
option(SPRAT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Sanitizers.cmake)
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
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/bindings)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
