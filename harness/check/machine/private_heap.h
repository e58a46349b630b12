// Serves the subject's own new and malloc.
#pragma once

#include <optional>
#include <string>

#include "harness/check/machine/address.h"

namespace heaphammer::check {

// Memory is never reused within an execution. Freed memory and the gaps between blocks hold patterns that no program
// computes, so touching either is caught without a map.
class PrivateHeap {
 public:
  enum class Use : std::uint8_t { kNew, kZeroed, kChecker };

  struct Found {
    std::string name;
    Address begin;
  };

  static void Initialise();

  // Returns 0 if there is no room.
  static Address Allocate(std::size_t bytes, std::size_t alignment, Use use);
  // Whether a block that has not been freed begins here.
  static bool IsLive(Address block);
  static std::size_t SizeOf(Address block);
  static void Free(Address block);
  // Marks memory as gone, as Free does. It also serves for the variables of a thread that has ended.
  static void Poison(Address begin, std::size_t bytes);

  // The word is readable. This quick test can be true outside the heap too.
  static bool LooksPoisoned(Address address) { return (WordAt(address) | 1) == kFreed; }
  static bool IsPoisoned(Address address, std::size_t bytes) {
    return address - BaseOf(Area::kThreadLocals) < 3 * kAreaBytes &&
           (LooksPoisoned(address) || WordAt(address + bytes - 1) == kGap);
  }
  static bool IsFreed(Address address) { return WordAt(address) == kFreed; }

  static std::optional<Found> Find(Address address);

 private:
  static constexpr std::uint64_t kFreed = 0xdead'5eed'f2ee'd0ff;
  static constexpr std::uint64_t kGap = kFreed - 1;

  static bool Contains(Address address) { return address - BaseOf(Area::kHeap) < 2 * kAreaBytes; }
  static std::uint64_t& WordAt(Address address) { return *At<std::uint64_t>(address & ~Address{7}); }
};

}  // namespace heaphammer::check
