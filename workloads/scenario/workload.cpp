#include "workloads/scenario/workload.h"

#include <bit>

#include "workloads/scenario/counted_store.h"
#include "workloads/scenario/heap_store.h"
#include "workloads/scenario/lexer.h"
#include "workloads/scenario/machine.h"
#include "workloads/scenario/placement.h"
#include "workloads/scenario/run.h"
#include "workloads/scenario/timing_dependence.h"

namespace heaphammer::scenario {
namespace {

constexpr const char* kAnalysisParameter = "escape_analysis";
constexpr const char* kEliminationParameter = "eliminate_allocations";

// A script's own `get` and `hash` give results that no checksum can rely on. These have known answers: the canary is an
// object that is held strongly, so its soft and weak references must lead to it, and its hash must not change.
template <class Store>
class Canary {
 public:
  explicit Canary(Store& store)
      : store_(store), object_(store.AddNative()), references_{store.AddNative(), store.AddNative()} {}

  void Renew() {
    store_.SetNative(object_, store_.NewArray(FieldType::kLong, 0));
    store_.SetNative(references_[0], store_.NewReference(Strength::kSoft, store_.Native(object_), {}));
    store_.SetNative(references_[1], store_.NewReference(Strength::kWeak, store_.Native(object_), {}));
    hash_ = Hash();
  }

  // How many answers are wrong.
  std::uint64_t Check() {
    if (!store_.Native(object_)) return 0;
    std::uint64_t wrong = Hash() != hash_;
    for (const std::size_t reference : references_)
      wrong += store_.Referent(store_.Native(reference)) != store_.Native(object_);
    return wrong;
  }

 private:
  std::uint32_t Hash() {
    if constexpr (Store::kTraces) return store_.Hash(store_.Native(object_));
    return 0;
  }

  Store& store_;
  const std::size_t object_;  // These are native handles.
  const std::array<std::size_t, 2> references_;
  std::uint32_t hash_ = 0;
};

}  // namespace

bool NamesScenario(std::string_view workload) {
  constexpr std::string_view kSuffix = ".heap";
  return workload.size() > kSuffix.size() &&
         EqualIgnoringCase(workload.substr(workload.size() - kSuffix.size()), kSuffix);
}

const WorkloadInfo& Workload::Info() {
  static const WorkloadInfo kInfo = {"FILE.heap",
                                     "run a scenario from its first line to its last",
                                     "whatever it does; on the generational heap, or under --reclaim count",
                                     30,
                                     {{kAnalysisParameter, "0 as with -XX:-DoEscapeAnalysis", 1, 0, 1},
                                      {kEliminationParameter, "0 as with -XX:-EliminateAllocations", 1, 0, 1}},
                                     Needs::kAutomaticReclamation};
  return kInfo;
}

bool Workload::TakeFlags(Job& job, std::span<const std::string> flags) {
  const Program program = Load(job.workload);
  const HeapOptions options = ApplyFlags(program, flags);
  if (!options.escape_analysis) job.parameters[kAnalysisParameter] = 0;
  if (!options.eliminate_allocations) job.parameters[kEliminationParameter] = 0;
  return std::ranges::all_of(program.flags, [](const FlagUse& flag) {
    return flag.text.ends_with("DoEscapeAnalysis") || flag.text.ends_with("EliminateAllocations");
  });
}

Workload::Workload(const Job& job)
    : program_(Load(job.workload)),
      ops_(job.ops),
      depends_on_timing_(program_.Find({Op::kReferent, Op::kPoll, Op::kHash}) != nullptr) {
  if (const Instruction* const thread = program_.Find({Op::kThread})) {
    throw ScenarioError(program_.file, thread->line,
                        "a workload cannot have `thread` blocks; --threads runs a copy of it on each thread");
  }
  if (depends_on_timing_) DropTimingDependentResults(program_);
  PlaceObjects(program_, {job.parameters.at(kAnalysisParameter) != 0, job.parameters.at(kEliminationParameter) != 0});
}

template <class Store>
std::uint64_t Workload::Repeat(Store& store, std::uint64_t ops) const {
  Machine machine(program_, store, nullptr);
  Canary canary(store);
  std::uint64_t sum = 0;
  for (std::uint64_t done = 0; done < ops; ++done) {
    store.Poll();
    // Renewing it ever more rarely tests objects of all ages, and adds next to nothing to the time.
    if (depends_on_timing_ && std::has_single_bit(done + 1)) {
      sum += canary.Check();
      canary.Renew();
    }
    const std::uint64_t checksum = machine.Run();
    if (store.held_locks() != 0)
      throw ScenarioError(program_.file, machine.line(), "a workload must end with no lock held");
    sum += 1 + checksum;
  }
  return sum + canary.Check();
}

std::uint64_t Workload::Run(Mutator& mutator, int /*thread*/) const {
  HeapStore store(program_, mutator, Statics::kPerThread);
  return Repeat(store, ops_);
}

std::uint64_t Workload::Run(GeneralMutator& mutator, int /*thread*/) const {
  HeapStore store(program_, mutator, Statics::kPerThread);
  return Repeat(store, ops_);
}

bool Workload::countable() const { return FindUncountable(program_) == nullptr; }

std::pair<std::uint64_t, std::size_t> Workload::RunCounted(Backend::Client& memory) const {
  CountedStore store(program_, memory, /*heap_bytes=*/0);
  const std::uint64_t checksum = Repeat(store, ops_);
  store.DropRoots();
  return {checksum, store.live().bytes};
}

std::uint64_t Workload::Expected(int /*thread*/) const {
  // Only statics carry anything from one run to the next.
  if (!expected_) expected_ = program_.HasClassState() ? RunAlone(ops_) : ops_ * RunAlone(1);
  return *expected_;
}

std::uint64_t Workload::RunAlone(std::uint64_t ops) const {
  for (std::size_t heap_bytes = 512 * kMiB;; heap_bytes *= 4) {
    Heap heap({.heap_bytes = heap_bytes, .backend = "cas-bump", .adaptive_sizing = false, .collector_threads = 1});
    Mutator mutator(heap);
    HeapStore store(program_, mutator, Statics::kInBootLoader);
    try {
      return Repeat(store, ops);
    } catch (const OutOfMemoryError&) {
      if (heap_bytes >= HeapOptions::kMaxHeapBytes) throw;
    }
  }
}

}  // namespace heaphammer::scenario
