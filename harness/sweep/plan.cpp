#include "harness/sweep/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>

#include "allocators/platform/range.h"
#include "allocators/platform/suggestion.h"
#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/heap_setup.h"
#include "harness/measure/work.h"
#include "harness/support/text.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

constexpr int kRepeats = 3;
constexpr int kCommandRepeats = 10;  // A run of a program is one sample, where a trial of a workload is millions.

// Sanitized programs run tens of times slower.
constexpr std::uint64_t kSanitizedOpsDivisor = 20;

template <class T>
std::vector<T> OrElse(const std::vector<T>& given, const std::vector<T>& fallback) {
  return given.empty() ? fallback : given;
}

std::vector<std::string> WorkloadsOf(const Sweep& sweep) {
  if (!sweep.workloads.empty()) return sweep.workloads;
  std::vector<std::string> commands(sweep.commands.size());
  std::ranges::transform(sweep.commands, commands.begin(), &NamedCommand::name);
  return OrElse(commands, {"churn", "mixed", "trees", "cache"});
}

bool RunsOnlyCommands(const Sweep& sweep) {
  return std::ranges::all_of(WorkloadsOf(sweep),
                             [&](const std::string& name) { return sweep.CommandNamed(name) != nullptr; });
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

// A command reaches its allocator through the shim, so nothing is inlined into it.
std::vector<Contender> AsCommandsCall(const std::vector<Contender>& contenders) {
  std::vector<Contender> called;
  for (Contender contender : contenders) {
    if (CanBeInlined(contender)) contender.calls = Calls::kPointer;
    if (std::ranges::count(called, contender) == 0) called.push_back(std::move(contender));
  }
  return called;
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
    const std::string own_name = Lowered(fmt::format("{}.{}", workload.name, name));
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

Case FirstCaseOf(const std::string& name, const Sweep& sweep) {
  const NamedCommand* command = sweep.CommandNamed(name);
  Case first = {WorkOf(name, command != nullptr).FirstJob()};
  if (command != nullptr) first.command = command->invocation;
  first.measures = sweep.measures;
  first.measures.latency |= sweep.measures.rate != 0;
  return first;
}

// A setting may name a workload by its file or by its own name, in any letter case, or name none. The first found wins.
std::array<std::string, 3> KeysOf(const Case& test) {
  return {Lowered(test.job.workload), std::string(WorkOf(test).info().name), ""};
}

const std::vector<std::uint64_t>* OpsOf(const Case& test, const Sweep& sweep) {
  for (const std::string& key : KeysOf(test)) {
    if (const auto ops = sweep.ops.find(key); ops != sweep.ops.end()) return &ops->second;
  }
  return nullptr;
}

std::vector<HeapSize> HeapsOf(const Case& test, const Sweep& sweep) {
  std::vector<HeapSize> heaps;
  for (const std::string& key : KeysOf(test)) {
    if (!heaps.empty()) break;
    std::ranges::copy_if(sweep.heaps, std::back_inserter(heaps),
                         [&](const HeapSize& size) { return size.workload == key; });
  }
  return heaps;
}

Product JobsOf(const Case& first, const Sweep& sweep, double trials_each, std::set<std::string>& settable) {
  const Work& work = WorkOf(first);
  Product product(first, trials_each);
  product.Times(OrElse(sweep.flavours, {Flavour::kPlain}), [&](Case& test, Flavour flavour) {
    test.flavour = flavour;
    if (flavour != Flavour::kPlain && !work.fixed())
      test.job.ops = std::max<std::uint64_t>(test.job.ops / kSanitizedOpsDivisor, 1);
  });
  if (work.fixed()) return product;
  ChooseParameters(work.info(), sweep, settable, product);
  if (const auto* counts = OpsOf(first, sweep)) {
    product.Times(*counts, [](Case& test, std::uint64_t count) { test.job.ops = count; });
  }
  product.Times(OrElse(sweep.seeds, {0}), [](Case& test, std::uint64_t seed) { test.job.seed = seed; });
  product.Times(OrElse(sweep.threads, {1}), [](Case& test, int threads) { test.job.threads = threads; });
  return product;
}

void ChooseHeaps(const std::vector<HeapSize>& heaps, const Sweep& sweep, Product& product) {
  for (const std::vector<std::string>& choices : sweep.flags) {
    product.Times(choices, [](Case& test, const std::string& flag) { test.flags.push_back(flag); });
  }
  product.Times(OrElse(heaps, {HeapSize{}}), [&](Case& test, const HeapSize& size) {
    // -Xmx is another way to say --heap.
    const std::optional<std::uint64_t> flagged = HeapBytesSetBy(test.flags);
    const bool sized = !heaps.empty() && !size.percent;
    constexpr std::uint64_t kMost = HeapOptions::kMaxHeapBytes;
    const std::uint64_t bytes =
        size.per_thread ? std::min(std::min(size.bytes, kMost) * test.job.threads, kMost) : size.bytes;
    if (flagged && !heaps.empty() && bytes != flagged) {
      throw std::invalid_argument("--heap and -Xmx disagree; give one of them");
    }
    test.heap_bytes = sized ? bytes : flagged.value_or(WorkOf(test).DefaultHeapBytes(test.job));
    test.heap_percent = size.percent;
  });
}

std::vector<std::string> BackendsOf(const Sweep& sweep) {
  if (!sweep.backends.empty()) return sweep.backends;
  std::vector<std::string> names(sweep.definitions.size());
  std::ranges::transform(sweep.definitions, names.begin(), &Contender::backend);
  if (names.empty()) {
    if (RunsOnlyCommands(sweep)) return InstalledBackends(/*only_mallocs=*/true);
    names = {"cas-bump", "tlab", "lab-freelist"};
  }
  names.emplace_back(kReferenceBaseline);
  return names;
}

std::vector<std::size_t> ShuffledOrder(std::size_t count, std::size_t place, int repeat) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (repeat > 0) std::ranges::shuffle(order, std::mt19937_64(place << 32 | repeat));
  return order;
}

}  // namespace

std::size_t Plan::trials() const {
  std::size_t pairings = 0;
  for (const Case& test : cases) pairings += ContendersOf(test).size();
  return pairings * repeats;
}

std::vector<Contender> Plan::ContendersOf(const Case& test) const {
  return test.command ? AsCommandsCall(contenders) : contenders;
}

std::vector<std::size_t> Plan::OrderOfRound(int repeat) const { return ShuffledOrder(cases.size(), 0, repeat); }

std::vector<TrialSpec> Plan::Block(std::size_t index, int repeat) const {
  std::vector<TrialSpec> block;
  const std::vector<Contender> runners = ContendersOf(cases[index]);
  for (const std::size_t turn : ShuffledOrder(runners.size(), index + 1, repeat)) {
    block.push_back({cases[index], runners[turn], repeat});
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
  const Contender* defined = sweep.Defined(backend);
  Contender contender = defined != nullptr ? *defined : Contender{backend};
  const std::vector<Reclaim>& regimes = AllocatorOf(contender).regimes;
  const bool frees = RunsOnlyCommands(sweep) && std::ranges::count(regimes, Reclaim::kFree) > 0;
  std::vector<Contender> variants;
  for (const Reclaim reclaim : OrElse(sweep.regimes, {frees ? Reclaim::kFree : regimes.front()})) {
    contender.reclaim = reclaim;
    AddVariants(contender, sweep, variants);
  }
  return RunsOnlyCommands(sweep) ? AsCommandsCall(variants) : variants;
}

// A JVM has flags of its own, and judges those of its definition itself.
void RequireHeap(const Case& test, const Contender& contender) {
  const TrialSpec spec =
      AllocatorOf(contender).hotspot != nullptr ? TrialSpec{test, contender} : Expanded({test, contender});
  try {
    HeapOptionsFor(spec.test, spec.contender);
  } catch (const std::invalid_argument& error) {
    if (contender.flags.empty()) throw;
    throw std::invalid_argument(fmt::format("{}: {}", contender.backend, error.what()));
  }
}

Plan MakePlan(const Sweep& sweep) {
  Plan plan = {.cases = {},
               .contenders = {},
               .repeats = sweep.repeats.value_or(RunsOnlyCommands(sweep) ? kCommandRepeats : kRepeats)};
  for (const std::string& backend : BackendsOf(sweep)) {
    std::ranges::move(VariantsOf(backend, sweep), std::back_inserter(plan.contenders));
  }
  const double trials_each = static_cast<double>(plan.contenders.size()) * plan.repeats;
  std::set<std::string> settable;
  for (const std::string& name : WorkloadsOf(sweep)) {
    const Case first = FirstCaseOf(name, sweep);
    Product product = JobsOf(first, sweep, trials_each, settable);
    ChooseHeaps(HeapsOf(first, sweep), sweep, product);
    WorkOf(first).Complete(product.cases());
    std::ranges::move(product.cases(), std::back_inserter(plan.cases));
    RequireFewEnough(static_cast<double>(plan.cases.size()) * trials_each);
  }
  for (const auto& [name, values] : sweep.parameters) {
    if (settable.contains(name) || IsSomeWorkloadsOwn(name)) continue;
    throw std::invalid_argument(fmt::format("unknown parameter '{}'{}; the chosen workloads have {}", name,
                                            DidYouMean(name, settable), fmt::join(settable, ", ")));
  }
  for (const Case& test : plan.cases) {
    for (const Contender& contender : plan.contenders) RequireHeap(test, contender);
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
