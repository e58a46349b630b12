if(NOT HEAPHAMMER_SANITIZE)
  add_subdirectory(measure)
  add_subdirectory(support)
endif()
