heaphammer_test(doctor_test
  SOURCES
    doctor_test.cpp
  LIBRARIES heaphammer_doctor
  DEPENDS heaphammer)
