// A heap's exceptions, its records of collections and pauses, its listener interface and its statistics.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "allocators/collectors/collectors.h"

namespace heaphammer {

// Thrown when no collection can make room. The heap stays valid, and allocates again once some objects are dropped.
class OutOfMemoryError : public std::bad_alloc {
 public:
  OutOfMemoryError(std::size_t requested_bytes, std::size_t heap_bytes) {
    // The message is stored inline, so throwing or copying the error never allocates.
    std::snprintf(message_.data(), message_.size(), "out of memory: no room for %zu bytes in a heap of %zu MiB",
                  requested_bytes, heap_bytes / kMiB);
  }
  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 96> message_{};
};

// Thrown when the backend refuses an object that would take no more than half of an empty Eden. The built-in backends
// never do.
class UnsupportedSizeError : public std::runtime_error {
 public:
  explicit UnsupportedSizeError(std::size_t bytes)
      : std::runtime_error("the backend refuses " + std::to_string(bytes) + " bytes from an empty Eden") {}
};

enum class CollectionKind { kMinor, kFull };

enum class CollectionCause {
  kAllocationFailure,
  kGuaranteeRefused,  // Old might not have held what a minor collection would promote.
  kPromotionFailure,
  // Adaptive sizing expected a full collection to cost less than a minor one, per byte of Eden that it frees.
  kOldGrowth,
  kLastDitch,
  kExplicit,
  kIdle,  // No collection ran for UncommitDelay, so the heap returns its free pages to the kernel.
};

struct SpaceUsage {
  std::size_t free_bytes() const { return capacity_bytes - used_bytes; }

  std::size_t used_bytes = 0;
  std::size_t capacity_bytes = 0;
  std::size_t extent_bytes = 0;  // From its start to the end of what is used, with the holes and gaps between.
};

// Numbers of handles. All are 0 with direct access.
struct HandleUsage {
  std::size_t claimed = 0;
  std::size_t touched = 0;  // The peak of `claimed`. The pool never returns that memory.
  std::size_t capacity = 0;
};

// The four capacities add up to the heap's size. Under adaptive sizing that is the size to which it has grown.
struct HeapUsage {
  std::size_t used_bytes() const { return eden.used_bytes + from.used_bytes + to.used_bytes + old.used_bytes; }
  std::size_t young_bytes() const { return eden.used_bytes + from.used_bytes; }

  SpaceUsage eden;
  SpaceUsage from;
  SpaceUsage to;
  SpaceUsage old;
  std::size_t old_hole_bytes = 0;  // The part of old's free bytes that lies between objects.
  HandleUsage handles{};
};

// The promotion guarantee: a minor collection may run if old has room for all that is young, or for what is expected.
struct Guarantee {
  bool holds_by_size() const { return free_bytes >= young_bytes; }
  bool holds() const { return to_space_empty && (holds_by_size() || free_bytes >= expected_bytes); }

  std::size_t free_bytes = 0;      // In old: the largest contiguous block.
  std::size_t young_bytes = 0;     // Used in Eden and the from-space.
  std::size_t expected_bytes = 0;  // The policy's average of past promotions or, if less, adaptive sizing's forecast.
  bool to_space_empty = true;
};

// The dynamic age rule, as applied after a minor collection.
struct Tenuring {
  unsigned threshold = 0;  // For the next minor collection.
  unsigned max_threshold = 0;
  std::size_t target_bytes = 0;  // The desired survivor size: with more, the threshold falls.
};

struct Collection {
  // Whether the waiting allocation can be satisfied only in old.
  bool waits_for_old() const { return pretenured || pending_bytes > before.eden.capacity_bytes; }

  // Whether this is the first collection of a pause that a failed allocation caused.
  bool follows_full_eden() const {
    return cause == CollectionCause::kAllocationFailure || cause == CollectionCause::kGuaranteeRefused ||
           cause == CollectionCause::kOldGrowth;
  }

  CollectionKind kind = CollectionKind::kMinor;
  CollectionCause cause = CollectionCause::kAllocationFailure;
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
  std::size_t pending_bytes = 0;  // The allocation that is waiting, if any.
  bool pretenured = false;        // Whether that object may only go to old.
  bool tight = false;             // See CollectionDriver::tight. No minor collection was tried.
  HeapUsage before{};
  HeapUsage after{};
  std::optional<Guarantee> guarantee{};  // The test that let this minor collection run, or made it a full one.
  // The tenuring threshold that applied to this collection; `tenuring` has the next one.
  unsigned threshold_used = 0;
  Tenuring tenuring{};
  std::optional<ScavengeResult> scavenge{};  // A full collection that sweeps ends with one too.
  std::optional<MarkResult> live{};
  bool kept_young = false;  // The policy told a full collection not to promote the young survivors.
  bool compacted = false;
  std::size_t given_back_bytes = 0;  // Young pages that a compaction released as it emptied them.
  bool fragmented = false;           // A sweep freed enough for the waiting object, but in pieces.
  std::vector<std::string> unloaded_classes{};
};

// One stop of the world for one or more collections, from the request until the mutators may run.
struct Pause {
  std::uint64_t longest_wait_ns() const { return std::max(duration_ns, throttle_ns); }

  std::uint64_t start_ns = 0;
  std::uint64_t time_to_safepoint_ns = 0;
  std::uint64_t duration_ns = 0;
  // With more threads than cores, some are throttled: they sleep through several pauses (see Safepoint). This is the
  // longest such sleep that has ended since the previous pause.
  std::uint64_t throttle_ns = 0;
};

class HeapView;

// Listeners are called with the world stopped, on the thread that collects. A listener must not throw, and may use the
// heap only through the HeapView that it is given.
class HeapListener {
 public:
  virtual ~HeapListener() = default;
  virtual void BeforeFullCollection(const HeapView& /*view*/) {}
  virtual void BeforeCollection() {}
  virtual void OnCollection(const Collection& /*collection*/) {}
  virtual void OnOutOfMemory(const HeapView& /*view*/) {}
  virtual void OnPause(const Pause& /*pause*/) {}
  virtual void OnHeapEnd(const HeapView& /*view*/) {}  // Only for the listeners that the heap itself owns.
};

struct LockCounts {
  std::uint64_t revocations = 0;  // Bias revocations that stopped the world.
  std::uint64_t inflations = 0;
  std::uint64_t deflations = 0;
};

// Counts since the heap was made, or since ResetStats.
struct CollectionCounts {
  std::uint64_t minor_collections = 0;
  std::uint64_t full_collections = 0;
  std::uint64_t compactions = 0;  // The full collections that slid objects.
  std::uint64_t promotion_failures = 0;
  std::uint64_t minor_ns = 0;
  std::uint64_t full_ns = 0;
  std::uint64_t pauses = 0;
  std::uint64_t total_pause_ns = 0;
  std::uint64_t longest_pause_ns = 0;  // The longest that any one thread was held up.
  std::uint64_t copied_bytes = 0;      // By scavenges, including promoted_bytes.
  std::uint64_t promoted_bytes = 0;
};

struct HeapStats : CollectionCounts {
  AllocationStats allocation;    // Of all mutators, past and present.
  std::uint64_t eden_bytes = 0;  // Handed out, wasted buffer tails included.
  HeapUsage usage;
  std::size_t old_largest_free_bytes = 0;
  std::size_t old_lost_bytes = 0;  // Dead runs that the latest sweep found too short to reuse. They count as used.
  std::size_t handle_bytes = 0;
  LockCounts locks;
};

}  // namespace heaphammer
