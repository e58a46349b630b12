#pragma once

#include <algorithm>
#include <atomic>

#include "allocators/objects/class_info.h"
#include "allocators/objects/word_index.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

// The other way to reach objects: a reference is the number of an entry here, and a move changes only the entry.
//
// All handles stand in one order: those of old objects, those of young ones, then the free. Threads claim batches from
// the front of the free part, without a lock, so a scavenge visits only the handles that are young or newly claimed.
// Everything but Claim and At needs the world stopped.
class HandlePool {
 public:
  // Entry 0 stays empty, so null leads to null.
  struct Entry {
    WordIndex instance;
    ClassId class_id;
  };

  // Positions in the order. A collection ends every batch.
  struct Batch {
    bool empty() const { return next == end; }
    std::size_t next = 0;
    std::size_t end = 0;
  };

  enum class Scope { kYoung, kAll };

  static constexpr std::size_t kBytesPerHandle = sizeof(Entry) + sizeof(WordIndex);

  HandlePool(std::size_t capacity, Pages pages)
      : entries_((capacity + 1) * sizeof(Entry), pages),
        order_(capacity * sizeof(WordIndex), pages),
        capacity_(capacity),
        limit_(capacity) {}

  Entry* entries() const { return entries_.As<Entry>(); }

  // Empty at the limit. Relaxed: handles change owners only across a safepoint.
  Batch Claim() {
    const std::size_t first = claimed_.fetch_add(kBatch, std::memory_order_relaxed);
    return {std::min(first, limit_), std::min(first + kBatch, limit_)};
  }

  // Stored as a difference from 1, 2, 3.., so that untouched pages hold the first order.
  WordIndex At(std::size_t position) const {
    return order_.As<WordIndex>()[position] ^ static_cast<WordIndex>(position + 1);
  }

  // Replaces each instance by relocate(instance), and frees the handles for which that is 0.
  template <class Relocate>
  void Update(Scope scope, WordIndex young_start, Relocate relocate) {
    const std::size_t end = claimed();
    touched_ = std::max(touched_, end);
    if (scope == Scope::kAll) old_end_ = 0;
    std::size_t live_end = old_end_;
    for (std::size_t position = old_end_; position < end; ++position) {
      WordIndex& instance = entries()[At(position)].instance;
      if (instance != 0) instance = relocate(instance);
      if (instance == 0) continue;
      Swap(position, live_end);
      if (instance < young_start) Swap(live_end, old_end_++);
      ++live_end;
    }
    claimed_.store(live_end, std::memory_order_relaxed);
  }

  std::size_t claimed() const { return std::min(claimed_.load(std::memory_order_relaxed), limit_); }
  std::size_t limit() const { return limit_; }
  std::size_t capacity() const { return capacity_; }
  std::size_t touched() const { return touched_; }

  // Entries once used lie scattered among the live, so their memory stays, and so the limit never falls below them.
  void SetLimit(std::size_t handles) {
    claimed_.store(claimed(), std::memory_order_relaxed);
    limit_ = std::clamp(handles, std::max(touched_, claimed()), capacity_);
  }

 private:
  static constexpr std::size_t kBatch = 512;

  void Swap(std::size_t a, std::size_t b) {
    const WordIndex at_a = At(a);
    const WordIndex at_b = At(b);
    order_.As<WordIndex>()[a] = at_b ^ static_cast<WordIndex>(a + 1);
    order_.As<WordIndex>()[b] = at_a ^ static_cast<WordIndex>(b + 1);
  }

  Reservation entries_;
  Reservation order_;
  const std::size_t capacity_;
  std::size_t limit_;
  std::size_t old_end_ = 0;
  std::size_t touched_ = 0;
  alignas(kCacheLineBytes) std::atomic<std::size_t> claimed_ = 0;
};

}  // namespace heaphammer
