sprat_require_package(GTest "libgtest-dev libgmock-dev")

# One program for each folder, linked with the layers that it tests.
function(sprat_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Test code is mostly macros, which take long to optimise and gain nothing from it.
  target_compile_options(${name}_test PRIVATE -Og)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

sprat_test(kernels sprat_kernels)

sprat_test(engine sprat_runtime)

sprat_test(api sprat::sprat protozero)
