heaphammer_test(gate_test
  SOURCES
    gate_test.cpp
  LIBRARIES heaphammer_gate)
