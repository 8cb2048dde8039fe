find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Sprat's Python package needs Python's headers and NumPy. Install them with:\n"
                      "  sudo apt-get install python3-dev && pip install numpy nanobind\n")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(sprat_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)  # Its sources are not held to our warnings.
target_link_libraries(sprat_python PRIVATE sprat::sprat Python::NumPy fmt::fmt)
add_dependencies(sprat_python dlr)
set_target_properties(sprat_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  install(TARGETS sprat_python LIBRARY DESTINATION .)
  return()
endif()

# Links give <build>/python the layout of the wheel, so that it can be imported where it is.
set(package ${PROJECT_BINARY_DIR}/python/sprat)
set_target_properties(sprat_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS sprat/*.py sprat/*.pyi sprat/py.typed sprat/ort)
foreach(original ${modules} ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/bin
                 ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET original FILENAME name)
  cmake_path(RELATIVE_PATH original BASE_DIRECTORY ${package})
  file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endforeach()
