heaphammer_test(stress_test
  SOURCES stress_test.cpp
  LIBRARIES heaphammer_stress heaphammer_stress_round
  DEPENDS stress)
