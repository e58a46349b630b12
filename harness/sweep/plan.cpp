#include "harness/sweep/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "allocators/platform/range.h"
#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/heap_setup.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

constexpr double kMostTrials = 1e6;
// Sanitized programs run tens of times slower.
constexpr std::uint64_t kSanitizedOpsDivisor = 20;

template <class T>
std::vector<T> OrElse(const std::vector<T>& given, const std::vector<T>& fallback) {
  return given.empty() ? fallback : given;
}

// Each list multiplies only the contenders that it applies to.
void AddVariants(Contender contender, const Sweep& sweep, std::vector<Contender>& contenders) {
  const auto chosen = []<class T>(bool applies, const std::vector<T>& given) {
    return applies && !given.empty() ? given : std::vector{T{}};
  };
  const bool on_heap = UsesGenerationalHeap(contender);
  contender.general_model = on_heap && std::ranges::count(sweep.accesses, Access::kHandle) > 0;
  for (const Access access : chosen(on_heap, sweep.accesses)) {
    for (const Policy policy : chosen(on_heap, sweep.policies)) {
      for (const Calls calls : chosen(CanBeInlined(contender), sweep.calls)) {
        contender.access = access;
        contender.policy = policy;
        contender.calls = calls;
        contenders.push_back(contender);
      }
    }
  }
}

std::vector<Contender> ContendersOf(const Sweep& sweep) {
  std::vector<Contender> contenders;
  for (const std::string& backend : OrElse(sweep.backends, {"cas-bump", "tlab", "lab-freelist", "jemalloc"})) {
    for (const Reclaim reclaim : OrElse(sweep.regimes, {RegimesOf(backend).front()})) {
      AddVariants({backend, reclaim}, sweep, contenders);
    }
  }
  return contenders;
}

// Adds the names by which its parameters can be set to `settable`.
Job JobFor(const std::string& workload_name, const Sweep& sweep, std::set<std::string>& settable) {
  const WorkloadInfo& workload = FindWorkload(workload_name);
  Job job = DefaultJob(workload);
  job.workload = workload_name;
  job.seed = sweep.seed;
  if (sweep.flavour != Flavour::kPlain) job.ops /= kSanitizedOpsDivisor;
  for (const std::string& key : {std::string(), job.workload}) {
    if (sweep.ops.contains(key)) job.ops = sweep.ops.at(key);
  }
  for (const Parameter& parameter : workload.parameters) {
    const std::string name(parameter.name);
    for (const std::string& key : {name, fmt::format("{}.{}", workload.name, name)}) {
      settable.insert(key);
      if (!sweep.parameters.contains(key)) continue;
      const std::uint64_t value = job.parameters[name] = sweep.parameters.at(key);
      if (value < parameter.min || value > parameter.max) {
        throw std::invalid_argument(
            fmt::format("{}={} is not from {} to {}", key, value, parameter.min, parameter.max));
      }
    }
  }
  return job;
}

std::vector<Job> JobsOf(const Sweep& sweep) {
  std::set<std::string> settable;
  std::vector<Job> jobs;
  for (const std::string& name : OrElse(sweep.workloads, {"churn", "mixed", "trees", "cache"})) {
    if (const trace::Script* script = ScriptOf(name)) {
      const int lanes = script->summary().lanes;
      jobs.push_back({name, {}, lanes, (script->summary().operations + lanes - 1) / lanes});
      continue;
    }
    Job job = JobFor(name, sweep, settable);
    if (scenario::NamesScenario(name) && !scenario::Workload::TakeFlags(job, sweep.flags)) {
      fmt::print(stderr, "heaphammer: {}: as a workload it gets the heap of --heap and -X, not of its flags\n", name);
    }
    for (const int threads : OrElse(sweep.threads, {1})) {
      job.threads = threads;
      jobs.push_back(job);
    }
  }
  for (const auto& [name, value] : sweep.parameters) {
    if (settable.contains(name)) continue;
    throw std::invalid_argument(
        fmt::format("unknown parameter '{}'; the chosen workloads have {}", name, fmt::join(settable, ", ")));
  }
  return jobs;
}

// -Xmx is another way to say --heap.
std::vector<std::uint64_t> ChosenHeaps(const Sweep& sweep) {
  const std::optional<std::uint64_t> flagged = HeapBytesSetBy(sweep.flags);
  if (!flagged) return sweep.heap_bytes;
  if (OrElse(sweep.heap_bytes, {*flagged}) != std::vector{*flagged}) {
    throw std::invalid_argument("--heap and -Xmx disagree; give one of them");
  }
  return {*flagged};
}

std::uint64_t DefaultHeapBytes(const Job& job) {
  std::uint64_t bytes = 256 * kMiB * job.threads;
  if (const trace::Script* script = ScriptOf(job.workload)) {
    // Four times the live set, with a header and a reference for each block.
    const std::uint64_t live_bytes = script->summary().peak_live_bytes + std::uint64_t{24} * script->summary().slots;
    bytes = std::max(bytes, AlignUp(4 * live_bytes, 256 * kMiB));
  }
  return std::clamp(bytes, 512 * kMiB, HeapOptions::kMaxHeapBytes);
}

}  // namespace

std::vector<TrialSpec> PlanTrials(const Sweep& sweep) {
  const std::vector<Contender> contenders = ContendersOf(sweep);
  const std::vector<Job> jobs = JobsOf(sweep);
  const std::vector<std::uint64_t> heaps = ChosenHeaps(sweep);
  const double count =
      static_cast<double>(contenders.size() * jobs.size() * std::max<std::size_t>(heaps.size(), 1)) * sweep.repeats;
  if (count > kMostTrials) {
    throw std::invalid_argument(fmt::format("the sweep has {:.0f} trials; the limit is {:.0f}", count, kMostTrials));
  }

  std::vector<Case> cases;
  for (const Job& job : jobs) {
    for (const std::uint64_t heap_bytes : OrElse(heaps, {DefaultHeapBytes(job)})) {
      cases.push_back({job, heap_bytes, sweep.flags, sweep.flavour});
      for (const Contender& contender : contenders) HeapOptionsFor(cases.back(), contender);
    }
  }

  std::vector<TrialSpec> plan;
  for (int repeat = 0; repeat < sweep.repeats; ++repeat) {
    for (const Case& test : cases) {
      for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
        plan.push_back({test, contenders[(turn + repeat) % contenders.size()], repeat});
      }
    }
  }
  return plan;
}

}  // namespace heaphammer
