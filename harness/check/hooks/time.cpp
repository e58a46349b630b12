// Stand-ins for clocks, sleeps and random numbers, all of which must repeat in a replay.
#include <sys/time.h>

#include "harness/check/hooks/waits.h"

namespace heaphammer::check {
namespace {

std::uint64_t Now() { return Process::Get().ReadClock(); }

void ReadClock(timespec* time) {
  const std::uint64_t ns = Now();
  Put(time, {static_cast<time_t>(ns / kNsPerSecond), static_cast<long>(ns % kNsPerSecond)});
}

int SleepFor(std::uint64_t ns) {
  Idle(CallSite(), "sleep", ns);
  return 0;
}

// Returns an error number.
int SleepFor(const timespec* time) { return IsValid(time) && time->tv_sec >= 0 ? SleepFor(ToNs(*time)) : EINVAL; }

std::uint64_t Draw() { return Process::Get().DrawRandomNumber(); }

}  // namespace

HEAPHAMMER_STAND_IN(sched_yield)() { return (Idle(CallSite(), "yield"), 0); }
HEAPHAMMER_STAND_IN(thrd_yield)() { Idle(CallSite(), "yield"); }
HEAPHAMMER_STAND_IN(sleep)(unsigned seconds) { return SleepFor(seconds * kNsPerSecond); }
HEAPHAMMER_STAND_IN(usleep)(unsigned us) { return SleepFor(us * std::uint64_t{1000}); }
HEAPHAMMER_STAND_IN(nanosleep)(timespec* time) { return WithErrno(SleepFor(time)); }
HEAPHAMMER_STAND_IN(thrd_sleep)(timespec* time) { return SleepFor(time) == 0 ? 0 : -2; }
HEAPHAMMER_STAND_IN(clock_nanosleep)(clockid_t /*clock*/, int flags, timespec* time) {
  return flags == TIMER_ABSTIME && IsValid(time) ? SleepFor(Process::Get().NsUntil(*time)) : SleepFor(time);
}

HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt6chrono3_V212steady_clock3nowEv, Now())
HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt6chrono3_V212system_clock3nowEv, Now())
HEAPHAMMER_CONSTANT_STAND_IN(clock, Now() / (kNsPerSecond / CLOCKS_PER_SEC))
HEAPHAMMER_STAND_IN(clock_gettime)(clockid_t /*clock*/, timespec* time) { return (ReadClock(time), 0); }
HEAPHAMMER_STAND_IN(clock_getres)(clockid_t /*clock*/, timespec* time) {
  if (time != nullptr) Put(time, {0, 1});
  return 0;
}
HEAPHAMMER_STAND_IN(timespec_get)(timespec* time, int base) { return base == TIME_UTC ? (ReadClock(time), base) : 0; }
HEAPHAMMER_STAND_IN(gettimeofday)(timeval* time) {
  const std::uint64_t ns = Now();
  if (time != nullptr) Put(time, {static_cast<time_t>(ns / kNsPerSecond), static_cast<long>(ns % kNsPerSecond / 1000)});
  return 0;
}
HEAPHAMMER_STAND_IN(time)(std::uint64_t* copy) {
  const std::uint64_t seconds = Now() / kNsPerSecond;
  if (copy != nullptr) Put(copy, seconds);
  return seconds;
}

HEAPHAMMER_CONSTANT_STAND_IN(rand, static_cast<int>(Draw() % RAND_MAX))
HEAPHAMMER_CONSTANT_STAND_IN(random, static_cast<long>(__wrap_rand()))
HEAPHAMMER_STAND_IN(srand)(unsigned seed) { Edit(Process::Get().random) = Random(seed); }
HEAPHAMMER_STAND_IN(srandom)(unsigned seed) { __wrap_srand(seed); }

// std::random_device.
HEAPHAMMER_STAND_IN(_ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)() {}
HEAPHAMMER_STAND_IN(_ZNSt13random_device7_M_finiEv)() {}
HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt13random_device9_M_getvalEv, Draw())

}  // namespace heaphammer::check
