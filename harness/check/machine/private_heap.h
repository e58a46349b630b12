// Serves the plugin's own new, malloc, mmap and thread-local variables.
#pragma once

#include <optional>
#include <string>

#include "harness/check/machine/address_space.h"

namespace heaphammer::check {

// Memory is never reused within an execution. Freed memory and the gaps between blocks hold patterns that no program
// computes, so touching either is caught without a map.
class PrivateHeap {
 public:
  enum class Use : std::uint8_t { kNew, kZeroed, kThreadLocal, kChecker };

  struct Found {
    std::string name;
    Address begin;
  };

  static void Initialise();

  // Returns 0 for what no machine would grant.
  static Address Allocate(std::size_t bytes, std::size_t alignment, Use use);
  // Whether a block that has not been freed begins here.
  static bool IsLive(Address block);
  static std::size_t SizeOf(Address block);
  static void Free(Address block);

  static bool Contains(Address address) { return address - BaseOf(Area::kHeap) < 2 * kAreaBytes; }
  static bool IsFreed(Address address) { return WordAt(address) == kFreed; }
  static bool IsPoisoned(Address address, std::size_t bytes) {
    return (WordAt(address) | 1) == kFreed || (bytes > 8 && bytes < kAreaBytes && WordAt(address + bytes - 1) == kGap);
  }

  static std::optional<Found> Find(Address address);

  // The front of the heap, where the checker keeps state that must be undone with it.
  static constexpr Address kReserved = BaseOf(Area::kHeap);
  static constexpr std::size_t kReservedBytes = 256;

 private:
  static constexpr std::uint64_t kFreed = 0xdead'5eed'f2ee'd0ff;
  static constexpr std::uint64_t kGap = kFreed - 1;

  static std::uint64_t& WordAt(Address address) { return *At<std::uint64_t>(address & ~Address{7}); }
};

}  // namespace heaphammer::check
