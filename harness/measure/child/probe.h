// How the passes beside the timed one watch an allocator's calls. None of this is in the timed pass.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "allocators/platform/range.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// Is told of one thread's calls, and counts its allocations. Only the two Befores may be safepoints.
class alignas(kCacheLineBytes) Probe {
 public:
  virtual ~Probe() = default;

  virtual void BeforeAllocation() {}
  virtual void AfterAllocation() { ++allocations_; }
  virtual void BeforeRelease() {}
  virtual void AfterRelease() {}

  std::uint64_t allocations() const { return allocations_; }

 private:
  std::uint64_t allocations_ = 0;
};

// What a probe may ask of its thread's allocator. Each is empty where the allocator cannot say.
struct Hooks {
  std::function<void()> poll{};              // Lets a collection start.
  std::function<std::uint64_t()> refills{};  // Changes in each call that leaves the fast path.
  std::function<std::uint64_t()> pauses{};   // Changes in each call that a collection interrupts.
};

// Makes a probe for each thread of a pass, and sums up what they saw. This one only counts allocations.
class Instrument {
 public:
  virtual ~Instrument() = default;

  // Any thread may call it. The probe lasts as long as the instrument.
  Probe& Attach(Hooks hooks) {
    const std::lock_guard lock(mutex_);
    return *probes_.emplace_back(MakeProbe(std::move(hooks)));
  }

  // Once the threads have ended.
  virtual void Report(Measurement& measured) {
    if (allocations() > 0) measured.allocations = allocations();
  }

 protected:
  std::uint64_t allocations() const {
    std::uint64_t sum = 0;
    for (const auto& probe : probes_) sum += probe->allocations();
    return sum;
  }

 private:
  // One thread calls it at a time.
  virtual std::unique_ptr<Probe> MakeProbe(Hooks&& /*hooks*/) { return std::make_unique<Probe>(); }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Probe>> probes_;
};

// An allocator's memory, as far as it can tell.
struct Reading {
  std::optional<std::uint64_t> live_bytes{};  // This and the next are the most known since the last reading.
  std::optional<std::uint64_t> held_bytes{};
  std::optional<Breakdown> breakdown{};  // This and the next are of the present.
  std::optional<Holes> holes{};
};

class Gauge {
 public:
  virtual ~Gauge() = default;

  // One thread calls it at a time, between its own calls of the allocator and while the others go on.
  virtual Reading Read() = 0;

  // The gauge raises it to be read soon, as at a new peak.
  std::atomic<bool> wanted = false;
};

// Times every call. With a rate, each thread's allocations are due at even intervals.
std::unique_ptr<Instrument> MakeLatencyInstrument(std::uint64_t rate);

// Reads the gauge at even counts of allocations. The job's operations are a first guess at how many there will be.
std::unique_ptr<Instrument> MakeMemoryInstrument(Gauge& gauge, std::uint64_t operations);

// The one for a case that asks for a single measure.
std::unique_ptr<Instrument> MakeInstrument(const Case& test, Gauge& gauge);

}  // namespace heaphammer
