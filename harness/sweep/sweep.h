// What a sweep is to run, as the command line and a sweep file say it. `run` is a sweep without a file.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// Lists multiply. An empty one stands for the default, which may depend on the rest.
struct Sweep {
  std::vector<std::string> workloads;
  std::vector<std::string> backends;
  std::vector<int> threads;
  std::vector<std::uint64_t> heap_bytes;
  std::vector<Reclaim> regimes;
  std::vector<Access> accesses;
  std::vector<Policy> policies;
  std::vector<Calls> calls;
  std::map<std::string, std::uint64_t> ops;  // By workload; under "" for the rest.
  ParameterValues parameters;                // By "name", or by "workload.name", which wins.
  std::vector<std::string> flags;
  int repeats = 3;
  std::uint64_t seed = 0;
  Flavour flavour = Flavour::kPlain;
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
};

// One key of a sweep file, which is also one option of the command line.
struct Setting {
  // What a later use does to an earlier one, as when an option follows a file.
  enum class Kind {
    kSingle,  // One value, which replaces.
    kList,    // Values, which replace the whole list.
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

}  // namespace heaphammer
