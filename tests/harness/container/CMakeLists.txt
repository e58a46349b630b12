add_executable(in_container in_container.c)
heaphammer_target(in_container UNSANITIZED)

heaphammer_test(container_test
  SOURCES container_test.cpp
  LIBRARIES heaphammer_support
  DEPENDS heaphammer in_container)
target_compile_definitions(container_test PRIVATE IN_CONTAINER="$<TARGET_FILE:in_container>")
