// Tells ThreadSanitizer what the simulated threads do.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "harness/check/machine/address_space.h"

namespace heaphammer::check {

// One for each client thread, and one for all that runs alone.
inline constexpr unsigned kFibers = kMaxThreads + 1;
inline constexpr unsigned kSerialFiber = kMaxThreads;

// Each fiber is a thread to ThreadSanitizer, and switching between them orders nothing. ThreadSanitizer ignores
// fences, so each fiber has two helpers that only carry clocks: one holds the fiber's clock as of its last release
// fence, and lends it to relaxed writes; the other gathers what relaxed reads would acquire, until an acquire fence.
//
// In a worker that is linked without ThreadSanitizer, enabled() is false and nothing else may be called.
class RaceDetector {
 public:
  enum class Atomic : std::uint8_t { kLoad, kStore, kModify };

  // The earlier of two accesses.
  struct Race {
    Address address;
    unsigned fiber;
    bool is_write;
    bool is_atomic;
  };

  void Start(bool has_fences);
  bool enabled() const { return enabled_; }

  void SwitchTo(unsigned fiber);

  // All that fiber `from` has done happens before all that `to` will do.
  void Order(unsigned from, unsigned to);

  void Access(Address address, std::size_t bytes, bool is_write);
  // The operation has taken place already. It synchronises in any case, but can race only if `checked`.
  void AccessAtomically(Address address, std::size_t bytes, Atomic kind, std::memory_order order, bool checked);
  void Fence(std::memory_order order);
  void Acquire(Address address);
  void Release(Address address);

  // Whether the latest access raced.
  bool raced() const { return race_.has_value(); }
  Race TakeRace();

  // ThreadSanitizer stops watching a word that it has reported on, until this is called between executions.
  void Recover();

  void OnReport(void* report);

 private:
  struct Threads {
    void* self;
    void* at_release_fence;
    void* until_acquire_fence;
  };

  template <class Action>
  void As(void* helper, Action action);

  bool enabled_ = false;
  bool has_fences_ = false;
  bool must_recover_ = false;
  unsigned current_ = kSerialFiber;
  std::array<Threads, kFibers> threads_{};
  std::optional<Race> race_;
};

}  // namespace heaphammer::check
