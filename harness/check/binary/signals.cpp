#include "harness/check/binary/signals.h"

#include <fmt/core.h>

#include <cstring>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/stack.h"

namespace heaphammer::check {
namespace {

Subject* signalled_subject = nullptr;

void Report(int signal, greg_t* registers) {
  const MallocCall* const call = Caller::CurrentCall();
  if (signal == kReportCallSignal && call == nullptr) return;
  is_reporting = true;
  Subject& subject = *signalled_subject;
  const bool hangs = signal == kReportCallSignal || signal == kReportHangSignal;
  Stack stack;
  stack.Capture(registers[REG_RIP]);
  std::vector<Row> rows;
  stack.AddRows(rows, 0, hangs ? "waits at" : "gets the signal at", subject.library);
  const std::string what = hangs ? "hangs" : fmt::format("gets SIG{}", sigabbrev_np(signal));
  subject.Fail(hangs ? Fault::kDeadlock : Fault::kCrash, call != nullptr ? call->function : EntryPoint::kMalloc,
               call != nullptr ? fmt::format("{} {}", subject.Describe(*call), what)
                               : fmt::format("a thread {} between its calls", what),
               std::move(rows));
}

}  // namespace

void ReportSignalsTo(Subject& subject) {
  signalled_subject = &subject;
  Stack().Capture(0);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, kReportCallSignal, kReportHangSignal}) {
    // A library may handle faults itself, as to commit its pages on first touch.
    struct sigaction present = {};
    sigaction(signal, nullptr, &present);
    if (present.sa_handler == SIG_DFL) HandleSignal<Report>(signal);
  }
}

}  // namespace heaphammer::check
