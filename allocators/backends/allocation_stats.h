// What one thread's allocation cost it. Only the owner writes its counters, and never on a buffer's fast path.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

namespace heaphammer {

// The shared words that backends compare and swap.
enum class CasSite { kSharedTop, kFreeRanges, kChunkList, kChunk };
inline constexpr std::array kCasSiteNames = {"shared_top", "free_ranges", "chunk_list", "chunk"};

struct CasCount {
  // A strong compare-and-swap, so that every failure counted is one that another thread caused.
  template <class Atomic, class Value>
  bool Try(Atomic&& word, Value& expected, Value desired, std::memory_order order) {
    ++attempts;
    if (word.compare_exchange_strong(expected, desired, order)) return true;
    ++failures;
    return false;
  }

  CasCount& operator+=(const CasCount& other) {
    attempts += other.attempts;
    failures += other.failures;
    return *this;
  }

  std::uint64_t attempts = 0;
  std::uint64_t failures = 0;
};

struct AllocationStats {
  CasCount& at(CasSite site) { return cas[static_cast<std::size_t>(site)]; }

  CasCount total_cas() const {
    CasCount total;
    for (const CasCount& site : cas) total += site;
    return total;
  }

  [[nodiscard]] std::unique_lock<std::mutex> Lock(std::mutex& mutex) {
    ++locks;
    std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock) {
      ++lock_waits;
      lock.lock();
    }
    return lock;
  }

  AllocationStats& operator+=(const AllocationStats& other) {
    for (std::size_t site = 0; site < cas.size(); ++site) cas[site] += other.cas[site];
    other_atomics += other.other_atomics;
    locks += other.locks;
    lock_waits += other.lock_waits;
    refills += other.refills;
    buffer_waste_bytes += other.buffer_waste_bytes;
    return *this;
  }

  std::array<CasCount, kCasSiteNames.size()> cas{};
  std::uint64_t other_atomics = 0;  // Read-modify-writes that cannot fail.
  std::uint64_t locks = 0;
  std::uint64_t lock_waits = 0;  // Times that the lock was found taken.
  std::uint64_t refills = 0;
  std::uint64_t buffer_waste_bytes = 0;  // Tails of retired buffers that nobody could use again.
};

}  // namespace heaphammer
