add_subdirectory(trace)

heaphammer_library(heaphammer_workloads SOURCES catalog.cpp PUBLIC heaphammer_heap heaphammer_trace)
