# command_module(NAME file..) makes NAME.so. It is loaded into other people's programs, so it needs the C library alone.
function(command_module name)
  add_library(heaphammer_${name}_module MODULE ${ARGN})
  heaphammer_target(heaphammer_${name}_module)
  target_link_options(heaphammer_${name}_module PRIVATE LINKER:--as-needed,--gc-sections,-z,now,-z,defs)
  set_target_properties(heaphammer_${name}_module PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${HEAPHAMMER_LIBEXEC_DIR}
    OUTPUT_NAME ${name}
    PREFIX "")
  heaphammer_install_helper(heaphammer_${name}_module)
  add_dependencies(heaphammer_command heaphammer_${name}_module)
endfunction()

command_module(witness witness.cpp)
target_compile_options(heaphammer_witness_module PRIVATE -fno-exceptions)

command_module(shim plugin_host.cpp shim.cpp)
target_compile_options(heaphammer_shim_module PRIVATE
  -fno-exceptions -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free)
target_link_options(heaphammer_shim_module PRIVATE LINKER:-Bsymbolic-functions)

# A module needs the backends compiled again, as position-independent code. It keeps the little that it uses of the C++
# library to itself, so a C program does not pay for loading that, and no program's operator new is called.
get_target_property(backend_sources heaphammer_backends SOURCES)
list(TRANSFORM backend_sources PREPEND ${PROJECT_SOURCE_DIR}/allocators/)
command_module(backends backends.cpp ${backend_sources})
target_link_options(heaphammer_backends_module PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)

heaphammer_child(shim-probe SOURCES shim_probe.cpp)
set_target_properties(shim-probe PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(heaphammer_command shim-probe)
