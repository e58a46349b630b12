#include "allocators/heap/policy/adaptive_sizing.h"

#include <cmath>

namespace heaphammer {
namespace {

// Eden shares the last-level cache with the live data, and on a virtual machine with other guests.
constexpr std::size_t kCachePerThreadsEden = 4;
constexpr std::size_t kCachePerWholeEden = 2;
constexpr std::size_t kLeastThreadsEdenBytes = 2 * kMiB;
constexpr std::size_t kMostThreadsEdenBytes = 8 * kMiB;

// Filling an Eden that is in no cache costs about as much extra as copying a twelfth of it.
constexpr std::size_t kCachedEdenPerWork = 12;

// Memory that would take collections below this share of the time is not worth having.
constexpr double kNegligibleShare = 0.02;

constexpr std::size_t kBaseBytes = 40 * kMiB;  // Of a heap with nothing alive, unless its cached Eden needs more.
constexpr std::size_t kWorkPerMutator = 2 * kKiB;
constexpr std::size_t kLeastReserveShare = 4;  // Of the room, for when survival jumps.
constexpr std::size_t kCopyWasteShare = 16;    // The ends of the buffers that survivors are copied to.
constexpr std::size_t kOverdraftShare = 4;
constexpr double kGrowingSurvivalRate = 0.75;  // With more, the program is building data that will last.
constexpr double kNegligibleLastingRate = 0.125;
constexpr std::size_t kNepotismShare = 16;
constexpr unsigned kFullsOwedAfterNepotism = 8;
constexpr unsigned kMostFullsOwed = 64;
constexpr double kMargin = 1.15;
constexpr double kMostHandlesPerByte = 1.0 / 16;
constexpr std::size_t kSpareHandles = 16 * kKiB;
constexpr std::size_t kNominalSurvivorRatio = 8;

std::size_t OccupiedBytes(const HeapUsage& usage) {
  return usage.old.extent_bytes + AlignUp(usage.eden.extent_bytes, kPageBytes) + usage.from.extent_bytes +
         usage.to.extent_bytes;
}

// Of a full collection that has marked.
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
      growth_(options.initial_heap_bytes, most_bytes_) {}

// Each space is reserved at the most that it may ever hold, as far as references can reach.
SpaceSizes AdaptiveSizing::reserved() const {
  const std::size_t young = std::clamp(Generations::kMaxReservedBytes - most_bytes_, most_bytes_ / 4, 2 * most_bytes_);
  const std::size_t survivor = AlignDown(young / 4, Generations::kSpaceGranuleBytes);
  return {std::min(most_bytes_, Generations::kMaxReservedBytes - 4 * survivor), 2 * survivor, survivor};
}

void AdaptiveSizing::Observe(const Collection& collection) {
  // The scavenge that failed has freed handles already, and was observed.
  if (collection.cause != CollectionCause::kPromotionFailure) {
    ObserveHandles(collection.before);
    cycle_.made_bytes += collection.before.eden.used_bytes;
  }
  costs_.Observe(collection);
  growth_.Observe(collection);
  survival_.Observe(collection, growth_.steady_peak_bytes());
  collection.kind == CollectionKind::kFull ? ObserveFull(collection) : ObserveScavenge(collection);
}

void AdaptiveSizing::ObservePageFaults(std::size_t bytes, std::uint64_t duration_ns) {
  costs_.ObservePageFaults(bytes, duration_ns);
}

void AdaptiveSizing::ObserveHandles(const HeapUsage& before) {
  if (before.handles.capacity == 0 || before.eden.used_bytes < kPageBytes) return;
  const auto taken = static_cast<double>(Excess(before.handles.claimed, kept_handles_));
  handles_per_byte_ = std::min(kMostHandlesPerByte, kMargin * taken / static_cast<double>(before.eden.used_bytes));
}

void AdaptiveSizing::ObserveScavenge(const Collection& collection) {
  const double duration_ns = costs_.ScavengeNs(collection.scavenge->reached_bytes() + survival_.overhead_bytes());
  cycle_.scavenge_ns += duration_ns;
  cycle_.lost_ns += duration_ns * squeeze_;
  cycle_.most_copied_bytes = std::max(cycle_.most_copied_bytes, collection.scavenge->reached_bytes());
}

// Either the live data has grown, or dead old objects keep young ones alive and each scavenge will be worse than the
// last. A full collection deals with both, and shows which it was.
bool AdaptiveSizing::CopiedMoreThanIsAlive() const {
  const std::optional<std::size_t> peak_bytes = growth_.steady_peak_bytes();
  return peak_bytes && cycle_.most_copied_bytes > *peak_bytes + *peak_bytes / kNepotismShare;
}

void AdaptiveSizing::ObserveFull(const Collection& collection) {
  if (cycle_.scavenge_ns > 0) {
    // The cost of each new byte, as it was and as it would have been had Eden taken all the room.
    const double full_ns = costs_.FullNs(growth_.live_bytes());
    const bool no_use = (full_ns + cycle_.scavenge_ns) * static_cast<double>(cycle_.room_bytes) >
                        kMargin * full_ns * static_cast<double>(cycle_.made_bytes);
    const bool nepotism = CopiedMoreThanIsAlive();
    backoff_ =
        no_use || nepotism ? std::clamp(2 * backoff_, nepotism ? kFullsOwedAfterNepotism : 1, kMostFullsOwed) : 0;
    fulls_owed_ = backoff_;
  } else if (fulls_owed_ > 0) {
    --fulls_owed_;
  }
  // What it promoted will soon die, and would keep much garbage alive in a scavenge.
  if (!collection.kept_young && SurvivorsAreFew(collection)) fulls_owed_ = std::max(fulls_owed_, 1U);
  lasting_bytes_ = collection.live->old_bytes;
  // Either marks the end of a phase of the program.
  if (collection.cause == CollectionCause::kIdle || collection.cause == CollectionCause::kExplicit) {
    survival_ = {};
    fulls_owed_ = backoff_ = 0;
  }
  cycle_ = {};
}

// Promoting survivors that soon die would leave old with garbage that squeezes Eden, and whose references keep more
// garbage alive. That matters only to scavenges: between full collections, lasting data is best at the bottom of old.
bool AdaptiveSizing::KeepsYoung(const Collection& marked) const {
  const MarkResult& live = *marked.live;
  if (!SurvivorsAreFew(marked) || marked.waits_for_old()) return false;
  // Plays the collection through on a copy. Its duration is not known yet, so it is taken to be as forecast.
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

AdaptiveSizing::Load AdaptiveSizing::LoadOf(const HeapUsage& usage) const {
  return {Excess(heap_bytes_, OccupiedBytes(usage)), usage.eden.extent_bytes + usage.from.extent_bytes};
}

// Gives the pool what the next Eden will need, at the last one's rate, and the spaces the rest. Returns its limit.
std::size_t AdaptiveSizing::ChargeHandles(const HeapUsage& usage, std::size_t pending_bytes) {
  constexpr auto kEach = static_cast<double>(HandlePool::kBytesPerHandle);
  kept_handles_ = usage.handles.claimed;
  Load load = LoadOf(usage);
  const std::size_t room_bytes = Excess(load.room_bytes, kept_handles_ * HandlePool::kBytesPerHandle + pending_bytes);
  load.room_bytes = static_cast<std::size_t>(static_cast<double>(room_bytes) / (1 + handles_per_byte_ * kEach));
  const auto expected =
      static_cast<std::size_t>(static_cast<double>(Choose(load, cycle_.lost_ns).eden_bytes) * handles_per_byte_);
  const std::size_t fresh = std::min(expected + kSpareHandles, room_bytes / 2 / HandlePool::kBytesPerHandle);
  const std::size_t limit = std::clamp(kept_handles_ + fresh, usage.handles.touched, usage.handles.capacity);
  heap_bytes_ = AlignDown(Excess(total_bytes_, limit * HandlePool::kBytesPerHandle), kPageBytes);
  return limit;
}

double AdaptiveSizing::ScavengeNs(const Load& load, std::size_t eden_bytes) const {
  return costs_.ScavengeNs(survival_.Forecast(load.young_bytes + eden_bytes) + survival_.overhead_bytes());
}

// The Eden that is worth having, if each collection takes `pause_ns`.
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

// The largest Eden that is wanted and leaves its reserve. It is 0 if none does.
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

// Takes the kind that costs less for each byte of Eden. Scavenges are charged `lost_ns` as well, so old's garbage is
// collected once it has cost as much as collecting it does.
AdaptiveSizing::Choice AdaptiveSizing::Choose(const Load& load, double lost_ns) const {
  const Choice scavenge = {EdenForScavenge(load)};
  if (scavenge.eden_bytes > 0 &&
      scavenge.eden_bytes >= WantedEden(load, costs_.ScavengeNs(survival_.recurring_bytes()))) {
    return scavenge;
  }
  const double full_ns = costs_.FullNs(
      std::max(growth_.live_bytes(), lasting_bytes_ + survival_.Forecast(load.young_bytes + scavenge.eden_bytes)));
  const Choice full = {AlignDown(std::min(WantedEden(load, full_ns), load.room_bytes), kPageBytes), true};
  if (scavenge.eden_bytes == 0 || fulls_owed_ > 0 || CopiedMoreThanIsAlive()) return full;
  return full_ns * static_cast<double>(scavenge.eden_bytes) <
                 (ScavengeNs(load, scavenge.eden_bytes) + lost_ns) * static_cast<double>(full.eden_bytes)
             ? full
             : scavenge;
}

// When hardly any survivor lasts, promoting those few saves little copying, and each that then dies in old keeps
// garbage alive.
unsigned AdaptiveSizing::TenuringDelay() const {
  if (!survivors_die()) return 0;
  return survival_.lasting_rate() < kNegligibleLastingRate ? MarkWord::kMaxAge : 1;
}

// Either part of the reserve takes what overflows the other, at the price of one more copy or an early promotion.
void AdaptiveSizing::DivideReserve(std::size_t reserve_bytes, std::size_t eden_bytes, SpacePlan& plan) const {
  const std::size_t young_bytes = plan.eden_bytes + plan.from_bytes;
  const std::size_t needed_bytes =
      survivor_ratio_ ? eden_bytes / *survivor_ratio_ : young_bytes + young_bytes / kCopyWasteShare;
  const double lasting_rate = survival_.lasting_rate();
  const double due_rate = survivors_die() ? lasting_rate * lasting_rate : lasting_rate;
  const auto due_bytes = static_cast<std::size_t>(static_cast<double>(plan.from_bytes) * due_rate * kMargin);
  const std::size_t promotion_bytes =
      std::clamp(due_bytes, reserve_bytes / (survivors_die() ? 32 : 8), reserve_bytes / 8 * 7);
  plan.to_bytes = std::clamp(AlignDown(std::min(needed_bytes, reserve_bytes - promotion_bytes), kPageBytes),
                             plan.to_bytes, reserved().survivor_bytes);
  plan.old_bytes = Excess(heap_bytes_, plan.eden_bytes + plan.from_bytes + plan.to_bytes);
  // While the live data grows, survivors beyond the forecast are mostly new live data. But the to-space overdraws
  // before it overflows into old, which is a waste of fresh pages if old has most of the reserve.
  if (!survivor_ratio_ && !growth_.steady_peak_bytes() && promotion_bytes < reserve_bytes / 2)
    plan.overdraft_bytes = std::min(heap_bytes_ / kOverdraftShare, most_bytes_ - total_bytes_);
}

SpacePlan AdaptiveSizing::Plan(const HeapUsage& usage, Demand demand) {
  SpacePlan plan = {.from_bytes = usage.from.extent_bytes,
                    .to_bytes = usage.to.extent_bytes,
                    .elastic = true,
                    .tenuring_delay = TenuringDelay()};
  mutators_ = demand.mutators;
  const HeapGrowth::Need need = NeedOf(usage, demand.pending_bytes);
  heap_bytes_ = total_bytes_ = growth_.Resize(need, costs_.fault_ns_per_byte());
  if (usage.handles.capacity != 0) plan.handle_limit = ChargeHandles(usage, demand.pending_bytes);
  plan.resident_limit_bytes = heap_bytes_;

  Load load = LoadOf(usage);
  if (cycle_.made_bytes == 0) cycle_.room_bytes = load.room_bytes;
  Choice choice = Choose(load, cycle_.lost_ns);
  if ((demand.pretenured || demand.pending_bytes > choice.eden_bytes) && demand.pending_bytes <= load.room_bytes) {
    load.room_bytes -= demand.pending_bytes;
    choice = Choose(load, cycle_.lost_ns);
  }
  plan.full_next = choice.full;
  plan.eden_bytes = AlignUp(usage.eden.extent_bytes, kPageBytes) + choice.eden_bytes;
  plan.forecast_bytes = survival_.Forecast(load.young_bytes + choice.eden_bytes);
  DivideReserve(load.room_bytes - choice.eden_bytes, choice.eden_bytes, plan);

  // What is in use beyond the known peak is garbage, or else new live data that would let the heap grow.
  load.room_bytes += Excess(usage.used_bytes(), growth_.peak_bytes());
  squeeze_ = 1 - static_cast<double>(choice.eden_bytes + 1) /
                     static_cast<double>(std::max(choice.eden_bytes, EdenForScavenge(load)) + 1);

  // The real to-space is sized for the worst case, and against that a large lasting structure would be copied 15 times.
  plan.nominal_survivor_bytes =
      survivor_ratio_ ? plan.to_bytes : std::min(plan.to_bytes, CachedEdenBytes(mutators_) / kNominalSurvivorRatio);
  return plan;
}

}  // namespace heaphammer
