heaphammer_child(check-binary
  SOURCES
    binary_main.cpp
    caller.cpp
    exhaustion_trial.cpp
    fork_trial.cpp
    free_running_trials.cpp
    growth_trial.cpp
    interface_trials.cpp
    ledger.cpp
    own_memory.cpp
    pause_trial.cpp
    process_state.cpp
    signals.cpp
    stack.cpp
    stepped_trials.cpp
    stepper.cpp
    subject.cpp
    thread.cpp
  LIBRARIES heaphammer_check_contract heaphammer_launch heaphammer_plugin)
target_compile_options(check-binary PRIVATE -O1)
# The malloc on trial gets these in place of the C library's.
foreach(symbol pthread_mutex_unlock clock_gettime gettimeofday time)
  target_link_options(check-binary PRIVATE "LINKER:--export-dynamic-symbol=${symbol}")
endforeach()
