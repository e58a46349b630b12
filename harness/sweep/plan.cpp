#include "harness/sweep/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>

#include "allocators/platform/range.h"
#include "allocators/platform/suggestion.h"
#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/heap_setup.h"
#include "harness/sweep/text.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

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

void RequireFewEnough(double trials) {
  if (trials <= kMostTrials) return;
  throw std::invalid_argument(
      fmt::format("the sweep has at least {:.0f} trials; the limit is {}", trials, kMostTrials));
}

// Cases that grow by one list at a time, and refuse to grow too many before they do.
class Product {
 public:
  Product(const Case& first, double trials_each) : cases_{first}, trials_each_(trials_each) {}

  template <class T>
  void Times(const std::vector<T>& choices, auto choose) {
    RequireFewEnough(static_cast<double>(cases_.size() * choices.size()) * trials_each_);
    std::vector<Case> grown;
    for (const Case& test : cases_) {
      for (const T& choice : choices) choose(grown.emplace_back(test), choice);
    }
    cases_ = std::move(grown);
  }

  std::vector<Case>& cases() { return cases_; }

 private:
  std::vector<Case> cases_;
  double trials_each_;
};

// Adds the names by which its parameters can be set to `settable`.
void ChooseParameters(const WorkloadInfo& workload, const Sweep& sweep, std::set<std::string>& settable,
                      Product& product) {
  for (const Parameter& parameter : workload.parameters) {
    const std::string name(parameter.name);
    const std::string own_name = fmt::format("{}.{}", workload.name, name);
    settable.insert({name, own_name});
    const std::string key = sweep.parameters.contains(own_name) ? own_name : name;
    if (!sweep.parameters.contains(key)) continue;
    product.Times(sweep.parameters.at(key), [&](Case& test, std::uint64_t value) {
      if (value < parameter.min || value > parameter.max) {
        throw std::invalid_argument(
            fmt::format("{}={} is not from {} to {}", key, value, parameter.min, parameter.max));
      }
      test.job.parameters[name] = value;
    });
  }
}

// As "trees.depth" is. A file may set it although --workload then leaves trees out.
bool IsSomeWorkloadsOwn(const std::string& key) {
  for (const WorkloadInfo& workload : Workloads()) {
    for (const Parameter& parameter : workload.parameters) {
      if (key == fmt::format("{}.{}", workload.name, parameter.name)) return true;
    }
  }
  return false;
}

Product JobsOf(const std::string& name, const Sweep& sweep, double trials_each, std::set<std::string>& settable) {
  const WorkloadInfo& workload = FindWorkload(name);
  Case first = {DefaultJob(workload)};
  first.job.workload = name;
  const trace::Script* script = ScriptOf(name);
  if (script != nullptr) {
    const int lanes = script->summary().lanes;
    first.job = {name, {}, lanes, (script->summary().operations + lanes - 1) / lanes};
  }
  first.measures = sweep.measures;
  first.measures.latency |= sweep.measures.rate != 0;
  Product product(first, trials_each);
  product.Times(OrElse(sweep.flavours, {Flavour::kPlain}), [&](Case& test, Flavour flavour) {
    test.flavour = flavour;
    if (flavour != Flavour::kPlain && script == nullptr) test.job.ops /= kSanitizedOpsDivisor;
  });
  if (script != nullptr) return product;
  ChooseParameters(workload, sweep, settable, product);
  if (const auto ops = sweep.ops.find(sweep.ops.contains(name) ? name : ""); ops != sweep.ops.end()) {
    product.Times(ops->second, [](Case& test, std::uint64_t count) { test.job.ops = count; });
  }
  product.Times(OrElse(sweep.seeds, {0}), [](Case& test, std::uint64_t seed) { test.job.seed = seed; });
  product.Times(OrElse(sweep.threads, {1}), [](Case& test, int threads) { test.job.threads = threads; });
  return product;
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

void ChooseHeaps(const Sweep& sweep, Product& product) {
  for (const std::vector<std::string>& choices : sweep.flags) {
    product.Times(choices, [](Case& test, const std::string& flag) { test.flags.push_back(flag); });
  }
  product.Times(OrElse(sweep.heaps, {HeapSize{}}), [&](Case& test, const HeapSize& size) {
    // -Xmx is another way to say --heap.
    const std::optional<std::uint64_t> flagged = HeapBytesSetBy(test.flags);
    const bool sized = !sweep.heaps.empty() && !size.percent;
    if (flagged && !sweep.heaps.empty() && size.bytes != flagged) {
      throw std::invalid_argument("--heap and -Xmx disagree; give one of them");
    }
    test.heap_bytes = sized ? size.bytes : flagged.value_or(DefaultHeapBytes(test.job));
    test.heap_percent = size.percent;
  });
}

void TakeScenarioFlags(const std::string& name, std::vector<Case>& cases) {
  bool all_taken = true;
  for (Case& test : cases) all_taken = scenario::Workload::TakeFlags(test.job, test.flags) && all_taken;
  if (all_taken) return;
  fmt::print(stderr, "heaphammer: {}: as a workload it gets the heap of --heap and -X, not of its flags\n", name);
}

std::vector<std::size_t> ShuffledOrder(std::size_t count, std::size_t place, int repeat) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (repeat > 0) std::ranges::shuffle(order, std::mt19937_64(place << 32 | repeat));
  return order;
}

}  // namespace

std::vector<std::size_t> Plan::OrderOfRound(int repeat) const { return ShuffledOrder(cases.size(), 0, repeat); }

std::vector<TrialSpec> Plan::Block(std::size_t index, int repeat) const {
  std::vector<TrialSpec> block;
  for (const std::size_t turn : ShuffledOrder(contenders.size(), index + 1, repeat)) {
    block.push_back({cases[index], contenders[turn], repeat});
  }
  return block;
}

std::vector<TrialSpec> Plan::Round(int repeat) const {
  std::vector<TrialSpec> round;
  for (const std::size_t index : OrderOfRound(repeat))
    std::ranges::move(Block(index, repeat), std::back_inserter(round));
  return round;
}

std::vector<Contender> VariantsOf(const std::string& backend, const Sweep& sweep) {
  std::vector<Contender> variants;
  for (const Reclaim reclaim : OrElse(sweep.regimes, {RegimesOf(backend).front()})) {
    AddVariants({backend, reclaim}, sweep, variants);
  }
  return variants;
}

Plan MakePlan(const Sweep& sweep) {
  Plan plan = {.cases = {}, .contenders = {}, .repeats = sweep.repeats};
  for (const std::string& backend : OrElse(sweep.backends, {"cas-bump", "tlab", "lab-freelist", "jemalloc"})) {
    std::ranges::move(VariantsOf(backend, sweep), std::back_inserter(plan.contenders));
  }
  const double trials_each = static_cast<double>(plan.contenders.size()) * sweep.repeats;
  std::set<std::string> settable;
  for (const std::string& name : OrElse(sweep.workloads, {"churn", "mixed", "trees", "cache"})) {
    Product product = JobsOf(name, sweep, trials_each, settable);
    ChooseHeaps(sweep, product);
    if (scenario::NamesScenario(name)) TakeScenarioFlags(name, product.cases());
    std::ranges::move(product.cases(), std::back_inserter(plan.cases));
    RequireFewEnough(static_cast<double>(plan.cases.size()) * trials_each);
  }
  for (const auto& [name, values] : sweep.parameters) {
    if (settable.contains(name) || IsSomeWorkloadsOwn(name)) continue;
    throw std::invalid_argument(fmt::format("unknown parameter '{}'{}; the chosen workloads have {}", name,
                                            DidYouMean(name, settable), fmt::join(settable, ", ")));
  }
  for (const Case& test : plan.cases) {
    for (const Contender& contender : plan.contenders) HeapOptionsFor(test, contender);
  }
  return plan;
}

Shard ParseShard(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash != std::string::npos) {
    const std::uint64_t index = ParseSize(Trimmed(text.substr(0, slash)), "--shard");
    const std::uint64_t count = ParseSize(Trimmed(text.substr(slash + 1)), "--shard");
    if (index >= 1 && index <= count && count <= kMostTrials) return {static_cast<int>(index), static_cast<int>(count)};
  }
  throw std::invalid_argument(fmt::format("--shard: '{}' is not I/N with I from 1 to N, such as 1/4", text));
}

Plan ShardOf(const Plan& whole, Shard shard) {
  Plan part = {{}, whole.contenders, whole.repeats};
  std::map<Job, int> owners;
  for (const Case& test : whole.cases) {
    const int owner = owners.try_emplace(test.job, owners.size() % shard.count + 1).first->second;
    if (owner == shard.index) part.cases.push_back(test);
  }
  return part;
}

}  // namespace heaphammer
