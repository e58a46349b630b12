// ThreadSanitizer as a second judge of data races.
#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "harness/check/machine/address.h"
#include "harness/check/model/schedule.h"

namespace heaphammer::check {

// Each fiber is a thread to ThreadSanitizer, and switching between them orders nothing. ThreadSanitizer ignores
// fences, so each fiber has two helpers that only carry clocks: one holds the fiber's clock as of its last release
// fence, and lends it to relaxed writes; the other gathers what relaxed reads would acquire, until an acquire fence.
// The machine's own detector sees each access first, and ends the execution if it races. So whatever ThreadSanitizer
// reports is a disagreement. It knows no reorderings, and must not be shown any.
//
// In a worker that is linked without ThreadSanitizer, is_on() is false and nothing else but Start may be called.
class SanitizerJudge {
 public:
  enum class Atomic : std::uint8_t { kLoad, kStore, kModify };

  void Start(bool has_fences);
  bool is_on() const { return is_on_; }

  void BeginConcurrency(ThreadSet threads);
  void EndConcurrency();
  void SwitchTo(unsigned fiber);
  // All that fiber `from` has done happens before all that `to` will do.
  void Order(unsigned from, unsigned to);

  void Access(Address address, std::size_t bytes, bool is_write);
  // The operation has taken place already. It synchronises in any case, but can race only if `checked`.
  void AccessAtomically(Address address, std::size_t bytes, Atomic kind, std::memory_order order, bool checked);
  void Fence(std::memory_order order);
  static void Acquire(Address address);
  static void Release(Address address);

  // ThreadSanitizer does not let atomic operations of different sizes synchronise, so after such a pair its reports are
  // ignored for the rest of the execution.
  void Abstain() { abstains_ = true; }

  void OnReport() { has_reported_ = must_recover_ = true; }
  // Whether it has found a race since the last call.
  bool TakeReport() { return std::exchange(has_reported_, false) && !abstains_; }

 private:
  struct Threads {
    void* self;
    void* at_release_fence;
    void* until_acquire_fence;
  };

  template <class Action>
  void As(void* helper, Action action);

  bool is_on_ = false;
  bool has_fences_ = false;
  bool abstains_ = false;
  bool has_reported_ = false;
  bool must_recover_ = false;
  unsigned current_ = kMainThread;
  ThreadSet unjoined_ = 0;
  std::array<Threads, kThreads> threads_{};
};

inline SanitizerJudge sanitizer_judge;

}  // namespace heaphammer::check
