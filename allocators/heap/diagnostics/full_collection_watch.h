// Why full collections come often.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

enum class FullCollectionReason {
  kExplicitCalls,
  kFragmentation,
  kLargeObjects,
  kPromotionPressure,
  kCheaperThanMinor,
  kGrowingLiveSet,
};

// Words that can follow "because of".
std::string_view NameOf(FullCollectionReason reason);

struct FullCollectionDiagnosis {
  FullCollectionReason reason;
  std::string finding;  // The reason's name, the figures that show it, and any change to the program that would help.
  std::string text;     // The same, and then the flags to try, if those in force leave room for any.
};

// Finds the commonest cause of full collections. Add it to a heap as a listener, and call Diagnose when the mutators
// are done. docs/diagnostics.md gives its rules.
class FullCollectionWatch : public HeapListener {
 public:
  // None unless full collections came often, or memory ran out.
  std::optional<FullCollectionDiagnosis> Diagnose() const;

  // Forgets the collections so far, such as those of a warm-up.
  void Reset() { tally_ = {}; }

  void BeforeFullCollection(const HeapView& view) override;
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
    std::uint64_t fulls = 0;                // A last-ditch collection counts as part of the one before it.
    std::array<std::uint64_t, 5> blamed{};  // Full collections by reason; growth shows only across them.
    FullCollectionReason latest_reason{};
    Intake recent{};  // Since the latest full collection.
    Intake total{};
    std::uint64_t overflowed_bytes = 0;
    std::uint64_t aged_out_bytes = 0;      // Promoted at MaxTenuringThreshold.
    std::size_t largest_direct_bytes = 0;  // Of the objects that waited for room in old.
    std::uint64_t record_highs = 0;        // Full collections that found more alive than any before.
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

  // Each is empty if no flag can help.
  std::string FlagAdvice(FullCollectionReason reason) const;
  std::string AdviceOnLargeObjects() const;
  std::string AdviceOnPromotion() const;
  std::string AdviceOnHeapSize() const;

  std::optional<HeapOptions> options_;  // Known from the first full collection on.
  Tally tally_;
  HeapUsage usage_{};                     // After the latest collection.
  std::size_t self_forwarded_bytes_ = 0;  // By the latest collection.
};

}  // namespace heaphammer
