#include "allocators/heap/spaces/spaces.h"

#include "allocators/collectors/starved_collectors.h"

namespace heaphammer {
namespace {

std::unique_ptr<Collectors> MakeCollectors(const HeapOptions& options, const CollectorSetup& setup) {
  const HeapStress& stress = options.stress;
  std::unique_ptr collectors =
      Collectors::Make(options.needs_general_model() ? Widths::kGeneral : Widths::kDefault, setup);
  if (stress.replace_collectors) collectors = stress.replace_collectors(std::move(collectors), setup);
  if (stress.fail_promotion_every == 0) return collectors;
  return std::make_unique<StarvedCollectors>(std::move(collectors), setup.generations, stress.fail_promotion_every);
}

}  // namespace

Spaces::Spaces(const HeapOptions& options, Generations& generations, const ClassTable& classes, Gang& gang)
    : generations_(generations),
      collectors_(MakeCollectors(options, {generations, classes, gang, options.stress.always_share})),
      footprint_(generations),
      eden_(generations.eden(), options) {}

std::byte* Spaces::AllocateInOld(std::size_t bytes, AllocationStats& stats) {
  std::byte* const object = generations_.old().pool().Take(bytes, bytes, stats).begin;
  if (object == nullptr) return nullptr;
  footprint_.OnOldAllocation(object + bytes);
  generations_.starts().Record(generations_.base().ReferenceTo(object), bytes, /*owns_card=*/false);
  return object;
}

std::byte* Spaces::AllocateInFromSpace(std::size_t bytes, AllocationStats& stats) {
  return generations_.from().pool().Take(bytes, bytes, stats).begin;
}

HeapUsage Spaces::usage() const {
  const auto of = [](const Space& space) {
    return SpaceUsage{space.used_bytes(), space.capacity_bytes(), space.extent().size()};
  };
  HeapUsage usage = {of(generations_.eden()), of(generations_.from()), of(generations_.to()), of(generations_.old()),
                     generations_.old().pool().hole_bytes()};
  if (const HandlePool* const handles = generations_.handles()) {
    usage.handles = {handles->claimed(), std::max(handles->touched(), handles->claimed()), handles->capacity()};
  }
  return usage;
}

void Spaces::Open(const SpacePlan& plan, std::uint64_t now_ns, FreePages free_pages) {
  plan_ = plan;
  generations_.eden().SetCapacity(plan.eden_bytes);
  generations_.from().SetCapacity(plan.from_bytes);
  generations_.to().SetCapacity(plan.to_bytes);
  generations_.old().SetCapacity(plan.old_bytes);
  if (plan.handle_limit) generations_.handles()->SetLimit(*plan.handle_limit);
  footprint_.OnPlan(plan, now_ns);
  if (free_pages == FreePages::kGiveBack) {
    footprint_.OnIdle();
    collectors_->GiveBackTables();
  }
  // Last, because a backend may keep its own state in Eden's pages, which the steps above move or discard.
  eden_.Open();
}

ScavengeResult Spaces::Scavenge(const RootSet& roots, const TraceOrders& orders, unsigned tenuring_threshold) {
  footprint_.BeforeScavenge();
  generations_.to().SetCapacity(generations_.to().capacity_bytes() + plan_.overdraft_bytes);
  return collectors_->Scavenge(roots, {orders, tenuring_threshold, /*overflow_to_survivor=*/plan_.elastic});
}

void Spaces::Sweep() {
  footprint_.BeforeSweep();
  old_lost_bytes_ = collectors_->Sweep();
}

std::size_t Spaces::Compact(const RootSet& roots, const MarkResult& live, bool keep_young) {
  if (plan_.elastic) generations_.old().SetCapacity(plan_.resident_limit_bytes);
  const std::size_t old_bytes = live.old_bytes + (keep_young ? 0 : live.young_bytes);
  footprint_.BeforeCompaction(old_bytes);
  old_lost_bytes_ = 0;
  return collectors_->Compact(roots, {old_bytes, plan_.elastic ? plan_.resident_limit_bytes : SIZE_MAX});
}

}  // namespace heaphammer
