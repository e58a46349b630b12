if(NOT HEAPHAMMER_SANITIZE)
  add_subdirectory(support)
endif()
