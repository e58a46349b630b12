// Does one BinaryJob, and watches over it.
#include <unistd.h>

#include <thread>

#include "harness/check/binary/process_state.h"
#include "harness/check/binary/signals.h"
#include "harness/check/binary/thread.h"
#include "harness/check/binary/trials.h"
#include "harness/check/model/codec.h"

namespace heaphammer::check {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kStillTime = 5s;
constexpr std::chrono::milliseconds kLook = 100ms;

struct Trial {
  void (*run)(Subject&);
  std::chrono::seconds limit;  // A slow trial is cut short after this time.
  bool must_end = false;       // Whether it is then inconclusive. Most trials only sample, and so may stop anywhere.
};

Trial TrialOf(BinaryCase::Method method) {
  using enum BinaryCase::Method;
  switch (method) {
    case kEdges:
      return {TryEdges, 60s, /*must_end=*/true};
    case kSizes:
      return {TrySizes, 60s, /*must_end=*/true};
    case kExhaustion:
      return {TryExhaustion, 5s};
    case kPauses:
      return {TryPauses, 5s};
    case kGrowth:
      return {TryGrowth, 60s, /*must_end=*/true};
    case kStep:
    case kLocks:
      return {TryStepping, 10s};
    case kInterleave:
      return {TryStepping, 2s};
    case kFork:
      return {TryFork, 10s};
    case kStorm:
      return {TryStorm, 2s};
    case kPipeline:
      return {TryPipeline, 2s};
    case kStress:
      return {TryStress, 1s};
  }
  throw std::invalid_argument("no such trial");
}

[[noreturn]] void ReportDeadlock(Subject& subject) {
  ForEachThread([](pid_t thread) { tgkill(getpid(), thread, kReportCallSignal); });
  std::this_thread::sleep_for(1s);
  subject.Fail(Fault::kDeadlock, EntryPoint::kMalloc,
               "no thread is in a call, yet none has got on for " + std::to_string(kStillTime.count()) + " seconds");
}

[[noreturn]] void Try(const BinaryJob& job) {
  const Trial trial = TrialOf(job.trial.method);
  Subject subject(job);
  ReportSignalsTo(subject);
  const Thread runner([&] {
    trial.run(subject);
    subject.Finish();
  });
  // The time is counted in sleeps, since a trial may move the clocks.
  for (std::chrono::milliseconds elapsed{0}, still{0}; still < kStillTime; elapsed += kLook) {
    std::this_thread::sleep_for(kLook);
    still = subject.has_heartbeat.exchange(false) ? 0ms : still + kLook;
    if (still != 0ms || elapsed < trial.limit) continue;
    if (trial.must_end) GiveUp("a trial did not end within a minute; use an optimised build, or a less busy machine");
    subject.Finish();
  }
  ReportDeadlock(subject);
}

}  // namespace
}  // namespace heaphammer::check

int main(int argc, char** argv) {
  namespace check = heaphammer::check;
  try {
    check::Try(check::Decode<check::BinaryJob>(argc == 2 ? argv[1] : ""));
  } catch (const std::invalid_argument& error) {
    check::GiveUp(error.what(), heaphammer::ExitStatus::kBadInput);
  } catch (const std::exception& error) {
    check::GiveUp(error.what());
  }
}
