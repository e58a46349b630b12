// What the checker's clients do, and in which order their threads run. Replay tokens hold these structures, so a
// change to their fields or meaning needs a new token version.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace heaphammer::check {

inline constexpr unsigned kMaxThreads = 4;
inline constexpr std::uint64_t kMaxRegionBytes = std::uint64_t{1} << 30;

// A place where the plugin calls one of the checker's hooks, numbered in address order from kFirstSite.
using Site = std::uint16_t;
inline constexpr Site kNoSite = 0;
inline constexpr Site kCallSite = 1;  // The client, about to call the plugin.
inline constexpr Site kIndirectSite = 2;
inline constexpr Site kFirstSite = 3;

// Every sequence of operations is a legal use: a thread attaches when it must, and a release with no block to release
// does nothing. Shrinking can therefore drop any of them.
struct Op {
  enum class Kind : std::uint8_t {
    kAllocate,
    kFill,     // Allocates, but stops at the first null.
    kRelease,  // Stops when `owner` holds no more.
    kChurn,    // Allocates, then releases.
    kAttach,
    kDetach,    // Attaches if need be, then detaches.
    kExit,      // Allocates if `bytes` is not 0, detaches and ends. The thread's next operation is a new thread's.
    kRecreate,  // Detaches all, destroys the allocator and creates it again. Ignored among concurrent operations.
  };
  enum class Pick : std::uint8_t { kNewest, kOldest, kScattered };

  auto Fields() { return std::tie(kind, thread, bytes, count, owner, pick); }
  bool operator==(const Op&) const = default;

  Kind kind = Kind::kAllocate;
  std::uint8_t thread = 0;
  std::uint64_t bytes = 0;
  std::uint32_t count = 1;
  std::uint8_t owner = 0;  // The thread whose block is released.
  Pick pick = Pick::kNewest;
};

// More repeats than a thread can hold blocks.
inline constexpr std::uint32_t kUntilDone = 1U << 18;

struct Program {
  enum class Ending : std::uint8_t {
    kNothing,
    kDestroy,  // Every thread detaches and ends, and the allocator is destroyed.
    kDrain,    // Also applies the leak rule, with `drain_bytes`.
  };

  auto Fields() { return std::tie(region_bytes, skew_pages, before, concurrent, after, ending, drain_bytes); }
  bool operator==(const Program&) const = default;

  std::uint64_t region_bytes = 0;
  std::uint8_t skew_pages = 0;   // How far the region begins past a 1 GiB boundary.
  std::vector<Op> before{};      // One call at a time.
  std::vector<Op> concurrent{};  // Each thread does its own, in order.
  std::vector<Op> after{};       // One call at a time.
  Ending ending = Ending::kDestroy;
  std::uint64_t drain_bytes = 0;
};

// One thread runs until it has arrived `count` times at `site`, or for `count` steps if there is no site.
// A step takes a thread from one scheduling point to the next.
struct Leg {
  static constexpr std::uint64_t kEndless = std::uint64_t{1} << 40;

  auto Fields() { return std::tie(thread, count, site); }
  bool operator==(const Leg&) const = default;

  std::uint8_t thread = 0;
  std::uint64_t count = kEndless;
  Site site = kNoSite;
};

// All that it takes to repeat one execution.
struct Case {
  auto Fields() { return std::tie(program, schedule, cycle, excused_reads); }
  bool operator==(const Case&) const = default;

  Program program{};
  std::vector<Leg> schedule{};        // When it runs out, the threads finish one after another.
  std::vector<Leg> cycle{};           // Follows the schedule for ever, in a witness against lock-freedom.
  std::vector<Site> excused_reads{};  // Stale reads of links that have been reported already.
};

}  // namespace heaphammer::check
