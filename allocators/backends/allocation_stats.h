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

  CasCount& operator-=(const CasCount& other) {
    attempts -= other.attempts;
    failures -= other.failures;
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
    return CombineWith(other, [](auto& mine, const auto& theirs) { mine += theirs; });
  }
  AllocationStats& operator-=(const AllocationStats& other) {
    return CombineWith(other, [](auto& mine, const auto& theirs) { mine -= theirs; });
  }

  std::array<CasCount, kCasSiteNames.size()> cas{};
  std::uint64_t other_atomics = 0;  // Read-modify-writes that cannot fail.
  std::uint64_t locks = 0;
  std::uint64_t lock_waits = 0;  // Times that the lock was found taken.
  std::uint64_t refills = 0;
  std::uint64_t buffer_growths = 0;      // The refills that lengthened a buffer in place.
  std::uint64_t buffer_waste_bytes = 0;  // Tails of retired buffers that nobody could use again.
  std::uint64_t cut_hole_bytes = 0;      // The sizes of the holes that blocks were cut from, before each cut.

 private:
  template <class Combine>
  AllocationStats& CombineWith(const AllocationStats& other, Combine combine) {
    for (std::size_t site = 0; site < cas.size(); ++site) combine(cas[site], other.cas[site]);
    combine(other_atomics, other.other_atomics);
    combine(locks, other.locks);
    combine(lock_waits, other.lock_waits);
    combine(refills, other.refills);
    combine(buffer_growths, other.buffer_growths);
    combine(buffer_waste_bytes, other.buffer_waste_bytes);
    combine(cut_hole_bytes, other.cut_hole_bytes);
    return *this;
  }
};

}  // namespace heaphammer
