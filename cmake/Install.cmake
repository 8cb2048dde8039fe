include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(sprat PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(sprat sprat_sentencepiece dlr PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                               ${PROJECT_BINARY_DIR}/lib)
set_target_properties(dlr PROPERTIES INSTALL_RPATH $ORIGIN)

# A wheel cannot hold the link from libsprat.so.
if(SKBUILD)
  set(without_link LIBRARY NAMELINK_SKIP)
endif()
install(TARGETS sprat dlr EXPORT sprat ${without_link})
install(TARGETS sprat_sentencepiece LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/sprat TYPE INCLUDE)

# Every path below is relative, so that an installed tree can be moved.
if(SPRAT_COMMAND)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(sprat_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS sprat_cli)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sprat)
install(EXPORT sprat NAMESPACE sprat:: FILE sprat-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(sprat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sprat-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sprat.pc.in sprat.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sprat.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
