#include "allocators/heap/heap.h"

#include "allocators/heap/diagnostics/diagnostics.h"
#include "allocators/heap/heap_parts.h"
#include "allocators/heap/threads/blocking.h"

namespace heaphammer {
namespace {

HeapOptions Settled(HeapOptions options) {
  Validate(options);
  if (options.collector_threads == 0) options.collector_threads = static_cast<unsigned>(UsableCores());
  if (options.collectors.serial) options.collector_threads = 1;
  return options;
}

// The handle pool can hold a handle for every object of a heap that is full of the smallest objects.
std::size_t MostHandles(const HeapOptions& options) {
  return options.access == Access::kHandle ? UsableHeapBytes(options) / (2 * kWordBytes) : 0;
}

template <class Work>
auto WithWorldStopped(HeapParts& parts, Work work) {
  Safepoint& safepoint = parts.world.safepoint();
  std::optional<Blocking> blocked;
  if (MutatorThread* const thread = MutatorThread::RunningUnder(safepoint)) blocked.emplace(*thread);
  while (!safepoint.TryRequest()) safepoint.AwaitResume();
  return work(World::Stop(parts.world, nullptr));
}

// Like WithWorldStopped, but also restores displaced mark words and measures Eden, as an Inspector needs.
template <class Work>
auto WithHeapReadable(HeapParts& parts, Work work) {
  return WithWorldStopped(parts, [&](const World::Stop& stop) {
    const Synchronizer::RestoredHeaders restored(parts.synchronizer, stop);
    parts.spaces.Measure(stop);
    return work(stop);
  });
}

// The program did not ask for this collection, so it must not hang the program. If a mutator is slow to reach a
// safepoint, the stop is cancelled and the others resume.
void CollectIdle(HeapParts& parts) {
  constexpr std::chrono::milliseconds kPatience(10);
  Safepoint& safepoint = parts.world.safepoint();
  if (!safepoint.TryRequest()) return;
  const std::uint64_t requested_ns = NowNs();
  if (!parts.world.StopsWithin(kPatience)) return safepoint.Resume();
  parts.driver.CollectIdle(World::Stop(parts.world, nullptr, requested_ns));
}

}  // namespace

HeapParts::HeapParts(const HeapOptions& options, ClassTable& classes)
    : sizing(Sizing::Make(options, {static_cast<std::size_t>(UsableCores()), ReadLastLevelCache("/")})),
      old_generation(OldGeneration::Make(options)),
      generations(sizing->reserved(), old_generation->free_list(), MostHandles(options)),
      own_executor(MakeTbbExecutor(static_cast<int>(options.collector_threads) - 1)),
      gang(Gang::Make(static_cast<int>(options.collector_threads),
                      options.executor != nullptr ? *options.executor : *own_executor)),
      world(*gang, options.stress.delay_every),
      registry(classes, options.mutator_listener),
      synchronizer(GeneralModel(generations.base(), classes, generations.handles()), classes, world, options),
      spaces(options, generations, classes, *gang),
      inspector(options, generations, classes, registry, synchronizer),
      statistics(spaces, synchronizer),
      driver({options, *sizing, *old_generation, spaces, registry, synchronizer, inspector}),
      allocator(options, spaces, driver),
      diagnostics(MakeDiagnostics(options, generations.swept(), spaces.backend())),
      idle_timer(std::chrono::milliseconds(options.uncommit_delay_ms), [this] { CollectIdle(*this); }) {
  driver.AddListener(statistics);
  for (const auto& listener : diagnostics) driver.AddListener(*listener);
  if (options.adaptive() && options.uncommit_delay_ms != 0) driver.AddListener(idle_timer);
}

Heap::Heap(HeapOptions options)
    : options_(Settled(std::move(options))),
      classes_(std::make_unique<ClassTable>(options_.layout_rules())),
      parts_(std::make_unique<HeapParts>(options_, *classes_)) {}

Heap::~Heap() {
  parts_->idle_timer.Cancel();
  for (const auto& listener : parts_->diagnostics) Inspect([&](const HeapView& view) { listener->OnHeapEnd(view); });
}

GlobalRoots& Heap::globals() { return parts_->world.globals(); }

ClassRegistry& Heap::registry() { return parts_->registry; }

std::int64_t Heap::soft_clock_ms() const { return parts_->driver.soft_clock_ms(); }

void Heap::Collect(CollectionKind kind) {
  WithWorldStopped(*parts_, [&](const World::Stop& stop) { parts_->driver.CollectOnRequest(stop, kind); });
}

void Heap::DeflateIdleMonitors() {
  WithWorldStopped(*parts_, [&](const World::Stop& stop) {
    const Synchronizer::RestoredHeaders restored(parts_->synchronizer, stop);
    parts_->synchronizer.DeflateWhenRestored();
  });
}

void Heap::Inspect(const std::function<void(const HeapView& view)>& look) {
  WithHeapReadable(*parts_, [&](const World::Stop& stop) { look(parts_->inspector.ViewOf(stop)); });
}

std::optional<std::string> Heap::Verify() {
  return WithHeapReadable(*parts_, [&](const World::Stop& stop) { return parts_->inspector.Verify(stop); });
}

HeapStats Heap::Stats() {
  return WithWorldStopped(*parts_, [&](const World::Stop& stop) { return parts_->statistics.Read(stop); });
}

void Heap::ResetStats() {
  WithWorldStopped(*parts_, [&](const World::Stop& stop) { parts_->statistics.Reset(stop); });
}

void Heap::ForEachOldHole(const std::function<void(std::size_t offset, std::size_t bytes)>& visit) {
  WithWorldStopped(*parts_, [&](const World::Stop& /*stop*/) {
    const Space& old = parts_->generations.old();
    old.pool().ForEachHole([&](Range hole) { visit(Range{old.reserved().begin, hole.begin}.size(), hole.size()); });
  });
}

void Heap::AddListener(HeapListener& listener) {
  WithWorldStopped(*parts_, [&](const World::Stop& /*stop*/) { parts_->driver.AddListener(listener); });
}

void Heap::RemoveListener(HeapListener& listener) {
  WithWorldStopped(*parts_, [&](const World::Stop& /*stop*/) { parts_->driver.RemoveListener(listener); });
}

}  // namespace heaphammer
