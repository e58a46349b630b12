#include "allocators/heap/heap.h"

#include "allocators/heap/diagnostics/diagnostics.h"
#include "allocators/heap/mutator_core.h"
#include "allocators/heap/reclaimer.h"

namespace heaphammer {
namespace {

HeapOptions Settled(HeapOptions options) {
  Validate(options);
  if (options.collector_threads == 0) options.collector_threads = static_cast<unsigned>(UsableCores());
  if (options.collectors.serial) options.collector_threads = 1;
  return options;
}

PoolFactory SweptPoolOf(const HeapOptions& options) {
  const PoolFactory own = FindBackend(options.backend)->make_swept_pool;
  return own == nullptr && options.collectors.mark_sweep ? FindBackend("lab-freelist")->make_swept_pool : own;
}

// One for each of the smallest objects that the heap could hold.
std::size_t MostHandles(const HeapOptions& options) {
  return options.access == Access::kHandle ? UsableHeapBytes(options) / (2 * kWordBytes) : 0;
}

}  // namespace

Heap::Heap(HeapOptions options)
    : options_(Settled(std::move(options))),
      classes_(std::make_unique<ClassTable>(options_.layout_rules())),
      generations_(options_.adaptive() ? AdaptiveSizing::Reservations(options_) : FixedSizes(options_),
                   SweptPoolOf(options_), MostHandles(options_)),
      own_executor_(MakeTbbExecutor(static_cast<int>(options_.collector_threads) - 1)),
      gang_(Gang::Make(static_cast<int>(options_.collector_threads),
                       options_.executor != nullptr ? *options_.executor : *own_executor_)),
      world_(*gang_, options_.stress.delay_every),
      registry_(std::make_unique<ClassRegistry>(*classes_)),
      synchronizer_(std::make_unique<Synchronizer>(GeneralModel(generations_.base(), *classes_, generations_.handles()),
                                                   *classes_, world_)),
      reclaimer_(std::make_unique<Reclaimer>(HeapParts{options_, generations_, *classes_, *registry_, *synchronizer_},
                                             *gang_)),
      diagnostics_(MakeDiagnostics(options_, generations_.swept())) {
  for (const auto& listener : diagnostics_) AddListener(*listener);
}

Heap::~Heap() {
  for (const auto& listener : diagnostics_) Inspect([&](const HeapView& view) { listener->OnHeapEnd(view); });
}

template <class Work>
auto Heap::WithWorldStopped(Work work) {
  std::optional<Blocking> blocked;
  if (MutatorCore* const mutator = MutatorCore::RunningOn(*this)) blocked.emplace(*mutator);
  while (!world_.safepoint().TryRequest()) world_.safepoint().AwaitResume();
  return work(World::Stop(world_, nullptr));
}

void Heap::Collect(CollectionKind kind) {
  WithWorldStopped([&](const World::Stop& stop) { reclaimer_->CollectOnRequest(stop, kind); });
}

std::int64_t Heap::soft_clock_ms() const { return reclaimer_->soft_clock_ms(); }

void Heap::DeflateIdleMonitors() {
  WithWorldStopped([&](const World::Stop& stop) {
    const Synchronizer::RestoredHeaders restored(*synchronizer_, stop);
    synchronizer_->DeflateWhenRestored();
  });
}

void Heap::Inspect(const std::function<void(const HeapView& view)>& look) {
  WithWorldStopped([&](const World::Stop& stop) { reclaimer_->Inspect(stop, look); });
}

HeapStats Heap::Stats() {
  return WithWorldStopped([&](const World::Stop& stop) { return reclaimer_->Stats(stop); });
}

void Heap::ResetStats() {
  WithWorldStopped([&](const World::Stop& stop) { reclaimer_->ResetStats(stop); });
}

void Heap::ForEachOldHole(const std::function<void(std::size_t offset, std::size_t bytes)>& visit) {
  WithWorldStopped([&](const World::Stop& /*stop*/) {
    const Space& old = generations_.old();
    old.pool().ForEachHole([&](Range hole) { visit(Range{old.reserved().begin, hole.begin}.size(), hole.size()); });
  });
}

std::optional<std::string> Heap::Verify() {
  return WithWorldStopped([&](const World::Stop& stop) { return reclaimer_->Verify(stop); });
}

void Heap::AddListener(HeapListener& listener) {
  WithWorldStopped([&](const World::Stop& stop) { reclaimer_->chronicle(stop).Add(listener); });
}

void Heap::RemoveListener(HeapListener& listener) {
  WithWorldStopped([&](const World::Stop& stop) { reclaimer_->chronicle(stop).Remove(listener); });
}

}  // namespace heaphammer
