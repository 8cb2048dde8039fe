sprat_require_package(CLI11 libcli11-dev 2.1)
sprat_require_library(csv csv.h libcsv-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sprat_cli ${sources})
target_link_libraries(sprat_cli PRIVATE sprat::sprat CLI11::CLI11 csv fmt::fmt utf8proc
                                        nlohmann_json::nlohmann_json)
set_target_properties(sprat_cli PROPERTIES OUTPUT_NAME sprat
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The time goes in the library; optimising CLI11 and the JSON parser further only slows the build.
target_compile_options(sprat_cli PRIVATE $<$<CONFIG:Release>:-O1>)
