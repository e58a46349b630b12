#include "allocators/heap/policy/adaptive_sizing.h"

#include <cmath>

namespace heaphammer {
namespace {

constexpr std::size_t kCachedEdenBytes = 8 * kMiB;  // For each thread that can run at once.
constexpr std::size_t kEdenPerWork = 64;

// Filling an Eden that is in no cache costs about as much extra as copying a twelfth of it.
constexpr std::size_t kCachedEdenPerWork = 12;

// Touching a page for the first time can cost more than copying it. So beyond this, Eden grows no further than all the
// copying so far has paid for.
constexpr std::size_t kUnearnedEdenBytes = 384 * kMiB;
constexpr std::size_t kWorkPerFreshByte = 2;

// The other costs of a collection, in the bytes that could be copied in the same time.
constexpr std::size_t kWorkPerDirtyCard = 128;
constexpr std::size_t kWorkPerMutator = 2 * kKiB;
constexpr std::size_t kFullWorkPerByte = 2;  // Of all that is alive.

constexpr double kForecastMargin = 1.15;
constexpr double kSteadyMargin = 1.05;            // When the last two scavenges copied the same.
constexpr std::size_t kLeastReserveShare = 4;     // Of the room, for when survival jumps.
constexpr double kOldGrowthShare = 0.4;           // Of what the last full collection left free.
constexpr std::size_t kYoungPerFewSurvivors = 4;  // With fewer, scavenges are worth trying again.
constexpr double kMostHandlesPerByte = 1.0 / 16;
constexpr std::size_t kSpareHandles = 16 * kKiB;
constexpr std::size_t kNominalSurvivorRatio = 8;

}  // namespace

AdaptiveSizing::AdaptiveSizing(const HeapOptions& options, std::size_t cores)
    : total_bytes_(UsableHeapBytes(options)),
      heap_bytes_(total_bytes_),
      survivor_ratio_(options.survivor_ratio),
      cores_(cores),
      margin_(kForecastMargin) {}

// Each space is reserved at the most that it may ever hold, as far as references can reach.
SpaceSizes AdaptiveSizing::reserved() const {
  const std::size_t young =
      std::clamp(Generations::kMaxReservedBytes - total_bytes_, total_bytes_ / 4, 2 * total_bytes_);
  const std::size_t survivor = AlignDown(young / 4, Generations::kSpaceGranuleBytes);
  return {std::min(total_bytes_, Generations::kMaxReservedBytes - 4 * survivor), 2 * survivor, survivor};
}

void AdaptiveSizing::Observe(const Collection& collection) {
  // The scavenge that failed has freed handles already, and was observed.
  if (collection.cause != CollectionCause::kPromotionFailure) ObserveHandles(collection.before);
  if (collection.kind == CollectionKind::kFull) {
    ObserveFull(collection);
  } else if (!collection.scavenge->promotion_failed()) {
    ObserveScavenge(collection);
  }
}

void AdaptiveSizing::ObserveHandles(const HeapUsage& before) {
  if (before.handles.capacity == 0 || before.eden.used_bytes < kPageBytes) return;
  const auto taken = static_cast<double>(Excess(before.handles.claimed, kept_handles_));
  handles_per_byte_ =
      std::min(kMostHandlesPerByte, kForecastMargin * taken / static_cast<double>(before.eden.used_bytes));
}

void AdaptiveSizing::ObserveScavenge(const Collection& collection) {
  const ScavengeResult& result = *collection.scavenge;
  const HeapUsage& before = collection.before;
  young_bytes_ = before.young_bytes();
  const auto formerly = static_cast<double>(survived_bytes_ + 1);
  survived_bytes_ = result.survivor_bytes() + result.promoted_bytes();
  margin_ = std::min(kForecastMargin, kSteadyMargin + std::abs(static_cast<double>(survived_bytes_) / formerly - 1));
  // What was tenured from a survivor space is gone for good. At threshold 0 it came straight from Eden.
  const std::size_t settled_bytes = collection.threshold_used > 0 ? result.tenured_bytes : 0;
  if (before.from.used_bytes > 0) {
    const std::size_t lasting_bytes = settled_bytes + result.survivor_bytes() - result.ages[1];
    // What overflowed is of unknown age, so the rate is that of the rest.
    const double placed = 1 - static_cast<double>(result.overflowed_bytes) / static_cast<double>(survived_bytes_ + 1);
    lasting_rate_ =
        std::min(1.0, static_cast<double>(lasting_bytes) / placed / static_cast<double>(before.from.used_bytes));
  }
  work_bytes_ = survived_bytes_ - settled_bytes + result.dirty_cards * kWorkPerDirtyCard;
  total_work_bytes_ += work_bytes_;
  cycle_.made_bytes += before.eden.used_bytes;
  cycle_.copied_bytes += survived_bytes_;
}

void AdaptiveSizing::ObserveFull(const Collection& collection) {
  const HeapUsage& before = collection.before;
  live_after_full_bytes_ = collection.after.old.used_bytes;
  young_bytes_ = before.young_bytes();
  margin_ = kForecastMargin;
  work_bytes_ = survived_bytes_ = collection.live->young_bytes;
  total_work_bytes_ += work_bytes_;

  // The cost of each new byte, as it was and as it would have been had Eden taken all the room.
  const auto full_work = static_cast<double>(kFullWorkPerByte * (collection.live->old_bytes + survived_bytes_));
  const auto made = static_cast<double>(cycle_.made_bytes + before.eden.used_bytes);
  const bool scavenges_were_no_use =
      (full_work + static_cast<double>(cycle_.copied_bytes)) * static_cast<double>(cycle_.room_bytes) >
      full_work * made;
  const bool for_want_of_eden = collection.cause != CollectionCause::kExplicit && !collection.waits_for_old();
  fulls_only_ = (fulls_only_ || scavenges_were_no_use) && for_want_of_eden && squeezed_ &&
                survived_bytes_ > young_bytes_ / kYoungPerFewSurvivors;
  cycle_ = {.room_bytes = Room(collection.after)};
}

// Survivors grow no faster than the young generation does, and need not shrink with it.
std::size_t AdaptiveSizing::Forecast(const HeapUsage& usage, std::size_t eden_bytes) const {
  const std::size_t young_bytes = eden_bytes + usage.eden.extent_bytes + usage.from.extent_bytes;
  if (young_bytes_ == 0) return young_bytes;
  const double growth = std::max(1.0, static_cast<double>(young_bytes) / static_cast<double>(young_bytes_));
  return std::min(young_bytes, static_cast<std::size_t>(static_cast<double>(survived_bytes_) * growth * margin_));
}

// The largest Eden, up to `wanted_bytes`, that leaves its reserve within `room_bytes`.
std::size_t AdaptiveSizing::FitEden(const HeapUsage& usage, std::size_t wanted_bytes, std::size_t room_bytes) const {
  if (fulls_only_) return AlignDown(std::min(wanted_bytes, room_bytes), kPageBytes);
  const std::size_t most = std::min(wanted_bytes, room_bytes - room_bytes / kLeastReserveShare);
  // When no size is safe, the next collection will be a full one, which needs no reserve.
  std::size_t fits = std::min(most, room_bytes / 4);
  for (std::size_t step = std::bit_floor(most); step >= kPageBytes; step /= 2) {
    if (fits + step <= most && fits + step + Forecast(usage, fits + step) <= room_bytes) fits += step;
  }
  return AlignDown(fits, kPageBytes);
}

std::size_t AdaptiveSizing::Room(const HeapUsage& usage) const {
  return Excess(heap_bytes_, usage.old.extent_bytes + AlignUp(usage.eden.extent_bytes, kPageBytes) +
                                 usage.from.extent_bytes + usage.to.extent_bytes);
}

// Gives the pool what the next Eden will need, at the last one's rate, and the spaces the rest. Returns its limit.
std::size_t AdaptiveSizing::ChargeHandles(const HeapUsage& usage, std::size_t wanted_bytes, std::size_t pending_bytes) {
  constexpr auto kEach = static_cast<double>(HandlePool::kBytesPerHandle);
  kept_handles_ = usage.handles.claimed;
  heap_bytes_ = Excess(total_bytes_, kept_handles_ * HandlePool::kBytesPerHandle);
  const std::size_t room_bytes = Excess(Room(usage), pending_bytes);
  const auto shared_room_bytes =
      static_cast<std::size_t>(static_cast<double>(room_bytes) / (1 + handles_per_byte_ * kEach));
  const auto expected = static_cast<std::size_t>(static_cast<double>(FitEden(usage, wanted_bytes, shared_room_bytes)) *
                                                 handles_per_byte_);
  const std::size_t fresh = std::min(expected + kSpareHandles, room_bytes / 2 / HandlePool::kBytesPerHandle);
  const std::size_t limit = std::clamp(kept_handles_ + fresh, usage.handles.touched, usage.handles.capacity);
  heap_bytes_ = AlignDown(Excess(total_bytes_, limit * HandlePool::kBytesPerHandle), kPageBytes);
  return limit;
}

std::size_t AdaptiveSizing::WantedEden(std::size_t mutators) const {
  const std::size_t work_bytes = work_bytes_ + mutators * kWorkPerMutator;
  if (work_bytes * kCachedEdenPerWork <= cached_eden_bytes_) return cached_eden_bytes_;
  const std::size_t earned_bytes = std::max(kUnearnedEdenBytes, total_work_bytes_ / kWorkPerFreshByte);
  return AlignUp(std::max(cached_eden_bytes_, std::min(kEdenPerWork * work_bytes, earned_bytes)), kHugePageBytes);
}

SpacePlan AdaptiveSizing::Plan(const HeapUsage& usage, Demand demand) {
  SpacePlan plan = {.from_bytes = usage.from.extent_bytes, .elastic = true, .postpone_tenuring = survivors_die()};
  const std::size_t kept_bytes = AlignUp(usage.eden.extent_bytes, kPageBytes);
  cached_eden_bytes_ = kCachedEdenBytes * std::clamp<std::size_t>(demand.mutators, 1, cores_);
  const std::size_t wanted_bytes = std::min(WantedEden(demand.mutators), reserved().eden_bytes - kept_bytes);
  if (usage.handles.capacity != 0) plan.handle_limit = ChargeHandles(usage, wanted_bytes, demand.pending_bytes);
  std::size_t room_bytes = Room(usage);
  std::size_t eden_bytes = FitEden(usage, wanted_bytes, room_bytes);
  if (demand.pending_bytes > eden_bytes && demand.pending_bytes <= room_bytes) {
    room_bytes -= demand.pending_bytes;
    eden_bytes = FitEden(usage, wanted_bytes, room_bytes);
  }
  squeezed_ = eden_bytes < wanted_bytes;
  plan.eden_bytes = kept_bytes + eden_bytes;
  plan.forecast_bytes = Forecast(usage, eden_bytes);

  const std::size_t needed_bytes = survivor_ratio_ ? eden_bytes / *survivor_ratio_ : plan.eden_bytes + plan.from_bytes;
  // Either part of the reserve takes what overflows the other, at the price of one more copy or an early promotion.
  const std::size_t reserve_bytes = room_bytes - eden_bytes;
  const double due_rate = survivors_die() ? lasting_rate_ * lasting_rate_ : lasting_rate_;
  const auto due_bytes = static_cast<std::size_t>(static_cast<double>(plan.from_bytes) * due_rate * kForecastMargin);
  const std::size_t promotion_bytes =
      std::clamp(due_bytes, reserve_bytes / (survivors_die() ? 32 : 8), reserve_bytes / 8 * 7);
  plan.to_bytes = std::clamp(AlignDown(std::min(needed_bytes, reserve_bytes - promotion_bytes), kPageBytes),
                             usage.to.extent_bytes, reserved().survivor_bytes);
  plan.old_bytes = Excess(heap_bytes_, plan.eden_bytes + plan.from_bytes + plan.to_bytes);
  plan.resident_limit_bytes = heap_bytes_;

  // The real to-space is sized for the worst case, and against that a large lasting structure would be copied 15 times.
  plan.nominal_survivor_bytes =
      survivor_ratio_ ? plan.to_bytes : std::min(plan.to_bytes, cached_eden_bytes_ / kNominalSurvivorRatio);
  return plan;
}

bool AdaptiveSizing::WantsFull(const HeapUsage& usage) const {
  if (fulls_only_) return true;
  const std::size_t grown_bytes = Excess(usage.old.used_bytes, live_after_full_bytes_);
  return squeezed_ && static_cast<double>(grown_bytes) >
                          kOldGrowthShare * static_cast<double>(Excess(heap_bytes_, live_after_full_bytes_));
}

}  // namespace heaphammer
