// Why full collections come often.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "allocators/heap/events.h"

namespace heaphammer {

enum class FullCollectionReason { kExplicitCalls, kFragmentation, kLargeObjects, kPromotionPressure, kGrowingLiveSet };

// "explicit calls", "fragmentation", "large objects", "promotion pressure" or "a live set that keeps growing".
std::string_view NameOf(FullCollectionReason reason);

struct FullCollectionDiagnosis {
  FullCollectionReason reason;
  std::string text;  // One line with the reason's name, the figures that show it, and what to try.
};

// Add it to a heap as a listener, and ask it once the mutators are done. It keeps only sums. docs/diagnostics.md gives
// its rules.
class FullCollectionWatch : public HeapListener {
 public:
  // None unless full collections came often, or memory ran out.
  std::optional<FullCollectionDiagnosis> Diagnose() const;

  // Forgets the collections so far, such as those of a warm-up.
  void Reset() { tally_ = {}; }

  void OnCollection(const Collection& collection) override;
  void OnOutOfMemory(const HeapView& view) override;

 private:
  // Bytes that reached the old generation.
  struct Intake {
    std::uint64_t direct = 0;  // Allocated there.
    std::uint64_t promoted = 0;
  };

  struct Tally {
    std::uint64_t minors = 0;
    std::uint64_t fulls = 0;                // A last ditch is part of the one before.
    std::array<std::uint64_t, 4> blamed{};  // Full collections by reason; growth shows only across them.
    FullCollectionReason latest_reason{};
    Intake recent{};  // Since the latest full collection.
    Intake total{};
    std::uint64_t overflowed_bytes = 0;
    std::uint64_t record_highs = 0;  // Full collections that found more alive than any before.
    std::size_t first_live_bytes = 0;
    std::size_t peak_live_bytes = 0;
    std::size_t live_bytes = 0;
    std::size_t pending_bytes = 0;
    std::size_t free_in_pieces_bytes = 0;  // In old, at the latest full collection blamed on fragmentation.
    bool out_of_memory = false;
  };

  void CountFull(const Collection& collection);
  void Charge(FullCollectionReason reason, const Collection& collection);
  FullCollectionReason Blame(const Collection& collection) const;
  bool LiveSetGrows() const;
  std::string Evidence(FullCollectionReason reason) const;

  Tally tally_;
  HeapUsage usage_{};                     // After the latest collection.
  std::size_t self_forwarded_bytes_ = 0;  // By it.
};

}  // namespace heaphammer
