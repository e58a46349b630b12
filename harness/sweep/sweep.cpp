#include "harness/sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/baselines.h"
#include "harness/measure/contenders.h"
#include "harness/measure/user_allocator.h"
#include "harness/support/duration.h"
#include "harness/sweep/text.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

using Values = std::vector<std::string>;

constexpr std::uint64_t kMostThreads = 1024;
constexpr std::uint64_t kMostRepeats = 1'000'000;
constexpr std::uint64_t kMostOps = std::uint64_t{1} << 50;

std::uint64_t ParseCount(const std::string& text, std::uint64_t most) {
  const std::uint64_t count = ParseSize(text, "the value");
  if (count < 1 || count > most) throw std::invalid_argument(fmt::format("{} is not from 1 to {}", text, most));
  return count;
}

// As the end of "1,024" does.
bool LooksLikeThousands(const std::string& value) { return value.size() >= 3 && value.starts_with('0'); }

// "a = 1" gives {"a", "1"}, and "1" gives {"", "1"}.
std::pair<std::string, std::string> SplitAssignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {"", text};
  return {Lowered(Trimmed(text.substr(0, equals))), Trimmed(text.substr(equals + 1))};
}

template <class T>
void AddOnce(std::vector<T>& list, T value) {
  if (std::ranges::count(list, value) == 0) list.push_back(std::move(value));
}

template <class Parse>
auto ParseEach(const Values& values, Parse parse) {
  std::vector<decltype(parse(std::string()))> list;
  for (const std::string& value : values) AddOnce(list, parse(Lowered(value)));
  return list;
}

void SetWorkloads(Sweep& sweep, const Values& values) {
  sweep.workloads.clear();
  for (const std::string& value : values) {
    if (scenario::NamesScenario(value)) {
      AddOnce(sweep.workloads, value);
    } else if (const std::string name = Lowered(value); !name.starts_with(kTracePrefix)) {
      AddOnce(sweep.workloads, std::string(FindWorkload(name).name));
    } else if (const std::string file = Trimmed(value.substr(kTracePrefix.size())); !file.empty()) {
      AddOnce(sweep.workloads, std::string(kTracePrefix) + file);
    } else {
      throw std::invalid_argument("trace: needs a file's name after it");
    }
  }
}

void SetBackends(Sweep& sweep, const Values& values) {
  sweep.backends.clear();
  for (const std::string& value : values) {
    if (const std::string name = NamesAllocatorFile(value) ? value : Lowered(value); name != "all") {
      RegimesOf(name);
      AddOnce(sweep.backends, name);
      continue;
    }
    for (const std::string& name : BackendNames()) {
      const Baseline* baseline = FindBaseline(name);
      if (baseline == nullptr || name == kReferenceBaseline || IsInstalled(*baseline)) AddOnce(sweep.backends, name);
    }
  }
}

void SetThreads(Sweep& sweep, const Values& values) {
  sweep.threads = ParseEach(values, [](const std::string& text) {
    return text == "cores" ? UsableCores() : static_cast<int>(ParseCount(text, kMostThreads));
  });
}

void SetHeaps(Sweep& sweep, const Values& values) {
  sweep.heap_bytes = ParseEach(values, [](const std::string& text) { return ParseSize(text, "the value"); });
}

// Sets a list of an enumeration's values from their names.
template <auto kList, const auto& kNames>
void SetChoices(Sweep& sweep, const Values& values) {
  sweep.*kList = ParseEach(values, [](const std::string& name) {
    const auto found = std::ranges::find(kNames, name);
    if (found == kNames.end()) {
      throw std::invalid_argument(fmt::format("unknown value '{}'; use {}", name, fmt::join(kNames, " or ")));
    }
    return static_cast<typename std::remove_reference_t<decltype(sweep.*kList)>::value_type>(found - kNames.begin());
  });
}

void SetOps(Sweep& sweep, const Values& values) {
  sweep.ops.clear();
  for (const std::string& value : values) {
    const auto [workload, count] = SplitAssignment(value);
    if (!workload.empty()) FindWorkload(workload);
    if (!sweep.ops.emplace(workload, ParseCount(count, kMostOps)).second) {
      throw std::invalid_argument("takes one count without separators, or one for each workload, such as churn=1000");
    }
  }
}

void SetParameters(Sweep& sweep, const Values& values) {
  for (const std::string& value : values) {
    const auto [name, number] = SplitAssignment(value);
    if (name.empty()) throw std::invalid_argument(fmt::format("'{}' is not NAME=VALUE, such as slots=4096", value));
    // A later value for all workloads also replaces earlier ones for some.
    std::erase_if(sweep.parameters, [&](const auto& earlier) {
      return earlier.first.ends_with("." + name) &&
             std::ranges::none_of(values, [&](const auto& own) { return SplitAssignment(own).first == earlier.first; });
    });
    const std::string word = Lowered(number);
    sweep.parameters[name] = ParseSize(word == "true" ? "1" : (word == "false" ? "0" : number), name);
  }
}

void AddFlags(Sweep& sweep, const Values& values) {
  for (const std::string& value : values) {
    std::istringstream words(value);
    for (std::string flag; words >> flag;) sweep.flags.push_back(flag);
  }
}

using enum Setting::Kind;

constexpr std::array<Setting, 15> kSettings = {{
    {"workloads", "--workload", "W,..", "Default: churn, mixed, trees, cache", kList, SetWorkloads},
    {"backends", "--backend", "B,..",
     "Names, all, or your .c, .cpp or .so. Default: cas-bump, tlab, lab-freelist, jemalloc", kList, SetBackends},
    {"threads", "--threads", "N,..", "Thread counts; 'cores' is one for each usable core. Default: 1", kList,
     SetThreads},
    {"heap", "--heap", "SIZE,..", "Bounds all but the mallocs. Default: 256m a thread, at least 512m", kList, SetHeaps},
    {"reclaim", "--reclaim", "gc|free|count,..", "How memory comes back. Default: each backend's own way", kList,
     SetChoices<&Sweep::regimes, kReclaimNames>},
    {"access", "--access", "direct|handle,..", "How the heap's objects are reached. Default: direct", kList,
     SetChoices<&Sweep::accesses, kAccessNames>},
    {"policy", "--policy", "hotspot|textbook,..", "The heap's rules for tenuring and collecting. Default: hotspot",
     kList, SetChoices<&Sweep::policies, kPolicyNames>},
    {"calls", "--calls", "inline|pointer,..", "How lab-freelist is called under free. Default: inline", kList,
     SetChoices<&Sweep::calls, kCallsNames>},
    {"ops", "--ops", "N|W=N,..", "Operations for each thread. Default: the workload's own", kList, SetOps},
    {"set", "--set", "[W.]NAME=N,..", "A workload's parameter, such as slots=4096", kAdding, SetParameters},
    {"flags", "-X", "FLAG", "An option of the heap, such as -Xmn8m or -XX:+ZeroTLAB", kAdding, AddFlags},
    {"repeats", "--repeats", "N", "Interleaved trials of everything. Default: 3", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.repeats = static_cast<int>(ParseCount(one[0], kMostRepeats)); }},
    {"seed", "--seed", "N", "Thread t's generator starts at N + t + 1. Default: 0", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.seed = ParseSize(one[0], "the value"); }},
    {"sanitize", "--sanitize", "thread|address", "Look for faults under a sanitizer, instead of comparing speed",
     kSingle, [](Sweep& sweep, const Values& one) { sweep.flavour = ParseFlavour(Lowered(one[0])); }},
    {"timeout", "--timeout", "TIME", "The longest that one trial may take. Default: 10m", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.timeout = ParseDuration(one[0], "the value"); }},
}};

}  // namespace

std::span<const Setting> Settings() { return kSettings; }

void ApplySetting(Sweep& sweep, const Setting& setting, const std::vector<std::string>& texts, std::string_view where) {
  Values values;
  for (const std::string& text : texts) {
    std::istringstream pieces(text);
    for (std::string piece; std::getline(pieces, piece, ',');) {
      if (std::string value = Trimmed(piece); !value.empty()) values.push_back(std::move(value));
    }
  }
  try {
    if (values.empty() && setting.kind != kAdding) throw std::invalid_argument("needs a value");
    if (values.size() > 1 && setting.kind == kSingle) throw std::invalid_argument("takes one value, not a list");
    if (values.size() > 1 && std::ranges::any_of(values, LooksLikeThousands)) {
      throw std::invalid_argument("a comma parts the values of a list; write each number without separators");
    }
    setting.apply(sweep, values);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", where, error.what()));
  }
}

}  // namespace heaphammer
