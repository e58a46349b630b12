#include "workloads/scenario/run.h"

#include <fmt/core.h>

#include "allocators/heap/diagnostics/full_collection_watch.h"
#include "allocators/heap/flags.h"
#include "workloads/scenario/counted_store.h"
#include "workloads/scenario/heap_store.h"
#include "workloads/scenario/machine.h"

namespace heaphammer::scenario {
namespace {

// Hands an observer each pause's collections, with the line that caused them.
class PauseReporter : public HeapListener {
 public:
  PauseReporter(Observer& observer, const StoreClient& machine) : observer_(observer), machine_(machine) {}

  void OnCollection(const Collection& collection) override { collections_.push_back(collection); }

  void OnPause(const Pause& /*pause*/) override {
    if (!collections_.empty()) observer_.OnCollections(machine_.line(), collections_);
    collections_.clear();
  }

 private:
  Observer& observer_;
  const StoreClient& machine_;
  std::vector<Collection> collections_;
};

template <class Store>
std::optional<OutOfMemory> RunToEnd(Machine<Store>& machine, std::uint64_t max_steps) {
  machine.LimitSteps(max_steps);
  try {
    machine.Run();
    return std::nullopt;
  } catch (const OutOfMemoryError& error) {
    return OutOfMemory{machine.line(), error.what()};
  }
}

template <class M>
Outcome RunTraced(const Program& program, HeapOptions options, Observer& observer, std::uint64_t max_steps) {
  options.adaptive_sizing = false;
  FullCollectionWatch watch;
  Heap heap(options);
  heap.AddListener(watch);
  M mutator(heap);
  HeapStore store(program, mutator, Company::kAlone);
  Machine machine(program, store, &observer);
  PauseReporter reporter(observer, machine);
  heap.AddListener(reporter);
  const ScopeExit remove([&] { heap.RemoveListener(reporter); });
  const std::optional out_of_memory = RunToEnd(machine, max_steps);
  const std::optional diagnosis = watch.Diagnose();
  return {out_of_memory, TracingSummary{heap.Stats(), diagnosis ? diagnosis->text : ""}};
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
  const std::optional out_of_memory = RunToEnd(machine, max_steps);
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
            std::uint64_t max_steps) {
  if (regime == Regime::kCounting) return RunCounted(program, options, observer, max_steps);
  return options.needs_general_model() ? RunTraced<GeneralMutator>(program, options, observer, max_steps)
                                       : RunTraced<Mutator>(program, options, observer, max_steps);
}

}  // namespace heaphammer::scenario
