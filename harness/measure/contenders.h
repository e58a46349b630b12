// What the name of a backend stands for: a built-in backend, a baseline, a JVM or a user's file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/baselines.h"
#include "harness/measure/trial.h"

namespace heaphammer {

struct HotSpot;

struct Allocator {
  enum class Kind { kBuiltIn, kPlugin, kMalloc, kCollector, kJvm };

  bool bounded_by_heap() const { return kind != Kind::kMalloc; }

  // The library to preload, load or link, compiled for that flavour if need be. Empty for a built-in backend or a JVM.
  // Throws std::invalid_argument when it is not installed.
  std::filesystem::path Library(Flavour flavour) const;

  Kind kind;
  std::vector<Reclaim> regimes;  // The first is its default.
  const Baseline* baseline = nullptr;
  const HotSpot* hotspot = nullptr;
  std::string file{};    // A user's. With a revision, it lies in a copy of that revision's tree.
  std::string commit{};  // Of that revision.
  std::vector<std::string> compiler_flags{};
  std::vector<std::string> heap_flags{};  // Of a definition. For a JVM they are all its flags.
};

// Resolves a name, with its definition, once in a process; a source file is compiled. The regime and the variants do
// not matter. Throws std::invalid_argument, listing the names when there is no such backend.
const Allocator& AllocatorOf(const Contender& contender);

inline std::vector<Reclaim> RegimesOf(std::string_view backend) { return AllocatorOf({std::string(backend)}).regimes; }

// Whether `backend` is FILE or FILE@REVISION, in which letter case matters.
bool NamesUsersBackend(const std::string& backend);

// The built-in backends, then the baselines, installed or not.
std::vector<std::string> BackendNames();

bool IsInstalled(const Baseline& baseline);

// Those that `all` or `mallocs` stands for. The reference is among them even if it is missing, so that a run says so.
std::vector<std::string> InstalledBackends(bool only_mallocs);

// The child program that runs the baseline's trials.
std::string TrialProgramOf(const Baseline& baseline);

// These two go by the name alone, so they hold for a stored trial whose files are gone.
bool UsesGenerationalHeap(const Contender& contender);
bool CanBeInlined(const Contender& contender);  // Whether Contender::calls makes a difference to it.

// Why it cannot run in its regime or under that sanitizer, if it cannot.
std::optional<std::string> WhyUnsupported(const Contender& contender, Flavour flavour);

// The trial as a child is told it: with the backend of a definition, and with that definition's heap flags last.
TrialSpec Expanded(TrialSpec spec);

}  // namespace heaphammer
