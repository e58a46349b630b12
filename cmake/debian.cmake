# The .deb, which scripts/package makes.

# Sets `result` to the entries of scripts/packages.txt that have this purpose, as a control file lists them.
function(heaphammer_debian_packages purpose result)
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt entries REGEX "^${purpose} ")
  string(REGEX MATCH "^[0-9]+" clang_major ${CMAKE_CXX_COMPILER_VERSION})
  list(TRANSFORM entries REPLACE "^${purpose} +" "")
  list(TRANSFORM entries REPLACE CLANG ${clang_major})
  list(JOIN entries ", " text)
  string(REPLACE "|" " | " text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
heaphammer_debian_packages(run CPACK_DEBIAN_PACKAGE_DEPENDS)
heaphammer_debian_packages(baseline CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS default-jdk-headless)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The heaphammer maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "stress harness for memory allocators and language runtimes")
set(CPACK_PACKAGE_DESCRIPTION [[
Measures the throughput, contention and fragmentation of allocators, and checks
them for safety and lock-freedom. Includes the generational heap as a library.]])
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(HEAPHAMMER_PACKAGE_WITH "" CACHE STRING "The build folders of sanitized flavours, to go into the same package")
foreach(folder IN LISTS PROJECT_BINARY_DIR HEAPHAMMER_PACKAGE_WITH)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${folder} heaphammer ALL /)
endforeach()
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
