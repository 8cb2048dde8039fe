# Also a project of its own, which makes a wheel round the installed Sprat that sprat_ROOT names.
cmake_minimum_required(VERSION 3.25)
project(sprat_python LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  include(../../cmake/Compiler.cmake)
  find_package(sprat REQUIRED)
  find_package(fmt REQUIRED)
  install(DIRECTORY ${sprat_ROOT}/ DESTINATION . USE_SOURCE_PERMISSIONS PATTERN libsprat.so EXCLUDE)
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Sprat's Python package needs Python's headers and NumPy. Install them with:\n"
                      "  sudo apt-get install python3-dev && pip install numpy nanobind\n")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(sprat_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
foreach(nanobind nanobind-static nanobind-static-abi3)
  if(TARGET ${nanobind})
    target_compile_options(${nanobind} PRIVATE -w)  # Its sources are not held to our warnings.
  endif()
endforeach()
target_link_libraries(sprat_python PRIVATE sprat::sprat Python::NumPy
                      $<IF:$<BOOL:${PROJECT_IS_TOP_LEVEL}>,fmt::fmt-header-only,fmt::fmt>)
set_target_properties(sprat_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  install(TARGETS sprat_python LIBRARY DESTINATION .)
  # A wheel cannot hold a link, so a linker script leads -lsprat to the library.
  file(GENERATE OUTPUT libsprat.so CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:sprat::sprat>)\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libsprat.so DESTINATION lib)
  return()
endif()

add_dependencies(sprat_python dlr)

# Links give <build>/python the layout of the wheel, so that it can be imported where it is.
set(package ${sprat_BINARY_DIR}/python/sprat)
set_target_properties(sprat_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS sprat/*.py sprat/*.pyi sprat/py.typed sprat/ort)
foreach(original ${modules} ${sprat_SOURCE_DIR}/include ${sprat_BINARY_DIR}/bin
                 ${sprat_BINARY_DIR}/lib)
  cmake_path(GET original FILENAME name)
  cmake_path(RELATIVE_PATH original BASE_DIRECTORY ${package})
  file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endforeach()
