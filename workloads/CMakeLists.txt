add_subdirectory(trace)

heaphammer_library(heaphammer_workloads SOURCES catalog.cpp PUBLIC heaphammer_heap heaphammer_trace)
# Otherwise the compiler may delete a malloc with its free, or turn malloc and memset into calloc, which is another and
# often slower path.
target_compile_options(heaphammer_workloads PUBLIC -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free)
