#include "workloads/scenario/workload.h"

#include "workloads/scenario/counted_store.h"
#include "workloads/scenario/heap_store.h"
#include "workloads/scenario/lexer.h"
#include "workloads/scenario/machine.h"
#include "workloads/scenario/placement.h"
#include "workloads/scenario/run.h"

namespace heaphammer::scenario {
namespace {

constexpr const char* kAnalysisParameter = "escape_analysis";
constexpr const char* kEliminationParameter = "eliminate_allocations";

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
      repeatable_(program_.Find({Op::kReferent, Op::kPoll, Op::kHash}) == nullptr) {
  PlaceObjects(program_, {job.parameters.at(kAnalysisParameter) != 0, job.parameters.at(kEliminationParameter) != 0});
}

template <class Store>
std::uint64_t Workload::Repeat(Store& store, std::uint64_t ops) const {
  Machine machine(program_, store, nullptr);
  std::uint64_t sum = 0;
  for (std::uint64_t done = 0; done < ops; ++done) {
    store.Poll();
    const std::uint64_t checksum = machine.Run();
    if (store.held_locks() != 0)
      throw ScenarioError(program_.file, machine.line(), "a workload must end with no lock held");
    sum += 1 + (repeatable_ ? checksum : 0);
  }
  return sum;
}

std::uint64_t Workload::Run(Mutator& mutator, int /*thread*/) const {
  HeapStore store(program_, mutator, Company::kShared);
  return Repeat(store, ops_);
}

std::uint64_t Workload::Run(GeneralMutator& mutator, int /*thread*/) const {
  HeapStore store(program_, mutator, Company::kShared);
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
  if (!repeatable_) return ops_;
  // Only statics carry anything from one run to the next.
  if (!expected_) expected_ = program_.HasClassState() ? RunAlone(ops_) : ops_ * RunAlone(1);
  return *expected_;
}

std::uint64_t Workload::RunAlone(std::uint64_t ops) const {
  for (std::size_t heap_bytes = 512 * kMiB;; heap_bytes *= 4) {
    Heap heap({.heap_bytes = heap_bytes, .backend = "cas-bump", .adaptive_sizing = false, .collector_threads = 1});
    Mutator mutator(heap);
    HeapStore store(program_, mutator, Company::kAlone);
    try {
      return Repeat(store, ops);
    } catch (const OutOfMemoryError&) {
      if (heap_bytes >= HeapOptions::kMaxHeapBytes) throw;
    }
  }
}

}  // namespace heaphammer::scenario
