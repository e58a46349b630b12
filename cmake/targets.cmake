# The settings that every target of the project shares.

# The build tree has the shape of an installation, so the command finds its helpers in one way.
set(HEAPHAMMER_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(HEAPHAMMER_LIBEXEC_DIR ${PROJECT_BINARY_DIR}/libexec/heaphammer)
set(HEAPHAMMER_SHARE_DIR ${PROJECT_BINARY_DIR}/share/heaphammer)
# A sanitized command is built only to be tested. It gets a prefix of its own, whose helpers scripts/test links in from
# other builds, since it must be able to run a preloaded malloc and the checker's workers.
set(HEAPHAMMER_COMMAND_DIR ${PROJECT_BINARY_DIR}/$<$<BOOL:${HEAPHAMMER_SANITIZE}>:command/>bin)

if(HEAPHAMMER_SANITIZE STREQUAL "thread")
  set(HEAPHAMMER_SANITIZER_FLAGS -fsanitize=thread)
elseif(HEAPHAMMER_SANITIZE STREQUAL "address")
  set(HEAPHAMMER_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(HEAPHAMMER_SANITIZE)
  message(FATAL_ERROR "HEAPHAMMER_SANITIZE is '${HEAPHAMMER_SANITIZE}'; use thread, address or nothing")
endif()

# heaphammer_target(NAME [UNSANITIZED]) applies them to a target that already exists.
function(heaphammer_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNSANITIZED" "" "")
  target_compile_features(${name} PUBLIC cxx_std_20)
  set_target_properties(${name} PROPERTIES CXX_EXTENSIONS OFF)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE
    -Wall -Wextra -Wshadow
    # Or a change anywhere could move a timed loop across a cache line, and its time by several percent.
    -falign-functions=64
    $<$<BOOL:${HEAPHAMMER_WERROR}>:-Werror>
    $<$<BOOL:${HEAPHAMMER_NATIVE}>:-march=native>)
  if(HEAPHAMMER_SANITIZE AND NOT arg_UNSANITIZED)
    target_link_options(${name} PUBLIC ${HEAPHAMMER_SANITIZER_FLAGS})
    target_compile_options(${name} PRIVATE ${HEAPHAMMER_SANITIZER_FLAGS} -fno-omit-frame-pointer)
  endif()
endfunction()

# heaphammer_library(NAME [UNTIMED] SOURCES file.. [PUBLIC library..] [PRIVATE library..])
# No trial times an UNTIMED library, so it is optimised less, which shortens the build.
function(heaphammer_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNTIMED" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  heaphammer_target(${name})
  if(arg_UNTIMED)
    target_compile_options(${name} PRIVATE $<IF:$<BOOL:${HEAPHAMMER_SANITIZE}>,-O0,-O1>)
  endif()
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# heaphammer_install_helper(NAME) installs a program or module where the command looks for this flavour of it.
function(heaphammer_install_helper name)
  if(HEAPHAMMER_INSTALL)
    install(TARGETS ${name} DESTINATION libexec/heaphammer/${HEAPHAMMER_SANITIZE} COMPONENT harness)
  endif()
endfunction()
