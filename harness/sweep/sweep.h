// What a sweep is to run, as the command line and a sweep file say it. `run` is a sweep without a file.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// Either bytes or a percentage.
struct HeapSize {
  auto operator<=>(const HeapSize&) const = default;

  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> percent{};  // Of the smallest heap that works.
  bool per_thread = false;
  std::string workload{};  // In lower case. If empty, it is for those that have no size of their own.
};

using NamedLists = std::map<std::string, std::vector<std::uint64_t>>;

struct NamedCommand {
  std::string name;
  Invocation invocation;
};

// Lists multiply. An empty one stands for the default, which may depend on the rest.
struct Sweep {
  // The definition or the command of that name, in any letter case, or null.
  const Contender* Defined(const std::string& name) const;
  const NamedCommand* CommandNamed(const std::string& name) const;

  std::vector<Contender> definitions;
  std::vector<NamedCommand> commands;
  std::vector<std::string> workloads;
  std::vector<std::string> backends;
  std::vector<int> threads;
  std::vector<HeapSize> heaps;
  std::vector<Reclaim> regimes;
  std::vector<Access> accesses;
  std::vector<Policy> policies;
  std::vector<Calls> calls;
  NamedLists ops;                               // By workload; under "" for the rest.
  NamedLists parameters;                        // By "name", or by "workload.name", which wins.
  std::vector<std::vector<std::string>> flags;  // For each flag, its choices.
  std::vector<std::uint64_t> seeds;
  std::vector<Flavour> flavours;
  Measures measures;
  std::optional<int> repeats;
  std::optional<std::chrono::milliseconds> budget;
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
};

// One key of a sweep file, which is also one option of the command line.
struct Setting {
  // What a later use does to an earlier one, as when an option follows a file.
  enum class Kind {
    kSingle,  // One value, which replaces.
    kList,    // Values, which replace the whole list.
    kNames,   // The same, where a value may be the name of a file with commas in it.
    kPairs,   // A name and a text, as typed, which join the earlier ones.
    kAdding,  // Values, which join the earlier ones.
  };

  std::string_view key;
  std::string_view option;
  std::string_view value_name;
  std::string_view help;
  Kind kind;
  void (*apply)(Sweep& sweep, const std::vector<std::string>& values);
};

std::span<const Setting> Settings();

// `texts` are as typed: each may hold several values between commas, in any case, with spaces around them.
// Throws std::invalid_argument, whose message starts with `where`.
void ApplySetting(Sweep& sweep, const Setting& setting, const std::vector<std::string>& texts, std::string_view where);

// Whether trials under that name could not be taken for a workload's or a file's.
bool CanNameCommand(const std::string& name);

// Replaces a command of the same name. "{share}" in its words and paths stands for the installation's shared files.
// Throws std::invalid_argument.
void AddCommand(Sweep& sweep, NamedCommand command);

}  // namespace heaphammer
