#include "workloads/scenario/run.h"

#include <fmt/core.h>

#include "allocators/heap/diagnostics/full_collection_watch.h"
#include "allocators/heap/flags.h"
#include "workloads/scenario/counted_store.h"
#include "workloads/scenario/scenario_threads.h"

namespace heaphammer::scenario {
namespace {

// Calls `report` with each pause's collections.
class PauseReporter : public HeapListener {
 public:
  explicit PauseReporter(std::function<void(std::span<const Collection>)> report) : report_(std::move(report)) {}

  void OnCollection(const Collection& collection) override { collections_.push_back(collection); }

  void OnPause(const Pause& /*pause*/) override {
    if (!collections_.empty()) report_(collections_);
    collections_.clear();
  }

 private:
  const std::function<void(std::span<const Collection>)> report_;
  std::vector<Collection> collections_;
};

// `where` gives the line.
template <class Work, class Where>
std::optional<OutOfMemory> RunToEnd(Work work, const Where& where) {
  try {
    work();
    return std::nullopt;
  } catch (const OutOfMemoryError& error) {
    return OutOfMemory{where.line(), error.what()};
  }
}

template <class M>
Outcome RunTraced(const Program& program, HeapOptions options, Observer& plain_observer, const RunOptions& run) {
  StepRecorder recorder(program, plain_observer);
  StepRecorder* const steps = run.tell_steps ? &recorder : nullptr;
  Observer& observer = run.tell_steps ? recorder : plain_observer;
  ScenarioThreads<M> threads(program, observer);
  // Adaptive sizing follows the clock, and parallel collectors race for objects. Either would make runs differ.
  options.adaptive_sizing = false;
  if (options.collector_threads == 0) options.collector_threads = 1;
  options.mutator_listener = steps;
  if (program.threads.size() > 1) options.monitor_scheduler = &threads;

  FullCollectionWatch watch;
  Heap heap(options);
  heap.AddListener(watch);
  M mutator(heap);
  HeapStore store(program, mutator, Statics::kInBootLoader, steps);
  Machine machine(program, store, &observer);
  machine.LimitSteps(run.max_steps);
  std::uint64_t full_collections = 0;
  PauseReporter reporter([&](std::span<const Collection> collections) {
    observer.OnCollections(threads.line(), collections);
    full_collections += std::ranges::count(collections, CollectionKind::kFull, &Collection::kind);
    if (full_collections >= run.max_full_collections) machine.LimitSteps(1);
  });
  heap.AddListener(reporter);
  const ScopeExit stop([&] {
    threads.Stop();
    heap.RemoveListener(reporter);
  });

  const std::optional out_of_memory = RunToEnd([&] { threads.Run(mutator, store, machine); }, threads);
  recorder.TellRepeats();
  const std::optional diagnosis = watch.Diagnose();
  return {out_of_memory,
          TracingSummary{heap.Stats(), diagnosis ? diagnosis->finding : "", run.max_steps - machine.steps_left()}};
}

Outcome RunCounted(const Program& program, const HeapOptions& options, Observer& observer, std::uint64_t max_steps) {
  const BackendInfo::Factory make = FindBackend(options.backend)->make_releasing;
  if (make == nullptr) {
    throw std::invalid_argument(fmt::format("{} cannot release, so it cannot count references", options.backend));
  }
  const Reservation region(UsableHeapBytes(options), Pages::kHuge);
  const std::unique_ptr backend = make(region.range(), options.buffers);
  const std::unique_ptr memory = backend->Attach();
  CountedStore store(program, *memory, options.heap_bytes);
  Machine machine(program, store, &observer);
  machine.LimitSteps(max_steps);
  const std::optional out_of_memory = RunToEnd([&] { machine.Run(); }, machine);
  const CountedStore::Tally released = store.released();
  store.DropRoots();
  const CountedStore::Tally leaked = store.live();
  return {
      .out_of_memory = out_of_memory,
      .counting = CountingSummary{released.objects, released.bytes, leaked.objects, leaked.bytes, store.Histogram()}};
}

}  // namespace

HeapOptions ApplyFlags(const Program& program, std::span<const std::string> flags, HeapOptions base) {
  for (const FlagUse& flag : program.flags) {
    try {
      ApplyFlag(base, flag.text);
    } catch (const std::invalid_argument& error) {
      throw ScenarioError(program.file, flag.line, error.what());
    }
  }
  for (const std::string& flag : flags) ApplyFlag(base, flag);
  return base;
}

HeapOptions OptionsFor(const Program& program, std::span<const std::string> flags, HeapOptions base) {
  HeapOptions options = ApplyFlags(program, flags, std::move(base));
  try {
    Validate(options);
  } catch (const std::invalid_argument& error) {
    if (program.flags.empty() || !flags.empty()) throw;
    throw ScenarioError(program.file, program.flags.back().line, error.what());
  }
  return options;
}

Outcome Run(const Program& program, const HeapOptions& options, Regime regime, Observer& observer,
            const RunOptions& run) {
  if (regime == Regime::kCounting) return RunCounted(program, options, observer, run.max_steps);
  return options.needs_general_model() ? RunTraced<GeneralMutator>(program, options, observer, run)
                                       : RunTraced<Mutator>(program, options, observer, run);
}

}  // namespace heaphammer::scenario
