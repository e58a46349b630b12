// What the writer and the reader of trace files share. docs/traces.md defines the format; files of every earlier
// version must stay readable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "allocators/platform/units.h"

namespace heaphammer::trace {

inline constexpr std::string_view kOpeningMagic = "HHTRACE\n";
inline constexpr std::string_view kClosingMagic = "HHTREND\n";
inline constexpr std::uint64_t kVersion = 2;
inline constexpr std::size_t kHeaderBytes = 16;   // The magic, then the version.
inline constexpr std::size_t kTrailerBytes = 16;  // The index's offset, then the magic.
inline constexpr std::size_t kLargestFrameBytes = 256 * kMiB;
inline constexpr std::uint64_t kLargestBlockBytes = (std::uint64_t{1} << 36) - 1;

// The low bits of an event's first number.
enum class EventKind { kAllocate, kAllocateZeroed, kAllocateAligned, kFree, kReallocate, kSwitchThread, kEndThread };
inline constexpr int kEventKindBits = 3;

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// One program image: a fork or an exec starts another.
struct Process {
  std::uint64_t pid = 0;
  std::string command{};
  std::uint64_t events = 0;         // Allocations, reallocations and frees.
  std::uint64_t unknown_frees = 0;  // Of blocks whose allocation was not seen. They are not among the events.
  std::vector<Extent> chunks{};
  // These are 0 where they are not known, as in all of format 1.
  std::uint64_t cpu_us = 0;
  std::uint64_t resident_limit_bytes = 0;  // It never had more resident. An exec inherits this from the former image.
};

// Gives each live block a small number, its slot. The writer and the reader run the same rule, so an allocation need
// not name its slot, and a table indexed by slot is as large as the live set at its peak.
class SlotNumbers {
 public:
  std::uint32_t Take() {
    if (returned_.empty()) return next_++;
    const std::uint32_t slot = returned_.back();
    returned_.pop_back();
    return slot;
  }
  void Return(std::uint32_t slot) { returned_.push_back(slot); }

 private:
  std::vector<std::uint32_t> returned_;
  std::uint32_t next_ = 0;
};

}  // namespace heaphammer::trace
