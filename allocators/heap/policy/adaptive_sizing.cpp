#include "allocators/heap/policy/adaptive_sizing.h"

#include <cmath>

namespace heaphammer {
namespace {

// A cache-sized Eden takes a quarter of the last-level cache for each thread, and half of it in all. The rest is left
// for the live data and, on a virtual machine, for other guests.
constexpr std::size_t kCachePerThreadsEden = 4;
constexpr std::size_t kCachePerWholeEden = 2;
constexpr std::size_t kLeastThreadsEdenBytes = 2 * kMiB;
constexpr std::size_t kMostThreadsEdenBytes = 8 * kMiB;

// Filling an Eden that misses the cache costs about as much extra time as copying a twelfth of it. So Eden stays
// cache-sized while a scavenge's work is less than that.
constexpr std::size_t kCachedEdenPerWork = 12;

// Eden stops growing once collections take this share of the time.
constexpr double kNegligibleShare = 0.02;

// The size of a heap with no live data, unless its cache-sized Eden needs more.
constexpr std::size_t kBaseBytes = 40 * kMiB;
// What each thread adds to a scavenge, as the bytes that could be copied in the same time.
constexpr std::size_t kWorkPerMutator = 2 * kKiB;
// The reserve is at least 1/4 of the room, in case survival jumps.
constexpr std::size_t kLeastReserveShare = 4;
constexpr std::size_t kCopyWasteShare = 16;    // The unused tails of copy buffers take up to 1/16 more.
constexpr double kGrowingSurvivalRate = 0.75;  // Above this, the program is building long-lived data.
constexpr double kNegligibleSecondSurvivalRate = 0.125;
constexpr std::size_t kNepotismShare = 16;
constexpr unsigned kForcedFullsAfterNepotism = 8;
constexpr unsigned kMostForcedFulls = 64;
constexpr double kMargin = 1.15;
constexpr double kMostHandlesPerByte = 1.0 / 16;
constexpr std::size_t kSpareHandles = 16 * kKiB;
constexpr std::size_t kNominalSurvivorRatio = 8;

std::size_t OccupiedBytes(const HeapUsage& usage) {
  return usage.old.extent_bytes + AlignUp(usage.eden.extent_bytes, kPageBytes) + usage.from.extent_bytes +
         usage.to.extent_bytes;
}

// For a full collection, after marking: whether a good part of Eden has died.
bool SurvivorsAreFew(const Collection& collection) {
  return collection.follows_full_eden() &&
         static_cast<double>(collection.live->young_bytes) <=
             kGrowingSurvivalRate * static_cast<double>(collection.before.eden.used_bytes);
}

}  // namespace

AdaptiveSizing::AdaptiveSizing(const HeapOptions& options, const Processor& processor)
    : most_bytes_(UsableHeapBytes(options)),
      survivor_ratio_(options.survivor_ratio),
      processor_(processor),
      growth_(options.initial_heap_bytes, most_bytes_),
      pretenured_(options.pretenures(most_bytes_)) {}

// Reserves addresses for the most that each space could ever hold, within the 32 GiB that references can reach.
SpaceSizes AdaptiveSizing::reserved() const {
  const std::size_t young = std::clamp(Generations::kMaxReservedBytes - most_bytes_, most_bytes_ / 4, 2 * most_bytes_);
  const std::size_t survivor = AlignDown(young / 4, Generations::kSpaceGranuleBytes);
  return {std::min(most_bytes_, Generations::kMaxReservedBytes - 4 * survivor), 2 * survivor, survivor};
}

void AdaptiveSizing::Observe(const Collection& collection) {
  // After a promotion failure, these were counted when the failed scavenge was observed.
  if (collection.cause != CollectionCause::kPromotionFailure) {
    ObserveHandles(collection.before);
    cycle_.allocated_bytes += collection.before.eden.used_bytes;
  }
  pretenured_.Observe(collection);
  costs_.Observe(collection);
  growth_.Observe(collection);
  survival_.Observe(collection, growth_.steady_peak_bytes());
  collection.kind == CollectionKind::kFull ? ObserveFull(collection) : ObserveScavenge(collection);
}

void AdaptiveSizing::ObservePageFaults(std::size_t bytes, std::uint64_t duration_ns) {
  costs_.ObservePageFaults(bytes, duration_ns);
}

void AdaptiveSizing::ObserveHandles(const HeapUsage& before) {
  const std::size_t allocated_bytes = before.eden.used_bytes + pretenured_.NewBytes(before.old);
  if (before.handles.capacity == 0 || allocated_bytes < kPageBytes) return;
  const auto taken = static_cast<double>(Excess(before.handles.claimed, kept_handles_));
  handles_per_byte_ = std::min(kMostHandlesPerByte, kMargin * taken / static_cast<double>(allocated_bytes));
}

void AdaptiveSizing::ObserveScavenge(const Collection& collection) {
  const double duration_ns = costs_.ScavengeNs(collection.scavenge->reached_bytes() + survival_.overhead_bytes());
  cycle_.scavenge_ns += duration_ns;
  cycle_.avoidable_ns += duration_ns * eden_shortfall_;
  cycle_.most_copied_bytes = std::max(cycle_.most_copied_bytes, collection.scavenge->reached_bytes());
}

// Whether a scavenge copied more than the known peak of live data. Either the live data has grown, or dead old objects
// are keeping young ones alive (nepotism) and each scavenge will be worse than the last. A full collection deals with
// both, and shows which it was.
bool AdaptiveSizing::CopiedMoreThanIsAlive() const {
  const std::optional<std::size_t> peak_bytes = growth_.steady_peak_bytes();
  return peak_bytes && cycle_.most_copied_bytes > *peak_bytes + *peak_bytes / kNepotismShare;
}

void AdaptiveSizing::ObserveFull(const Collection& collection) {
  if (cycle_.scavenge_ns > 0) {
    // Compares the collection time per allocated byte with what it would have been with full collections alone, where
    // Eden takes all the room.
    const double full_ns = costs_.FullNs(growth_.live_bytes());
    const bool unprofitable = (full_ns + cycle_.scavenge_ns) * static_cast<double>(cycle_.room_bytes) >
                              kMargin * full_ns * static_cast<double>(cycle_.allocated_bytes);
    const bool nepotism = CopiedMoreThanIsAlive();
    backoff_ = unprofitable || nepotism
                   ? std::clamp(2 * backoff_, nepotism ? kForcedFullsAfterNepotism : 1, kMostForcedFulls)
                   : 0;
    forced_fulls_ = backoff_;
  } else if (forced_fulls_ > 0) {
    --forced_fulls_;
  }
  // The objects that this collection promoted will soon die, and in a scavenge they would keep young garbage alive. So
  // the next collection is a full one too.
  if (!collection.kept_young && SurvivorsAreFew(collection)) forced_fulls_ = std::max(forced_fulls_, 1U);
  old_live_bytes_ = collection.live->old_bytes;
  // An idle or explicit collection marks the end of a phase of the program, so the history no longer applies.
  if (collection.cause == CollectionCause::kIdle || collection.cause == CollectionCause::kExplicit) {
    survival_ = {};
    forced_fulls_ = backoff_ = 0;
  }
  cycle_ = {};
}

// Promoting survivors that soon die would fill old with garbage, which takes room from Eden and keeps young garbage
// alive. That harms only scavenges, so survivors stay young only if a scavenge is to come next. If another full
// collection is next, they are better off in old's dense prefix.
bool AdaptiveSizing::KeepsYoung(const Collection& marked) const {
  const MarkResult& live = *marked.live;
  if (!SurvivorsAreFew(marked) || marked.waits_for_old()) return false;
  // Finds out what would come next by simulating this collection on a copy of the policy, with its forecast duration.
  Collection kept = marked;
  kept.kept_young = true;
  kept.duration_ns = static_cast<std::uint64_t>(costs_.FullNs(live.old_bytes + live.young_bytes));
  kept.after = {.eden = {live.young_bytes, 0, live.young_bytes},
                .from = {},
                .to = {},
                .old = {live.old_bytes, 0, live.old_bytes},
                .handles = marked.before.handles};
  AdaptiveSizing copy = *this;
  copy.Observe(kept);
  return !copy.Plan(kept.after, {mutators_, marked.pending_bytes}).full_next;
}

std::size_t AdaptiveSizing::CachedEdenBytes(std::size_t mutators) const {
  const LastLevelCache& cache = processor_.cache;
  const std::size_t threads = std::clamp<std::size_t>(mutators, 1, processor_.cores);
  const std::size_t caches = std::min(threads, (processor_.cores + cache.sharing_cores - 1) / cache.sharing_cores);
  const std::size_t each_bytes =
      std::min(cache.bytes / kCachePerThreadsEden, caches * cache.bytes / kCachePerWholeEden / threads);
  return AlignUp(threads * std::clamp(each_bytes, kLeastThreadsEdenBytes, kMostThreadsEdenBytes), kHugePageBytes);
}

HeapGrowth::Need AdaptiveSizing::NeedOf(const HeapUsage& usage, std::size_t pending_bytes) const {
  const std::size_t handle_bytes = usage.handles.touched * HandlePool::kBytesPerHandle;
  return {.base_bytes = std::max(kBaseBytes, 2 * CachedEdenBytes(mutators_)) + handle_bytes,
          .pending_bytes = pending_bytes,
          .occupied_bytes = OccupiedBytes(usage) + handle_bytes};
}

AdaptiveSizing::Load AdaptiveSizing::LoadOf(const HeapUsage& usage, std::size_t free_bytes) const {
  const std::size_t young_part = YoungPart(free_bytes + pretenured_.UsefulHoleBytes(usage.old), pretenured_.share());
  return {std::min(free_bytes, young_part), usage.eden.extent_bytes + usage.from.extent_bytes};
}

// Divides total_bytes_ between the handle pool and the spaces. The pool gets what the next cycle will need at the
// latest rate of handles per byte. Returns the pool's limit.
std::size_t AdaptiveSizing::ChargeHandles(const HeapUsage& usage, std::size_t pending_bytes) {
  constexpr auto kEach = static_cast<double>(HandlePool::kBytesPerHandle);
  kept_handles_ = usage.handles.claimed;
  const std::size_t room_bytes =
      Excess(total_bytes_, OccupiedBytes(usage) + kept_handles_ * HandlePool::kBytesPerHandle + pending_bytes);
  const double free_bytes = static_cast<double>(room_bytes) / (1 + handles_per_byte_ * kEach);
  const Choice choice = Choose(LoadOf(usage, static_cast<std::size_t>(free_bytes)), cycle_.avoidable_ns);
  const double allocated_bytes = static_cast<double>(choice.eden_bytes) + pretenured_.share() * free_bytes;
  const auto expected = static_cast<std::size_t>(allocated_bytes * handles_per_byte_);
  const std::size_t fresh = std::min(expected + kSpareHandles, room_bytes / 2 / HandlePool::kBytesPerHandle);
  const std::size_t limit = std::clamp(kept_handles_ + fresh, usage.handles.touched, usage.handles.capacity);
  heap_bytes_ = AlignDown(Excess(total_bytes_, limit * HandlePool::kBytesPerHandle), kPageBytes);
  return limit;
}

double AdaptiveSizing::ScavengeNs(const Load& load, std::size_t eden_bytes) const {
  return costs_.ScavengeNs(survival_.Forecast(load.young_bytes + eden_bytes) + survival_.overhead_bytes());
}

// The size that Eden would have if memory were free, given that each collection takes `pause_ns`.
std::size_t AdaptiveSizing::WantedEden(const Load& load, double pause_ns) const {
  const std::size_t cached_bytes = CachedEdenBytes(mutators_);
  const std::size_t most_bytes = Excess(reserved().eden_bytes, AlignUp(load.young_bytes, kPageBytes));
  if ((survival_.recurring_bytes() + mutators_ * kWorkPerMutator) * kCachedEdenPerWork <= cached_bytes)
    return std::min(cached_bytes, most_bytes);
  const std::optional<double> mutator_rate = costs_.mutator_ns_per_byte();
  if (!mutator_rate) return most_bytes;
  const double bytes = std::min(pause_ns / kNegligibleShare / *mutator_rate, static_cast<double>(most_bytes_));
  return std::min(most_bytes, std::max(cached_bytes, AlignUp(static_cast<std::size_t>(bytes), kHugePageBytes)));
}

// The largest Eden, up to the wanted size, that leaves room for its forecast survivors. It is 0 if none does.
std::size_t AdaptiveSizing::EdenForScavenge(const Load& load) const {
  const std::size_t most = std::min(WantedEden(load, costs_.ScavengeNs(survival_.recurring_bytes())),
                                    load.room_bytes - load.room_bytes / kLeastReserveShare);
  std::size_t fits = 0;
  for (std::size_t step = std::bit_floor(most); step >= kPageBytes; step /= 2) {
    const std::size_t bytes = fits + step;
    if (bytes <= most && bytes + survival_.Forecast(load.young_bytes + bytes) <= load.room_bytes) fits = bytes;
  }
  return fits;
}

// Chooses the kind of collection that costs less per byte of Eden. A scavenge is also charged `avoidable_ns`, so a full
// collection comes once old's garbage has cost as much time as collecting it would.
AdaptiveSizing::Choice AdaptiveSizing::Choose(const Load& load, double avoidable_ns) const {
  const Choice scavenge = {EdenForScavenge(load)};
  if (scavenge.eden_bytes > 0 &&
      scavenge.eden_bytes >= WantedEden(load, costs_.ScavengeNs(survival_.recurring_bytes()))) {
    return scavenge;
  }
  const double full_ns = costs_.FullNs(
      std::max(growth_.live_bytes(), old_live_bytes_ + survival_.Forecast(load.young_bytes + scavenge.eden_bytes)));
  const Choice full = {AlignDown(std::min(WantedEden(load, full_ns), load.room_bytes), kPageBytes), true};
  if (scavenge.eden_bytes == 0 || forced_fulls_ > 0 || CopiedMoreThanIsAlive()) return full;
  return full_ns * static_cast<double>(scavenge.eden_bytes) <
                 (ScavengeNs(load, scavenge.eden_bytes) + avoidable_ns) * static_cast<double>(full.eden_bytes)
             ? full
             : scavenge;
}

// While most survivors die by their second scavenge, promotion waits one scavenge longer. When nearly all do, it waits
// for the maximum age: promoting the few others would save little copying, and each that then died in old would keep
// young garbage alive.
unsigned AdaptiveSizing::TenuringDelay() const {
  if (!survivors_die()) return 0;
  return survival_.second_survival_rate() < kNegligibleSecondSurvivalRate ? MarkWord::kMaxAge : 1;
}

// Divides the reserve between the to-space and old. Each takes the other's overflow, so a wrong guess costs only an
// extra copy or an early promotion.
void AdaptiveSizing::DivideReserve(std::size_t reserve_bytes, std::size_t eden_bytes, SpacePlan& plan) const {
  const std::size_t young_bytes = plan.eden_bytes + plan.from_bytes;
  const std::size_t needed_bytes =
      survivor_ratio_ ? eden_bytes / *survivor_ratio_ : young_bytes + young_bytes / kCopyWasteShare;
  const double second_survival_rate = survival_.second_survival_rate();
  const double due_rate = survivors_die() ? second_survival_rate * second_survival_rate : second_survival_rate;
  const auto due_bytes = static_cast<std::size_t>(static_cast<double>(plan.from_bytes) * due_rate * kMargin);
  const std::size_t promotion_bytes =
      std::clamp(due_bytes, reserve_bytes / (survivors_die() ? 32 : 8), reserve_bytes / 8 * 7);
  plan.to_bytes = std::clamp(AlignDown(std::min(needed_bytes, reserve_bytes - promotion_bytes), kPageBytes),
                             plan.to_bytes, reserved().survivor_bytes);
  plan.old_bytes = Excess(heap_bytes_, plan.eden_bytes + plan.from_bytes + plan.to_bytes);
  // A scavenge uses the overdraft before it overflows into old, so there is none when old has most of the reserve: it
  // would fault in new pages needlessly.
  if (!survivor_ratio_ && promotion_bytes < reserve_bytes / 2) plan.overdraft_bytes = growth_.overdraft_bytes();
}

SpacePlan AdaptiveSizing::Plan(const HeapUsage& usage, Demand demand) {
  SpacePlan plan = {.from_bytes = usage.from.extent_bytes,
                    .to_bytes = usage.to.extent_bytes,
                    .elastic = true,
                    .pretenured_share = pretenured_.share(),
                    .tenuring_delay = TenuringDelay()};
  mutators_ = demand.mutators;
  const HeapGrowth::Need need = NeedOf(usage, demand.pending_bytes);
  heap_bytes_ = total_bytes_ = growth_.Resize(need, costs_.fault_ns_per_byte());
  if (usage.handles.capacity != 0) plan.handle_limit = ChargeHandles(usage, demand.pending_bytes);
  plan.resident_limit_bytes = heap_bytes_;

  const std::size_t free_bytes = Excess(heap_bytes_, OccupiedBytes(usage));
  Load load = LoadOf(usage, free_bytes);
  if (cycle_.allocated_bytes == 0) cycle_.room_bytes = load.room_bytes;
  Choice choice = Choose(load, cycle_.avoidable_ns);
  if ((demand.pretenured || demand.pending_bytes > choice.eden_bytes) && demand.pending_bytes <= free_bytes) {
    load.room_bytes = std::min(load.room_bytes, free_bytes - demand.pending_bytes);
    choice = Choose(load, cycle_.avoidable_ns);
  }
  plan.full_next = choice.full;
  plan.eden_bytes = AlignUp(usage.eden.extent_bytes, kPageBytes) + choice.eden_bytes;
  plan.forecast_bytes = survival_.Forecast(load.young_bytes + choice.eden_bytes);
  DivideReserve(load.room_bytes - choice.eden_bytes, choice.eden_bytes, plan);

  // Estimates the Eden that a full collection would allow. Memory in use beyond the known peak of live data would
  // become room either way: it is garbage, or it is new live data for which the heap would grow.
  load.room_bytes += YoungPart(Excess(usage.used_bytes(), growth_.peak_bytes()), plan.pretenured_share);
  eden_shortfall_ = 1 - static_cast<double>(choice.eden_bytes + 1) /
                            static_cast<double>(std::max(choice.eden_bytes, EdenForScavenge(load)) + 1);

  // The dynamic age rule gets a small nominal survivor space. The real to-space is sized for the worst case, and
  // measured against that, a large long-lived structure would be copied 15 times before it was promoted.
  plan.nominal_survivor_bytes =
      survivor_ratio_ ? plan.to_bytes : std::min(plan.to_bytes, CachedEdenBytes(mutators_) / kNominalSurvivorRatio);
  return plan;
}

}  // namespace heaphammer
