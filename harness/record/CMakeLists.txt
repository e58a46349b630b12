# The ring's 16-byte CAS must be an instruction, not a call to a library that locks.
set(wide_cas $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mcx16>)

heaphammer_library(heaphammer_record
  SOURCES
    description.cpp
    recording.cpp
    transcriber.cpp
  PUBLIC heaphammer_support heaphammer_trace
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(heaphammer_record PUBLIC ${wide_cas})

if(HEAPHAMMER_SANITIZE)
  return()
endif()

# It is loaded into other people's programs, so it needs the C library alone. Exceptions only pass through it.
add_library(heaphammer_recorder MODULE
  preload/malloc.cpp
  preload/next.cpp
  preload/notes.cpp
  preload/operators.cpp)
heaphammer_target(heaphammer_recorder)
target_compile_options(heaphammer_recorder PRIVATE
  ${wide_cas} -fno-exceptions -fasynchronous-unwind-tables -fsized-deallocation -fno-builtin-malloc -fno-builtin-free)
# It writes to its own symbol table, which must therefore share no page with code.
target_link_options(heaphammer_recorder PRIVATE LINKER:--as-needed,-z,now,-z,defs,-z,separate-code)
target_link_libraries(heaphammer_recorder PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(heaphammer_recorder PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${HEAPHAMMER_LIBEXEC_DIR}
  OUTPUT_NAME recorder
  PREFIX "")
heaphammer_install_helper(heaphammer_recorder)
add_dependencies(heaphammer_record heaphammer_recorder)
