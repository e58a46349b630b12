# What `cmake --install` puts under a prefix. Child programs and the recorder are installed where they are declared.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A sanitized harness adds only its child programs, so all three flavours can go under one prefix.
if(HEAPHAMMER_HARNESS AND HEAPHAMMER_SANITIZE)
  return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/heaphammer)
get_directory_property(libraries DIRECTORY allocators BUILDSYSTEM_TARGETS)
foreach(library IN LISTS libraries)
  string(REPLACE "heaphammer_" "" short_name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${short_name})
endforeach()
install(TARGETS ${libraries} EXPORT heaphammer-targets
  COMPONENT heap
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/heaphammer)
install(DIRECTORY allocators DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/heaphammer COMPONENT heap
  FILES_MATCHING PATTERN *.h)
install(EXPORT heaphammer-targets NAMESPACE heaphammer:: DESTINATION ${package_dir} COMPONENT heap)
write_basic_package_version_file(heaphammer-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/heaphammer-config.cmake ${PROJECT_BINARY_DIR}/heaphammer-config-version.cmake
  DESTINATION ${package_dir} COMPONENT heap)

if(HEAPHAMMER_HARNESS)
  # These folders are fixed, because the command finds its files from its own path.
  install(TARGETS heaphammer DESTINATION bin COMPONENT harness)
  install(DIRECTORY ${HEAPHAMMER_SHARE_DIR}/ DESTINATION share/heaphammer COMPONENT harness)
  install(DIRECTORY allocators workloads DESTINATION include/heaphammer COMPONENT harness FILES_MATCHING PATTERN *.h)
  install(DIRECTORY harness/measure harness/support DESTINATION include/heaphammer/harness COMPONENT harness
    FILES_MATCHING PATTERN *.h PATTERN workload_library.cpp)
  install(DIRECTORY examples DESTINATION share/heaphammer COMPONENT harness)
  install(DIRECTORY docs/ DESTINATION share/doc/heaphammer COMPONENT harness)
  include(cmake/debian.cmake)
endif()
