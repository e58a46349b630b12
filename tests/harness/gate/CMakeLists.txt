heaphammer_test(gate_test
  SOURCES
    cases_test.cpp
    command_test.cpp
    mean_ratio_test.cpp
    pairs_test.cpp
    starvation_test.cpp
  LIBRARIES heaphammer_gate heaphammer_passes
  DEPENDS heaphammer
  # These repeat the simulation of the others many times, to count its errors.
  IF_SANITIZED *-*.AHeadRightAtTheLimit*:*.TheErrorsHold*:*.AFewStarvedTrials*)
