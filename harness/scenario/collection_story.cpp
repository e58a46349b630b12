#include "harness/scenario/collection_story.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// The first amount, with the difference where rounding would hide it.
std::string Versus(std::size_t bytes, std::size_t other_bytes) {
  if (bytes <= other_bytes || Amount(bytes) != Amount(other_bytes)) return Amount(bytes);
  return fmt::format("{} ({} more)", Amount(bytes), Amount(bytes - other_bytes));
}

class CollectionStory {
 public:
  CollectionStory(const Collection& collection, const HeapOptions& options)
      : collection_(collection), options_(options), text_(Cause() + "\n") {
    // A failed promotion's full collection still carries the test that let the minor one run.
    if (collection.guarantee && (minor() || collection.cause == CollectionCause::kGuaranteeRefused)) {
      Add("guarantee", GuaranteeRule(*collection.guarantee));
    }
    AddSpace("Eden", collection.before.eden, collection.after.eden);
    AddSpace("survivors", SurvivorsOf(collection.before), SurvivorsOf(collection.after));
    AddSpace("old", collection.before.old, collection.after.old);
    if (minor()) {
      AddScavenge(*collection.scavenge);
    } else {
      AddFull(*collection.live);
    }
  }

  const std::string& text() const { return text_; }

 private:
  bool minor() const { return collection_.kind == CollectionKind::kMinor; }

  static SpaceUsage SurvivorsOf(const HeapUsage& usage) {
    return {usage.from.used_bytes + usage.to.used_bytes, usage.from.capacity_bytes};
  }

  void Add(std::string_view label, const std::string& text) { text_ += fmt::format("    {:11}{}\n", label, text); }

  void AddSpace(std::string_view name, SpaceUsage before, SpaceUsage after) {
    Add(name, fmt::format("{} -> {} of {}", Amount(before.used_bytes), Amount(after.used_bytes),
                          Amount(after.capacity_bytes)));
  }

  std::string Cause() const {
    const std::string wanted = Amount(collection_.pending_bytes);
    switch (collection_.cause) {
      case CollectionCause::kExplicit:
        return "it was asked for";
      case CollectionCause::kGuaranteeRefused:
        return collection_.pending_bytes == 0
                   ? "a minor one was asked for, and the guarantee refused it"
                   : fmt::format("Eden had no room for {}, and the guarantee refused a minor collection", wanted);
      case CollectionCause::kPromotionFailure:
        return "promotion failed";
      case CollectionCause::kLastDitch:
        return fmt::format("the last ditch: still no room for {}, so soft references are cleared", wanted);
      case CollectionCause::kOldGrowth:
        return fmt::format("Eden had no room for {}, and adaptive sizing forecast that a full one is cheaper", wanted);
      case CollectionCause::kIdle:
        return "the heap was idle, and gives its free pages back";
      case CollectionCause::kAllocationFailure:
        break;
    }
    if (minor()) return fmt::format("Eden had no room for {}", wanted);
    if (collection_.pretenured) {
      return fmt::format("old had no room for {}, which is pretenured (the threshold is {})", wanted,
                         Amount(options_.effective_pretenure_bytes()));
    }
    if (collection_.tight) {
      return fmt::format(
          "no space had room for {}, and the last full collection left the heap too tight for a minor one", wanted);
    }
    return fmt::format("the minor collection left no room for {}", wanted);
  }

  std::string GuaranteeRule(const Guarantee& guarantee) const {
    if (!guarantee.to_space_empty) return "refused: the to-space is not empty";
    const bool holds = guarantee.holds();
    const std::string room = fmt::format("old has {} free{}", Amount(guarantee.free_bytes),
                                         collection_.before.old_hole_bytes > 0 ? " in one piece" : "");
    const std::string young = Versus(guarantee.young_bytes, guarantee.free_bytes);
    if (guarantee.holds_by_size()) return fmt::format("holds by size: {}, enough for all {} in young", room, young);
    return fmt::format("{}: {}, less than the {} in young {} the {} promoted, {}",
                       holds ? "holds by the average" : "refused", room, young,
                       holds ? "but enough for" : "and less than",
                       options_.policy == Policy::kHotSpot ? "padded average" : "average",
                       Versus(guarantee.expected_bytes, guarantee.free_bytes));
  }

  void AddScavenge(const ScavengeResult& result) {
    std::vector<std::string> reasons;
    if (result.tenured_bytes > 0) {
      reasons.push_back(fmt::format("{} had reached the age threshold, {}", Amount(result.tenured_bytes),
                                    collection_.threshold_used));
    }
    if (result.overflowed_bytes > 0) {
      reasons.push_back(fmt::format("{} did not fit the survivor space", Amount(result.overflowed_bytes)));
    }
    Add("promoted", reasons.empty() ? "nothing" : fmt::format("{}", fmt::join(reasons, "; ")));
    AddCleared(result.cleared);
    if (result.promotion_failed()) {
      return Add("failed",
                 fmt::format("{} fitted neither the survivor space nor old", Amount(result.self_forwarded_bytes)));
    }
    std::vector<std::string> ages;
    for (std::size_t age = 1; age < result.ages.size(); ++age) {
      if (result.ages[age] > 0) ages.push_back(fmt::format("{} of age {}", Amount(result.ages[age]), age));
    }
    if (!ages.empty()) Add("kept", fmt::format("{}", fmt::join(ages, ", ")));
    Add("threshold", fmt::format("{} -> {}: {}", collection_.threshold_used, collection_.tenuring.threshold,
                                 ThresholdRule(result.ages)));
  }

  std::string ThresholdRule(const AgeTable& ages) const {
    const Tenuring& tenuring = collection_.tenuring;
    if (tenuring.threshold == tenuring.max_threshold) {
      return fmt::format("the maximum; no lower age passes the target of {}", Amount(tenuring.target_bytes));
    }
    const unsigned first = options_.policy == Policy::kHotSpot ? 1 : tenuring.threshold;
    std::size_t bytes = 0;
    for (unsigned age = first; age <= tenuring.threshold; ++age) bytes += ages[age];
    const std::string which = first == tenuring.threshold ? fmt::format("age {} holds", first)
                                                          : fmt::format("ages 1 to {} hold", tenuring.threshold);
    return fmt::format("{} {}, above the target of {}, which is {}% of a survivor space", which,
                       Versus(bytes, tenuring.target_bytes), Amount(tenuring.target_bytes),
                       options_.target_survivor_percent);
  }

  void AddFull(const MarkResult& live) {
    if (collection_.before.old_hole_bytes > 0 || collection_.after.old_hole_bytes > 0) {
      Add("holes",
          fmt::format("{} -> {}", Amount(collection_.before.old_hole_bytes), Amount(collection_.after.old_hole_bytes)));
    }
    Add("live", fmt::format("{} old and {} young; old was {}", Amount(live.old_bytes), Amount(live.young_bytes),
                            collection_.compacted ? "compacted" : "swept"));
    const std::size_t left_bytes = collection_.after.used_bytes() - collection_.after.old.used_bytes;
    if (collection_.kept_young) {
      Add("kept", fmt::format("{} young, by adaptive sizing's choice", Amount(left_bytes)));
    } else if (live.young_bytes > 0) {
      Add("promoted", fmt::format("{}: a full collection moves survivors of any age to old{}",
                                  Amount(Excess(live.young_bytes, left_bytes)),
                                  left_bytes > 0 ? fmt::format(", but {} did not fit", Amount(left_bytes)) : ""));
    }
    AddCleared(live.cleared);
    if (!collection_.unloaded_classes.empty()) {
      Add("unloaded", fmt::format("{}", fmt::join(collection_.unloaded_classes, ", ")));
    }
  }

  void AddCleared(const ClearedReferences& cleared) {
    std::vector<std::string> parts;
    for (const auto& [strength, noun] : {std::pair{Strength::kSoft, "soft reference"},
                                         {Strength::kWeak, "weak reference"},
                                         {Strength::kPhantom, "phantom reference"}}) {
      if (const std::size_t count = cleared[static_cast<std::size_t>(strength)]) parts.push_back(Counted(count, noun));
    }
    if (!parts.empty()) Add("cleared", fmt::format("{}", fmt::join(parts, ", ")));
    if (cleared[static_cast<std::size_t>(Strength::kSoft)] > 0 && collection_.cause != CollectionCause::kLastDitch) {
      Add("timing", "soft references expire by the clock (SoftRefLRUPolicyMSPerMB), so another run may differ");
    }
  }

  const Collection& collection_;
  const HeapOptions& options_;
  std::string text_;
};

}  // namespace

std::string Amount(std::size_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  const bool small = bytes < kMiB;
  std::string figure = fmt::format("{:.1f}", static_cast<double>(bytes) / static_cast<double>(small ? kKiB : kMiB));
  if (figure.ends_with(".0")) figure.resize(figure.size() - 2);
  return figure + (small ? " KiB" : " MiB");
}

std::string TellCollection(const Collection& collection, const HeapOptions& options) {
  return CollectionStory(collection, options).text();
}

}  // namespace heaphammer
