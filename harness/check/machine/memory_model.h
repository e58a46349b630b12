// The C++20 memory model, as RC11 states it (Lahav et al., 2017), without load buffering.
#pragma once

#include <atomic>
#include <vector>

#include "harness/check/machine/shadow.h"

namespace heaphammer::check {

constexpr bool Acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}
constexpr bool Releases(std::memory_order order) { return order >= std::memory_order_release; }

// What one atomic operation does.
struct Operation {
  bool reads;
  bool writes;
  std::memory_order order;
  Word value;  // That it writes.
};

// An operation that has taken place, a fence, or some other synchronisation.
struct ModelEvent {
  Clock clock;  // Its thread's, with all that the event acquired.
  // A store keeps what it overwrote, since that is what an operation sees when it goes before the store.
  Clock overwritten_released;
  Word overwritten;
  std::uint64_t overwritten_rank;
  // Orders the events of one word: stores have even ranks, in modification order, and a load has its store's plus 1.
  std::uint64_t rank;
  Address address;               // 0 unless it accesses an atomic word.
  std::uint32_t previous_event;  // On the same word, in the order of execution.
  std::uint32_t previous_store;  // In modification order.
  Site site;
  std::uint8_t thread;
  bool reads;
  bool writes;
  bool is_seq_cst;
  bool is_reordered;

  [[gnu::always_inline]] void SetOperation(unsigned by_thread, const Operation& operation) {
    thread = static_cast<std::uint8_t>(by_thread);
    reads = operation.reads;
    writes = operation.writes;
    is_seq_cst = operation.order == std::memory_order_seq_cst;
  }

  bool HappensBefore(const Clock& later) const { return clock[thread] <= later[thread]; }
};

// Memory always holds each word's last store in modification order, and an operation normally comes after that store.
// One that is reordered goes before some of the newest stores instead: a load is then stale, and a store is one that
// others have overtaken. Only a reordering can break an axiom, so the axioms are consulted only then.
//
// All that came before Begin happens before all that follows it.
class MemoryModel {
 public:
  // Without `keeps_events`, no operation can be reordered, and each is quicker.
  void Begin(ThreadSet threads, bool keeps_events);
  const Clock& ClockOf(unsigned thread) const { return threads_[thread].clock; }

  // Readies a location for an operation of this size. The model orders nothing across a change of size.
  [[gnu::always_inline]] void Open(Location& location, std::size_t bytes) {
    if (location.bytes == bytes) return;
    if (location.bytes == 0) {
      location.released = {};
    } else {
      SettleAllStores();
    }
    location.bytes = static_cast<std::uint8_t>(bytes);
    // Above the rank of any earlier event at this address, and below that of any later store.
    location.newest_rank = (std::uint64_t{next_} << kRankBits) - (1U << (kRankBits - 1));
    location.newest_store = location.newest_event = location.store_time = location.store_thread = 0;
  }
  // No later operation goes before any store that has taken place.
  void SettleAllStores() { first_unsettled_ = next_; }

  // An operation is Perform or Reorder, then its check for races, then Tick.
  [[gnu::always_inline]] void Perform(unsigned thread, Location& location, Address address, Word before,
                                      const Operation& operation, Site site);
  [[gnu::always_inline]] void Tick(unsigned thread) { threads_[thread].clock.Tick(thread); }

  // A quick test, which is true if Depth is not 0.
  bool MayReorder(unsigned thread, const Location& location) const {
    return location.store_time > threads_[thread].clock[location.store_thread];
  }
  // How many of the newest stores coherence lets the thread go before.
  unsigned Depth(unsigned thread, const Location& location) const;
  // The store that an operation goes just before, at a depth from 1 to Depth.
  const ModelEvent& StoreAt(const Location& location, unsigned depth) const {
    return EventOf(NumberAt(location, depth));
  }
  // Whether atomicity and the order of seq_cst operations allow it too.
  bool Permits(unsigned thread, const Location& location, unsigned depth, const Operation& operation) const;
  void Reorder(unsigned thread, Location& location, unsigned depth, const Operation& operation, Site site);

  void Fence(unsigned thread, std::memory_order order);
  // Takes part in the order of seq_cst operations as a fence does, but acquires and releases nothing.
  void KernelBarrier(unsigned thread);

  // For locks and the like. `publish` is given the thread's clock.
  void Acquire(unsigned thread, const Clock& released) {
    threads_[thread].clock.Join(released);
    LogOther(thread, false);
  }
  template <class Publish>
  void Release(unsigned thread, Publish publish) {
    publish(std::as_const(threads_[thread].clock));
    LogOther(thread, false);
  }
  // All that `parent` has done happens before all that `child` will do.
  void StartThread(unsigned parent, unsigned child);

  bool has_fences = false;
  // Set when a reordering is refused only because it reaches too far back.
  mutable bool was_cut_short = false;

 private:
  struct alignas(256) Thread {
    Clock clock;
    Clock at_release_fence;     // What its relaxed stores release.
    Clock until_acquire_fence;  // What its relaxed loads would have acquired.
  };
  struct Reordering {
    std::uint32_t event;
    std::uint32_t oldest_passed;  // The first to run of the stores that it went before.
  };

  static constexpr std::uint32_t kKeptEvents = 1024;
  static constexpr unsigned kRankBits = 24;

  ModelEvent& EventOf(std::uint32_t number) { return events_[number % kKeptEvents]; }
  const ModelEvent& EventOf(std::uint32_t number) const { return events_[number % kKeptEvents]; }
  bool IsUnsettled(std::uint32_t number) const { return number >= first_unsettled_ && next_ - number < kKeptEvents; }
  std::uint32_t NumberAt(const Location& location, unsigned depth) const;
  std::uint32_t OldestPassed(const Location& location, unsigned depth) const;
  ModelEvent Describe(unsigned thread, const ModelEvent& passed, const Operation& operation) const;

  [[gnu::always_inline]] void Read(Thread& self, const Clock& released, std::memory_order order) const {
    if (Acquires(order)) {
      self.clock.Join(released);
    } else if (has_fences) {
      self.until_acquire_fence.Join(released);
    }
  }

  // Turns what the overwritten store released into what the new one does. Only a read-modify-write continues a release
  // sequence.
  [[gnu::always_inline]] void Write(const Thread& self, Clock& released, const Operation& operation) const {
    if (!operation.reads) released = {};
    if (Releases(operation.order)) {
      released.Join(self.clock);
    } else if (has_fences) {
      released.Join(self.at_release_fence);
    }
  }

  [[gnu::always_inline]] ModelEvent& Log(unsigned thread, Address address, const Operation& operation) {
    ModelEvent& event = EventOf(next_++);
    event.clock = threads_[thread].clock;
    event.address = address;
    event.SetOperation(thread, operation);
    event.is_reordered = false;
    return event;
  }

  void LogOther(unsigned thread, bool is_seq_cst_fence) {
    const std::memory_order order = is_seq_cst_fence ? std::memory_order_seq_cst : std::memory_order_relaxed;
    if (keeps_events_) Log(thread, 0, {false, false, order, 0});
    has_seq_cst_fence_ |= is_seq_cst_fence;
    Tick(thread);
  }

  std::array<Thread, kThreads> threads_{};
  std::array<ModelEvent, kKeptEvents> events_{};
  std::vector<Reordering> reorderings_;
  std::uint32_t next_ = 1;
  std::uint32_t first_unsettled_ = 1;
  bool keeps_events_ = false;
  bool has_seq_cst_fence_ = false;
};

[[gnu::always_inline]] inline void MemoryModel::Perform(unsigned thread, Location& location, Address address,
                                                        Word before, const Operation& operation, Site site) {
  Thread& self = threads_[thread];
  if (operation.reads) Read(self, location.released, operation.order);
  if (keeps_events_) {
    const std::uint32_t number = next_;
    ModelEvent& event = Log(thread, address, operation);
    event.previous_event = std::exchange(location.newest_event, number);
    event.rank = operation.writes ? std::uint64_t{number} << kRankBits : location.newest_rank + 1;
    if (operation.writes) {
      event.site = site;
      event.overwritten = before;
      event.overwritten_released = location.released;
      event.overwritten_rank = std::exchange(location.newest_rank, event.rank);
      event.previous_store = std::exchange(location.newest_store, number);
    }
  }
  if (!operation.writes) return;
  Write(self, location.released, operation);
  location.store_time = self.clock[thread];
  location.store_site = site;
  location.store_thread = static_cast<std::uint8_t>(thread);
  location.store_is_seq_cst = operation.order == std::memory_order_seq_cst;
}

inline MemoryModel memory_model;

}  // namespace heaphammer::check
