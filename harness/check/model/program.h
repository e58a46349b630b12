// The client programs that the checker generates for an allocator: which thread makes which calls. Replay tokens hold
// these structures, so a change to their fields or meaning needs a new token version.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace heaphammer::check {

inline constexpr unsigned kClientThreads = 4;
inline constexpr std::uint64_t kMaxRegionBytes = std::uint64_t{1} << 30;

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

    // The rest are for mallocs, and a plugin ignores them.
    kReallocate,    // Gives one of `owner`'s blocks the size `bytes`.
    kEdgeCase,      // Tries the edge case of the malloc interface whose number is `edge_case`.
    kLateExit,      // As kExit, but a key's destructor allocates and frees in three of its rounds.
    kWait,          // `wait_ms` milliseconds pass.
    kRefusePages,   // The kernel refuses the next `refusals` requests for memory.
    kForkAsParent,  // The thread forks, and the execution follows the parent.
    kFork,          // The thread forks, and the execution follows the child, where it is alone.
  };
  enum class Pick : std::uint8_t { kNewest, kOldest, kScattered };

  auto Fields() { return std::tie(kind, thread, bytes, count, owner, pick, variant, edge_case, wait_ms, refusals); }
  bool operator==(const Op&) const = default;

  Kind kind = Kind::kAllocate;
  std::uint8_t thread = 0;
  std::uint64_t bytes = 0;  // The size that is asked for, if the operation allocates.
  std::uint32_t count = 1;  // How often the operation is repeated.
  std::uint8_t owner = 0;   // The thread whose block is released.
  Pick pick = Pick::kNewest;
  std::uint16_t variant = 0;  // Seeds the choice among a malloc's functions. With 0 they are malloc and free.
  std::uint32_t edge_case = 0;
  std::uint32_t wait_ms = 0;
  std::uint8_t refusals = 0;
};

// More repeats than a thread can hold blocks.
inline constexpr std::uint32_t kUntilDone = 1U << 18;

// How a malloc's clients keep clear of faults that have been reported already, which would end most executions.
struct Avoidance {
  auto Fields() { return std::tie(misalignment, functions); }
  bool operator==(const Avoidance&) const = default;

  bool misalignment = false;    // Misaligned blocks are tolerated.
  std::uint32_t functions = 0;  // The EntryPointSet that is not called.
};

// One client of a plugin or a malloc. A subject that has a main function is its own client, and gets an empty one.
struct Program {
  enum class Ending : std::uint8_t {
    kNothing,
    kDestroy,  // Every thread detaches and ends, and the allocator is destroyed.
    kDrain,    // Also applies the leak rule, with `drain_bytes`.
    kRepeat,   // Does the operations of `after` over and over, and fails if a malloc's memory keeps growing.
  };

  auto Fields() {
    return std::tie(region_bytes, skew_pages, before, concurrent, after, ending, drain_bytes, avoids, starts_cold);
  }
  bool operator==(const Program&) const = default;

  std::uint64_t region_bytes = 0;
  std::uint8_t skew_pages = 0;   // How far the region begins past a 1 GiB boundary.
  std::vector<Op> before{};      // The history that sets the allocator up. Its calls do not overlap.
  std::vector<Op> concurrent{};  // Each thread does its own in order, and the search interleaves them.
  std::vector<Op> after{};       // Calls that bring any damage to light. They do not overlap.
  Ending ending = Ending::kDestroy;
  std::uint64_t drain_bytes = 0;
  Avoidance avoids{};
  bool starts_cold = false;  // The main thread makes no call of a malloc first.
};

}  // namespace heaphammer::check
