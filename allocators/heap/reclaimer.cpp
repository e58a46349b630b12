#include "allocators/heap/reclaimer.h"

#include "allocators/heap/verifier.h"

namespace heaphammer {

Reclaimer::Reclaimer(const HeapOptions& options, Generations& generations, const ClassTable& classes, Gang& gang)
    : options_(options),
      generations_(generations),
      classes_(classes),
      heap_bytes_(UsableHeapBytes(options)),
      pretenure_bytes_(options.pretenure_bytes == 0 ? SIZE_MAX : options.pretenure_bytes),
      stress_{.always_share = options.stress.always_share,
              .racy_forwarding = options.stress.fault == PlantedFault::kRacyForwarding},
      collectors_(Collectors::Make(generations, classes, gang)),
      footprint_(generations, heap_bytes_),
      eden_(generations.eden(), options),
      tenuring_(options) {
  if (options.adaptive()) sizing_.emplace(options, generations).Plan(1, 0);
  footprint_.Prepare(0);
  eden_.Open();
}

// Allocation.

std::byte* Reclaimer::AllocateOld(Backend::Client& client, std::size_t bytes) {
  std::byte* const object = generations_.old().pool().Take(bytes, bytes, client.stats).begin;
  if (object == nullptr) return nullptr;
  footprint_.CoverOld(object + bytes);
  generations_.starts().Record(generations_.base().ReferenceTo(object), bytes, /*owns_card=*/false);
  return object;
}

std::byte* Reclaimer::AllocateInFromSpace(Backend::Client& client, std::size_t bytes) {
  return tight_ && !pretenures(bytes) ? generations_.from().pool().Take(bytes, bytes, client.stats).begin : nullptr;
}

std::byte* Reclaimer::AllocateOutsideEden(Backend::Client& client, std::size_t bytes) {
  if (std::byte* const object = AllocateInFromSpace(client, bytes)) return object;
  const bool belongs_old = tight_ || pretenures(bytes) || bytes > generations_.eden().capacity_bytes();
  return belongs_old ? AllocateOld(client, bytes) : nullptr;
}

std::byte* Reclaimer::RunSteps(const Request& request, Backend::Client& client) {
  const std::size_t bytes = request.pending_bytes;
  const auto allocate_young = [&] {
    auto* const object = pretenures(bytes) ? nullptr : static_cast<std::byte*>(client.Allocate(bytes));
    return object != nullptr ? object : AllocateInFromSpace(client, bytes);
  };
  std::optional<CollectionCause> full_cause;
  if (!pretenures(bytes) && !tight_) {
    full_cause = TryMinor(request, CollectionCause::kAllocationFailure);
    if (!full_cause) {
      if (std::byte* const object = allocate_young()) return object;
      // An adaptive plan has just made room for it.
      if (std::byte* const object = sizing_ ? AllocateOld(client, bytes) : nullptr) return object;
    }
  }
  for (const CollectionCause cause :
       {full_cause.value_or(CollectionCause::kAllocationFailure), CollectionCause::kLastDitch}) {
    CollectFull(request, cause);
    if (std::byte* const object = allocate_young()) return object;
    if (std::byte* const object = AllocateOld(client, bytes)) return object;
  }
  return nullptr;
}

std::byte* Reclaimer::CollectAndAllocate(const World::Stop& stop, Backend::Client& client, std::size_t bytes) {
  std::byte* const object = RunSteps({stop, bytes, /*sampled=*/true}, client);
  EndPause(stop);
  return object;
}

void Reclaimer::CollectOnRequest(const World::Stop& stop, CollectionKind kind) {
  const Request request = {stop};
  const std::optional full_cause =
      kind == CollectionKind::kFull ? CollectionCause::kExplicit : TryMinor(request, CollectionCause::kExplicit);
  if (full_cause) CollectFull(request, *full_cause);
  EndPause(stop);
}

// Collections.

bool Reclaimer::GuaranteeHolds() const {
  if (!generations_.to().extent().empty()) return false;
  std::size_t needed_bytes = std::min(young_bytes(), tenuring_.expected_promotion_bytes());
  if (sizing_)
    needed_bytes = std::min(needed_bytes, Excess(sizing_->forecast_bytes(), generations_.to().capacity_bytes()));
  // The wilderness settles it without a search of the holes, as a rule.
  const Space& old = generations_.old();
  return old.wilderness().size() >= needed_bytes || old.largest_free_bytes() >= needed_bytes;
}

std::optional<CollectionCause> Reclaimer::TryMinor(const Request& request, CollectionCause cause) {
  if (sizing_ && sizing_->wants_full() && cause != CollectionCause::kExplicit) return CollectionCause::kOldGrowth;
  eden_.Measure(request.stop);
  if (!GuaranteeHolds()) {
    if (request.sampled) tenuring_.SamplePromotion(0);
    return CollectionCause::kGuaranteeRefused;
  }

  Collection collection = Begin(request, CollectionKind::kMinor, cause);
  const std::size_t young_before_bytes = young_bytes();
  const ScavengeResult& result = collection.scavenge.emplace(Scavenge(RootsOf(request.stop), tenuring_.threshold()));
  if (request.sampled) tenuring_.SamplePromotion(result.promoted_bytes());
  tight_ = just_swept_ = false;
  if (!promotion_failed_) {
    if (sizing_) sizing_->ObserveScavenge(result, young_before_bytes);
    Reopen(request);
    tenuring_.AdjustThreshold(result.ages,
                              sizing_ ? sizing_->nominal_survivor_bytes() : generations_.to().capacity_bytes());
  }
  Announce(collection);
  return promotion_failed_ ? std::optional(CollectionCause::kPromotionFailure) : std::nullopt;
}

ScavengeResult Reclaimer::Scavenge(const Roots& roots, unsigned tenuring_threshold) {
  footprint_.Prepare(young_bytes());
  Space& old = generations_.old();
  Space& to = generations_.to();
  const std::size_t old_capacity_bytes = old.capacity_bytes();
  const std::size_t to_capacity_bytes = to.capacity_bytes();
  const unsigned fail_every = options_.stress.fail_promotion_every;
  const bool starved = fail_every != 0 && ++scavenges_ % fail_every == 0;
  if (starved) {
    const std::size_t pittance_bytes = scavenges_ / fail_every % 8 * kPageBytes;
    old.SetCapacity(std::min(old_capacity_bytes, old.extent().size() + pittance_bytes));
    to.SetCapacity(std::min(to_capacity_bytes, pittance_bytes));
  }
  const ScavengeResult result = collectors_->Scavenge(roots, {tenuring_threshold, sizing_.has_value(), stress_});
  old.SetCapacity(old_capacity_bytes);
  to.SetCapacity(to_capacity_bytes);
  promotion_failed_ = result.stranded_bytes > 0;
  return result;
}

void Reclaimer::CollectFull(const Request& request, CollectionCause cause) {
  Collection collection = Begin(request, CollectionKind::kFull, cause);
  const std::size_t young_before_bytes = young_bytes();
  const Roots roots = RootsOf(request.stop);
  const MarkResult live = collection.live.emplace(collectors_->Mark(roots, stress_));
  collection.compacted = !generations_.swept() || !SweepSuffices(roots, collection);
  // A scavenge after the sweep has moved objects, so the marks are stale.
  if (collection.compacted) Compact(roots, collection.scavenge ? collectors_->Mark(roots, stress_) : live);
  just_swept_ = !collection.compacted && cause == CollectionCause::kGuaranteeRefused;

  if (sizing_) sizing_->ObserveFull(live, young_before_bytes);
  Reopen(request);
  tight_ = !generations_.eden().extent().empty() && !GuaranteeHolds();
  Announce(collection);
}

// Sweeps old and promotes the young survivors into it, unless it is time for the last resort.
bool Reclaimer::SweepSuffices(const Roots& roots, Collection& collection) {
  const bool sweeping_did_not_help = just_swept_ && collection.cause == CollectionCause::kGuaranteeRefused;
  if (promotion_failed_ || sweeping_did_not_help || collection.cause == CollectionCause::kLastDitch ||
      !generations_.to().extent().empty()) {
    return false;
  }
  old_lost_bytes_ = collectors_->Sweep();
  const std::size_t room_bytes = generations_.old().free_bytes() + (sizing_ ? generations_.to().free_bytes() : 0);
  if (room_bytes < collection.live->young_bytes || (sizing_ && sizing_->WantsCompaction(*collection.live)))
    return false;
  collection.scavenge = Scavenge(roots, /*tenuring_threshold=*/0);
  return !promotion_failed_;
}

void Reclaimer::Compact(const Roots& roots, const MarkResult& live) {
  if (sizing_) sizing_->OpenOld();
  footprint_.PrepareForCompaction(live.old_bytes + live.young_bytes);
  collectors_->Compact(roots, heap_bytes_, stress_);
  promotion_failed_ = false;
  old_lost_bytes_ = 0;
}

Collection Reclaimer::Begin(const Request& request, CollectionKind kind, CollectionCause cause) {
  const std::uint64_t start_ns = NowNs();
  eden_.Close(request.stop);
  if (options_.verify_before_collection && !promotion_failed_) VerifyOrDie(request.stop, "before");
  return {.kind = kind, .cause = cause, .start_ns = start_ns, .before = usage()};
}

void Reclaimer::Reopen(const Request& request) {
  if (options_.verify_after_collection) VerifyOrDie(request.stop, "after");
  if (sizing_) sizing_->Plan(request.stop.mutators().size(), request.pending_bytes);
  footprint_.Prepare(0);
  if (sizing_) footprint_.GiveBackIdle(request.stop.reached_ns());
  eden_.Open();
}

Roots Reclaimer::RootsOf(const World::Stop& stop) const {
  Roots roots = stop.GatherRoots();
  if (options_.stress.fault == PlantedFault::kMissedRoot && !roots.empty() && !roots.front().empty()) {
    roots.front() = roots.front().subspan(1);
  }
  return roots;
}

// Accounts.

std::size_t Reclaimer::young_bytes() const {
  return generations_.eden().used_bytes() + generations_.from().used_bytes();
}

HeapUsage Reclaimer::usage() const {
  const auto of = [](const Space& space) { return SpaceUsage{space.used_bytes(), space.capacity_bytes()}; };
  return {of(generations_.eden()), of(generations_.from()), of(generations_.to()), of(generations_.old()),
          generations_.old().pool().hole_bytes()};
}

void Reclaimer::Announce(Collection& collection) {
  collection.after = usage();
  collection.tenuring_threshold = tenuring_.threshold();
  collection.duration_ns = NowNs() - collection.start_ns;
  counts_.Add(collection);
  for (HeapListener* const listener : listeners_) listener->OnCollection(collection);
}

void Reclaimer::EndPause(const World::Stop& stop) {
  const Pause pause = {stop.requested_ns(), stop.reached_ns() - stop.requested_ns(), NowNs() - stop.requested_ns()};
  counts_.Add(pause);
  for (HeapListener* const listener : listeners_) listener->OnPause(pause);
}

HeapStats Reclaimer::Stats(const World::Stop& stop) {
  eden_.Measure(stop);
  return {counts_,
          stop.SumAllocationStats(),
          eden_.handed_out_bytes() - uncounted_eden_bytes_,
          usage(),
          generations_.old().largest_free_bytes(),
          old_lost_bytes_};
}

void Reclaimer::ResetStats(const World::Stop& stop) {
  eden_.Measure(stop);
  stop.ResetAllocationStats();
  counts_ = {};
  uncounted_eden_bytes_ = eden_.handed_out_bytes();
}

std::optional<std::string> Reclaimer::Verify(const World::Stop& stop) {
  eden_.Measure(stop);
  return FindCorruption(generations_, classes_, stop.GatherRoots());
}

void Reclaimer::VerifyOrDie(const World::Stop& stop, const char* when) {
  if (const std::optional problem = FindCorruption(generations_, classes_, stop.GatherRoots())) {
    Die(("the heap is corrupt " + std::string(when) + " a collection: " + *problem).c_str());
  }
}

}  // namespace heaphammer
