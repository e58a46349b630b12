heaphammer_child(check-binary
  SOURCES
    binary_main.cpp
    stepper.cpp
    subject.cpp
  LIBRARIES heaphammer_launch heaphammer_plugin)
target_compile_options(check-binary PRIVATE -O1)
target_link_options(check-binary PRIVATE "LINKER:--export-dynamic-symbol=pthread_mutex_unlock")
