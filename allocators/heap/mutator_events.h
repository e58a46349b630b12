// What a heap tells of each step that a mutator takes: an allocation, a class's first use, a change of a lock.
#pragma once

#include <functional>
#include <optional>

#include "allocators/backends/allocation_stats.h"
#include "allocators/objects/class_info.h"
#include "allocators/objects/mark_word.h"

namespace heaphammer {

// In address order. The survivor spaces keep their numbers when they change roles.
enum class SpaceId { kOld, kEden, kSurvivor0, kSurvivor1 };

// Offsets are in bytes, and the same in every run.
struct HeapAddress {
  HeapAddress operator+(std::size_t bytes) const { return {space, in_space + bytes, in_heap + bytes}; }
  bool operator==(const HeapAddress&) const = default;

  SpaceId space = SpaceId::kOld;
  std::size_t in_space = 0;
  std::size_t in_heap = 0;
};

// The way from a reference to its object.
struct ReferencePath {
  WordIndex reference = 0;               // What a root or a compressed field holds.
  std::optional<WordIndex> in_handle{};  // With handles, what the entry of that number holds.
  HeapAddress object{};
};

struct Allocation {
  enum class Source {
    kBuffer,       // The thread's own buffer had room.
    kNewBuffer,    // It took a new buffer, which starts with the object.
    kGrownBuffer,  // Its buffer bordered the shared top, and grew in place.
    kSharedTop,    // The object alone came from the top of its space.
    kFreeList,     // The object alone came from the front of a hole.
  };

  Source source = Source::kBuffer;
  HeapAddress address{};
  std::size_t bytes = 0;
  std::size_t buffer_free_before = 0;  // In the thread's buffer, in bytes. A collection leaves a thread no buffer.
  std::size_t buffer_free_after = 0;
  AllocationStats cost{};  // What it added to the thread's counters, in attempts that failed too.
};

enum class ClassStep { kLoaded, kLinked, kInitialized };

struct LockChange {
  enum class Kind {
    kBiased,               // The thread biased the object to itself, by compare-and-swap.
    kBiasReused,           // It was biased to this thread already.
    kThinLocked,           // By compare-and-swap.
    kReentered,            // The thread held it already.
    kMonitorEntered,       // After any wait for it.
    kBiasRevoked,          // The thread's own bias, or one that was not in force.
    kBiasRevokedStopping,  // Another thread's bias, which takes a stop of the world.
    kInflated,
    kThinUnlocked,   // By compare-and-swap.
    kMonitorExited,  // The monitor stays.
    kRecordDropped,  // An unlock under a bias or within another lock, which leaves the mark word alone.
  };

  Kind kind;
  MarkWord before;
  MarkWord after;
};

// Called by the running mutator that took the step, so several threads may call at once. A listener must not throw,
// allocate in the heap or stop the world. While a heap has one, every allocation takes the slow path.
class MutatorListener {
 public:
  virtual ~MutatorListener() = default;

  // The object is not zeroed yet, and has no header.
  virtual void OnAllocation(const Allocation& /*allocation*/) {}

  // Linking has just allocated the class object.
  virtual void OnClassStep(ClassStep /*step*/, const ClassInfo& /*info*/) {}

  virtual void OnLockChange(const LockChange& /*change*/) {}
};

// Lets a program choose which thread runs while another waits on a monitor, so that a run can be repeated exactly.
class MonitorScheduler {
 public:
  enum class Awaited { kLock, kNotification };

  virtual ~MonitorScheduler() = default;

  // Called by a running mutator that is about to wait until `ready`. It may block the mutator and wait itself; the heap
  // then waits for whatever is still missing. If it throws, the heap is only fit to be destroyed.
  virtual void BeforeWaiting(Awaited awaited, const std::function<bool()>& ready) = 0;
};

}  // namespace heaphammer
