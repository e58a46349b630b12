// Turns crashes and hangs into findings that name the call and show the stack.
#pragma once

#include <sys/ucontext.h>

#include <csignal>

#include "harness/check/binary/subject.h"

namespace heaphammer::check {

// A thread that gets the first of these reports a deadlock if it is in a call. With the second it does so in any case.
inline const int kReportCallSignal = SIGRTMIN;
inline const int kReportHangSignal = SIGRTMIN + 1;

// From now on a fatal signal finishes the subject with a crash.
void ReportSignalsTo(Subject& subject);

// `kHandler` gets the signal and the registers of the interrupted thread, which it may change.
template <void (*kHandler)(int, greg_t*)>
void HandleSignal(int signal) {
  struct sigaction action = {};
  action.sa_sigaction = [](int number, siginfo_t* /*info*/, void* context) {
    const int saved_errno = errno;
    kHandler(number, static_cast<ucontext_t*>(context)->uc_mcontext.gregs);
    errno = saved_errno;
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace heaphammer::check
