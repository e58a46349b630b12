#include "harness/sweep/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>
#include <stdexcept>

#include "allocators/platform/suggestion.h"
#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/definition.h"
#include "harness/report/axes.h"
#include "harness/support/duration.h"
#include "harness/support/installation.h"
#include "harness/support/text.h"
#include "harness/sweep/ranges.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

using Values = std::vector<std::string>;

constexpr std::uint64_t kMostThreads = 1024;
constexpr std::uint64_t kMostRepeats = 1'000'000;
constexpr std::size_t kMostFlags = 100;
constexpr std::uint64_t kMostRate = 1'000'000'000;
constexpr std::uint64_t kMostOps = std::uint64_t{1} << 50;

std::uint64_t ParseCount(const std::string& text, std::uint64_t most) {
  const std::uint64_t count = ParseSize(text, "the value");
  if (count < 1 || count > most) throw std::invalid_argument(fmt::format("{} is not from 1 to {}", text, most));
  return count;
}

// As the end of "1,024" does.
bool LooksLikeThousands(const std::string& value) { return value.size() >= 3 && value.starts_with('0'); }

// As "524,288" and "slots=524,288" do.
bool EndsInThousands(const std::string& text) {
  const std::size_t comma = text.rfind(',');
  const auto digits_between = [&](std::size_t begin, std::size_t end) {
    return text.find_first_not_of("0123456789", begin) >= end ? std::min(end, text.size()) - begin : 0;
  };
  if (comma == std::string::npos || comma == 0 || digits_between(comma + 1, std::string::npos) != 3) return false;
  const std::size_t before = digits_between(text.find_last_of(",= ", comma - 1) + 1, comma);
  return before >= 1 && before <= 3;
}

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

template <class T>
void DropRepeated(std::vector<T>& list) {
  std::set<T> seen;
  std::erase_if(list, [&](const T& value) { return !seen.insert(value).second; });
}

template <class Parse>
auto ParseEach(const Values& values, Parse parse) {
  std::vector<decltype(parse(std::string()))> list;
  for (const std::string& value : ExpandRanges(values)) list.push_back(parse(Lowered(value)));
  DropRepeated(list);
  return list;
}

// Its name as trials will carry it.
std::string WorkloadNamed(const Sweep& sweep, const std::string& value) {
  if (const NamedCommand* command = sweep.CommandNamed(value)) return command->name;
  if (Lowered(value).starts_with(kTracePrefix)) {
    const std::string file = Trimmed(value.substr(kTracePrefix.size()));
    if (file.empty()) throw std::invalid_argument("trace: needs a file's name after it");
    return std::string(kTracePrefix) + file;
  }
  return KindOfWorkload(value) == WorkloadKind::kBuiltIn ? std::string(FindWorkload(Lowered(value)).name) : value;
}

void SetWorkloads(Sweep& sweep, const Values& values) {
  sweep.workloads.clear();
  for (const std::string& value : values) AddOnce(sweep.workloads, WorkloadNamed(sweep, value));
}

void SetBackends(Sweep& sweep, const Values& values) {
  sweep.backends.clear();
  for (const std::string& value : values) {
    const std::string name = NamesUsersBackend(value) ? value : Lowered(value);
    if (const Contender* defined = sweep.Defined(value)) {
      AddOnce(sweep.backends, defined->backend);
    } else if (name == "all" || name == "mallocs") {
      for (const std::string& member : InstalledBackends(name == "mallocs")) AddOnce(sweep.backends, member);
    } else {
      AllocatorOf({name});
      AddOnce(sweep.backends, name);
    }
  }
}

void AddDefinitions(Sweep& sweep, const Values& values) {
  for (std::size_t at = 0; at + 1 < values.size(); at += 2) {
    Contender defined = ParseDefinition(Trimmed(values[at]), values[at + 1]);
    const Contender* earlier = sweep.Defined(defined.backend);
    if (earlier == nullptr) {
      sweep.definitions.push_back(std::move(defined));
    } else {
      sweep.definitions[earlier - sweep.definitions.data()] = std::move(defined);
    }
  }
}

void SetThreads(Sweep& sweep, const Values& values) {
  sweep.threads = ParseEach(values, [](const std::string& text) {
    return text == "cores" ? UsableCores() : static_cast<int>(ParseCount(text, kMostThreads));
  });
}

HeapSize ParseHeapSize(const std::string& text) {
  if (constexpr std::string_view kEach = "/thread"; text.ends_with(kEach)) {
    return {.bytes = ParseSize(Trimmed(text.substr(0, text.size() - kEach.size())), "the value"), .per_thread = true};
  }
  if (!text.ends_with('x')) return {ParseSize(text, "the value")};
  if (ParseHundredths(text) < 100) throw std::invalid_argument(text + " is less than the smallest heap that works");
  return {.percent = ParseHundredths(text)};
}

void SetHeaps(Sweep& sweep, const Values& values) {
  sweep.heaps = ParseEach(values, [&](const std::string& text) {
    const auto [workload, amount] = SplitAssignment(text);
    if (!workload.empty()) WorkloadNamed(sweep, workload);
    HeapSize size = ParseHeapSize(amount);
    size.workload = workload;
    return size;
  });
}

// Sets a list of an enumeration's values from their names.
template <auto kList, const auto& kNames>
void SetChoices(Sweep& sweep, const Values& values) {
  sweep.*kList = ParseEach(values, [](const std::string& name) {
    const auto found = std::ranges::find(kNames, name);
    if (found == kNames.end()) {
      throw std::invalid_argument(
          fmt::format("unknown value '{}'{}; use {}", name, DidYouMean(name, kNames), fmt::join(kNames, " or ")));
    }
    return static_cast<typename std::remove_reference_t<decltype(sweep.*kList)>::value_type>(found - kNames.begin());
  });
}

void SetOps(Sweep& sweep, const Values& values) {
  sweep.ops.clear();
  for (const std::string& value : ExpandRanges(values)) {
    const auto [workload, count] = SplitAssignment(value);
    if (!workload.empty()) WorkloadNamed(sweep, workload);
    sweep.ops[workload].push_back(ParseCount(count, kMostOps));
  }
  for (auto& [workload, counts] : sweep.ops) DropRepeated(counts);
}

void SetParameters(Sweep& sweep, const Values& values) {
  NamedLists given;
  std::string name;
  for (const std::string& value : ExpandRanges(values)) {
    const auto [own_name, number] = SplitAssignment(value);
    if (!own_name.empty()) name = own_name;
    if (name.empty()) throw std::invalid_argument(fmt::format("'{}' is not NAME=VALUE, such as slots=4096", value));
    const std::string word = Lowered(number);
    given[name].push_back(ParseSize(word == "true" ? "1" : (word == "false" ? "0" : number), name));
  }
  for (auto& [key, numbers] : given) DropRepeated(numbers);
  // A later value for all workloads also replaces earlier ones for some.
  std::erase_if(sweep.parameters, [&](const auto& earlier) {
    return given.contains(earlier.first.substr(earlier.first.rfind('.') + 1));
  });
  given.merge(sweep.parameters);
  sweep.parameters = std::move(given);
}

void AddFlags(Sweep& sweep, const Values& values) {
  constexpr std::string_view kBothWays = "-XX:+/-";
  for (const std::string& value : values) {
    std::istringstream words(value);
    for (std::string word; words >> word;) {
      if (StartsWithDigit(word) && !sweep.flags.empty()) {
        sweep.flags.back().push_back(StemOf(sweep.flags.back().back()) + word);
        continue;
      }
      Values choices = {word};
      if (word.starts_with(kBothWays)) {
        choices = {"-XX:+" + word.substr(kBothWays.size()), "-XX:-" + word.substr(kBothWays.size())};
      }
      // The later of two settings counts, as in HotSpot.
      const std::string name = SplitFlag(choices.front()).name;
      std::erase_if(sweep.flags, [&](const Values& earlier) { return SplitFlag(earlier.front()).name == name; });
      sweep.flags.push_back(choices);
      if (sweep.flags.size() > kMostFlags) throw std::invalid_argument(fmt::format("the limit is {}", kMostFlags));
    }
  }
  for (Values& choices : sweep.flags) DropRepeated(choices = ExpandRanges(choices));
}

void SetMeasures(Sweep& sweep, const Values& values) {
  Measures& measures = sweep.measures = {.rate = sweep.measures.rate};
  for (const std::string& value : values) {
    const std::string name = Lowered(value);
    if (name != "latency" && name != "contention" && name != "memory" && name != "all") {
      throw std::invalid_argument(fmt::format("unknown value '{}'{}; use latency, contention, memory or all", value,
                                              DidYouMean(value, std::array{"latency", "contention", "memory", "all"})));
    }
    measures.latency |= name == "latency" || name == "all";
    measures.contention |= name == "contention" || name == "all";
    measures.memory |= name == "memory" || name == "all";
  }
}

using enum Setting::Kind;

constexpr auto kSettings = std::to_array<Setting>({
    {"define", "--define", "NAME 'VAR=VALUE.. B FLAG..'",
     "Make NAME a backend: B with that environment, and heap or compiler flags", kPairs, AddDefinitions},
    {"workloads", "--workload", "W,..", "Names, your .cpp, a .heap or trace:FILE. Default: churn, mixed, trees, cache",
     kNames, SetWorkloads},
    {"backends", "--backend", "B,..",
     "Names, all, mallocs, or your .c, .cpp or .so, also as FILE@REVISION. Default: cas-bump, tlab, lab-freelist, "
     "jemalloc",
     kNames, SetBackends},
    {"threads", "--threads", "N,..", "Thread counts, such as 1,2 or 1..cores. Default: 1", kList, SetThreads},
    {"heap", "--heap", "SIZE|W=SIZE,..",
     "Bounds all but the mallocs; 2x is twice the least that works. Default: 256m/thread, at least 512m", kList,
     SetHeaps},
    {"reclaim", "--reclaim", "gc|free|count,..", "How memory comes back. Default: each backend's own way", kList,
     SetChoices<&Sweep::regimes, kReclaimNames>},
    {"access", "--access", "direct|handle,..", "How the heap's objects are reached. Default: direct", kList,
     SetChoices<&Sweep::accesses, kAccessNames>},
    {"policy", "--policy", "hotspot|textbook,..", "The heap's rules for tenuring and collecting. Default: hotspot",
     kList, SetChoices<&Sweep::policies, kPolicyNames>},
    {"calls", "--calls", "inline|pointer,..", "How lab-freelist is called under free. Default: inline", kList,
     SetChoices<&Sweep::calls, kCallsNames>},
    {"ops", "--ops", "N|W=N,..", "Operations for each thread. Default: the workload's own", kList, SetOps},
    {"set", "--set", "[W.]NAME=N,..", "A workload's parameter, such as slots=4096 or slots=1k..1m", kAdding,
     SetParameters},
    {"flags", "-X", "FLAG", "An option of the heap, such as -Xmn8m, -XX:TLABSize=256..1m or -XX:+/-ZeroTLAB", kAdding,
     AddFlags},
    {"measure", "--measure", "latency|contention|memory|all,..", "Add these details, from passes of their own", kList,
     SetMeasures},
    {"rate", "--rate", "N", "Measure latency in an open loop of N allocations a second in each thread", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.measures.rate = ParseCount(one[0], kMostRate); }},
    {"repeats", "--repeats", "N", "Interleaved trials of everything. Default: 3, or 10 of commands", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.repeats = static_cast<int>(ParseCount(one[0], kMostRepeats)); }},
    {"budget", "--budget", "TIME", "Run for this long, repeating most where the interval is widest", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.budget = ParseDuration(one[0], "the value"); }},
    {"seed", "--seed", "N,..", "Thread t's generator starts at N + t + 1. Default: 0", kList,
     [](Sweep& sweep, const Values& values) {
       sweep.seeds = ParseEach(values, [](const std::string& text) { return ParseSize(text, "the value"); });
     }},
    {"sanitize", "--sanitize", "thread|address,..", "Look for faults under a sanitizer, instead of comparing speed",
     kList, [](Sweep& sweep, const Values& values) { sweep.flavours = ParseEach(values, ParseFlavour); }},
    {"timeout", "--timeout", "TIME", "The longest that one trial may take. Default: 10m", kSingle,
     [](Sweep& sweep, const Values& one) { sweep.timeout = ParseDuration(one[0], "the value"); }},
});

// As "a,b.c", "trace:a,b.hht" and "a,b.c@HEAD" may.
bool NamesExistingFile(std::string name) {
  if (Lowered(name).starts_with(kTracePrefix)) name = Trimmed(name.substr(kTracePrefix.size()));
  std::error_code absent;
  return std::filesystem::is_regular_file(name, absent) ||
         std::filesystem::is_regular_file(name.substr(0, name.find('@', name.rfind(','))), absent);
}

Values SplitAtCommas(const std::string& text, bool may_name_files) {
  constexpr std::size_t kMostCommasInAPath = 8;
  Values values;
  for (std::size_t begin = 0; begin < text.size();) {
    const auto comma_after = [&](std::size_t at) { return std::min(text.find(',', at), text.size()); };
    std::size_t end = comma_after(begin);
    for (std::size_t further = end, commas = 0; may_name_files && further < text.size() && commas < kMostCommasInAPath;
         ++commas) {
      further = comma_after(further + 1);
      if (NamesExistingFile(Trimmed(text.substr(begin, further - begin)))) end = further;
    }
    if (std::string value = Trimmed(text.substr(begin, end - begin)); !value.empty())
      values.push_back(std::move(value));
    begin = end + 1;
  }
  return values;
}

void RefuseSeparatedNumbers(const Setting& setting, const Values& texts, const Values& values) {
  if (values.size() > 1 && std::ranges::any_of(values, LooksLikeThousands)) {
    throw std::invalid_argument("a comma parts the values of a list; write each number without separators");
  }
  // Thread counts are too small to have separators.
  if (setting.key != "threads" && setting.key != "flags" && std::ranges::any_of(texts, EndsInThousands)) {
    throw std::invalid_argument("write a number without separators, and a list of such numbers with spaces: 64, 128");
  }
}

std::string WithShareFolder(std::string text) {
  constexpr std::string_view kMark = "{share}";
  const std::string folder = SharePath("").parent_path();
  for (std::size_t at = text.find(kMark); at != std::string::npos; at = text.find(kMark, at + folder.size()))
    text.replace(at, kMark.size(), folder);
  return text;
}

template <class T>
const T* Named(const std::vector<T>& all, const std::string& name, std::string T::* member) {
  const auto found = std::ranges::find(all, Lowered(name), [&](const T& one) { return Lowered(one.*member); });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

const Contender* Sweep::Defined(const std::string& name) const { return Named(definitions, name, &Contender::backend); }

const NamedCommand* Sweep::CommandNamed(const std::string& name) const {
  return Named(commands, name, &NamedCommand::name);
}

bool CanNameCommand(const std::string& name) {
  return IsPlainName(name) && std::ranges::count(Workloads(), Lowered(name), &WorkloadInfo::name) == 0;
}

void AddCommand(Sweep& sweep, NamedCommand command) {
  Invocation& invocation = command.invocation;
  if (invocation.arguments.empty() || invocation.arguments.front().empty())
    throw std::invalid_argument("the command names no program");
  for (std::string& word : invocation.arguments) word = WithShareFolder(word);
  invocation.input = WithShareFolder(invocation.input);
  invocation.directory = WithShareFolder(invocation.directory);
  std::erase_if(sweep.commands,
                [&](const NamedCommand& earlier) { return Lowered(earlier.name) == Lowered(command.name); });
  sweep.commands.push_back(std::move(command));
}

std::span<const Setting> Settings() { return kSettings; }

void ApplySetting(Sweep& sweep, const Setting& setting, const std::vector<std::string>& texts, std::string_view where) {
  try {
    if (setting.kind == kPairs) return setting.apply(sweep, texts);
    Values values;
    for (const std::string& text : texts)
      std::ranges::move(SplitAtCommas(text, setting.kind == kNames), std::back_inserter(values));
    if (values.empty() && setting.kind != kAdding) throw std::invalid_argument("needs a value");
    if (values.size() > 1 && setting.kind == kSingle) throw std::invalid_argument("takes one value, not a list");
    if (setting.kind != kNames) RefuseSeparatedNumbers(setting, texts, values);
    setting.apply(sweep, values);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", where, error.what()));
  }
}

}  // namespace heaphammer
