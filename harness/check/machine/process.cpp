#include "harness/check/machine/process.h"

#include "harness/check/machine/machine.h"
#include "harness/check/machine/private_heap.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kLastNs = std::uint64_t{1} << 62;

}  // namespace

void Callback::Add(const Callback*& list, void (*function)(void*), void* argument) {
  const Address place = PrivateHeap::Allocate(sizeof(Callback), alignof(Callback), PrivateHeap::Use::kChecker);
  Edit(list) = &(Edit(*At<Callback>(place)) = {list, function, argument});
}

void Callback::RunAll(const Callback*& list) {
  while (const Callback* const callback = list) {
    Edit(list) = callback->next;
    callback->function(callback->argument);
  }
}

void Process::Initialise() {
  Edit(now_ns) = kNsPerSecond;
  Edit(random) = Random(0);
}

std::uint64_t Process::ReadClock() {
  machine.has_read_clock_or_chance = true;
  // A thread can be preempted for any time, and a wait that watches the clock should end within a few readings.
  constexpr unsigned kStepSizes = 23;
  PassTime(std::uint64_t{1000} << (Edit(clock_readings)++ % kStepSizes));
  return now_ns;
}

void Process::PassTime(std::uint64_t ns) {
  // Until the subject reads the clock, sleeping leaves it alone, so that a loop of sleeps repeats its state exactly.
  if (clock_readings != 0) Edit(now_ns) = std::min(now_ns + std::min(ns, kLastNs), kLastNs);
}

std::uint64_t Process::NsUntil(const timespec& deadline) const { return Excess(ToNs(deadline), now_ns); }

std::uint64_t Process::DrawRandomNumber() {
  machine.has_read_clock_or_chance = true;
  return Edit(random).Next();
}

std::uint64_t ToNs(const timespec& time) {
  if (time.tv_sec < 0) return 0;
  return std::min<std::uint64_t>(time.tv_sec, kLastNs / kNsPerSecond) * kNsPerSecond + time.tv_nsec;
}

}  // namespace heaphammer::check
