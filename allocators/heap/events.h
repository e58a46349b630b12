// What a heap tells of itself.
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

// Thrown when no collection can make room. The heap is unharmed, and works again once some objects are let go.
class OutOfMemoryError : public std::bad_alloc {
 public:
  OutOfMemoryError(std::size_t requested_bytes, std::size_t heap_bytes) {
    // No memory is taken for the message, so the error can always be thrown and copied.
    std::snprintf(message_.data(), message_.size(), "out of memory: no room for %zu bytes in a heap of %zu MiB",
                  requested_bytes, heap_bytes / kMiB);
  }
  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 96> message_{};
};

// Thrown when the backend refuses an object that would take no more than half of an empty Eden. Only a user's can.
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
  kOldGrowth,  // Adaptive sizing found a full collection cheaper than a minor one, for the room that it leaves Eden.
  kLastDitch,
  kExplicit,
  kIdle,  // A heap that had grown went without collections, and gives its pages back.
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
  std::size_t touched = 0;  // The most that were ever claimed. Their memory stays.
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
  std::size_t target_bytes = 0;  // The survivors' share of a survivor space, above which the threshold falls.
};

struct Collection {
  bool waits_for_old() const { return pretenured || pending_bytes > before.eden.capacity_bytes; }

  // Whether it is the first that an allocation called for.
  bool follows_full_eden() const {
    return cause == CollectionCause::kAllocationFailure || cause == CollectionCause::kGuaranteeRefused ||
           cause == CollectionCause::kOldGrowth;
  }

  CollectionKind kind = CollectionKind::kMinor;
  CollectionCause cause = CollectionCause::kAllocationFailure;
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
  std::size_t pending_bytes = 0;  // The allocation that is waiting, if any.
  bool pretenured = false;        // Whether that may only go to old.
  bool tight = false;             // Whether the heap was tight, so that no minor collection was tried.
  HeapUsage before{};
  HeapUsage after{};
  std::optional<Guarantee> guarantee{};  // The test that let this minor collection run, or made it a full one.
  unsigned threshold_used = 0;
  Tenuring tenuring{};
  std::optional<ScavengeResult> scavenge{};  // A full collection that sweeps ends with one too.
  std::optional<MarkResult> live{};
  bool kept_young = false;  // A full collection left the young survivors young, by choice.
  bool compacted = false;
  std::size_t given_back_bytes = 0;  // Of young pages, in mid-compaction.
  bool fragmented = false;           // A sweep freed enough for the waiting object, but in pieces.
  std::vector<std::string> unloaded_classes{};
};

// One stop of the world for one or more collections, from the request until the mutators may run.
struct Pause {
  std::uint64_t longest_wait_ns() const { return std::max(duration_ns, bench_ns); }

  std::uint64_t start_ns = 0;
  std::uint64_t time_to_safepoint_ns = 0;
  std::uint64_t duration_ns = 0;
  // With more threads than cores, some sit out several pauses. This is the longest such wait to end since the last.
  std::uint64_t bench_ns = 0;
};

class HeapView;

// Called with the world stopped, by the thread that collects. A listener must not throw, or use the heap but by a view.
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
  std::uint64_t revocations = 0;  // Of biases, that stopped the world.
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
  std::uint64_t longest_pause_ns = 0;  // For any one thread.
  std::uint64_t copied_bytes = 0;      // By scavenges, the promoted included.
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
