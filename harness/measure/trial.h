// One run of one workload on one backend in a process of its own: what was asked for, and what came of it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "allocators/heap/options.h"
#include "harness/measure/command/invocation.h"
#include "harness/measure/flavour.h"
#include "harness/measure/metrics.h"
#include "workloads/workload.h"

namespace heaphammer {

// How memory comes back, always inside the timing: by collection, because the workload releases each block, or by
// reference counting.
enum class Reclaim { kGc, kFree, kCount };
inline constexpr std::array<std::string_view, 3> kReclaimNames = {"gc", "free", "count"};
inline std::string_view NameOf(Reclaim reclaim) { return kReclaimNames[static_cast<std::size_t>(reclaim)]; }

// How a workload reaches a fast path that could be inlined: as a runtime would, or as a program reaches malloc.
enum class Calls { kInline, kPointer };
inline constexpr std::array<std::string_view, 2> kCallsNames = {"inline", "pointer"};
inline std::string_view NameOf(Calls calls) { return kCallsNames[static_cast<std::size_t>(calls)]; }

inline constexpr std::array<std::string_view, 2> kAccessNames = {"direct", "handle"};
inline std::string_view NameOf(Access access) { return kAccessNames[static_cast<std::size_t>(access)]; }

inline constexpr std::array<std::string_view, 2> kPolicyNames = {"hotspot", "textbook"};
inline std::string_view NameOf(Policy policy) { return kPolicyNames[static_cast<std::size_t>(policy)]; }

// A machine fault, such as a limit on processes or memory, says nothing of the allocator.
enum class TrialStatus { kOk, kOutOfMemory, kUnsupported, kCrash, kTimeout, kWrongResult, kSanitizer, kMachineFault };
inline constexpr std::array<std::string_view, 8> kTrialStatusNames = {
    "ok", "out-of-memory", "unsupported", "crash", "timeout", "wrong-result", "sanitizer", "machine-fault"};
inline std::string_view NameOf(TrialStatus status) { return kTrialStatusNames[static_cast<std::size_t>(status)]; }

// Timings may be compared within a case, and never between two.
struct Case {
  Job job;
  std::uint64_t heap_bytes = 0;
  std::vector<std::string> flags{};  // -X and -XX: options of the generational heap.
  Flavour flavour = Flavour::kPlain;
  Measures measures{};
  std::optional<std::uint64_t> heap_percent{};  // If the heap was chosen as a multiple of the smallest that works.
  std::optional<Invocation> command{};          // If the workload is a real program, which the job only names.

  auto operator<=>(const Case&) const = default;
};

// A built-in backend, a baseline or a user's file, in one regime. A variant that does not apply keeps its default.
struct Contender {
  // The backend, baseline or file that runs.
  const std::string& base() const { return defined_as.empty() ? backend : defined_as; }

  std::string backend;
  Reclaim reclaim = Reclaim::kGc;
  Access access = Access::kDirect;
  bool general_model = false;  // Forced, so that direct access differs from handles in nothing else.
  Policy policy = Policy::kHotSpot;
  Calls calls = Calls::kInline;
  // If `backend` is a name that the user defined, the parts of its definition.
  std::string defined_as{};
  std::map<std::string, std::string> environment{};
  std::vector<std::string> flags{};  // Of the heap, the JVM or the compiler.

  auto operator<=>(const Contender&) const = default;
};

struct TrialSpec {
  Case test;
  Contender contender;
  int repeat = 0;

  auto operator<=>(const TrialSpec&) const = default;
};

// Where a trial ran. Timings are pooled only if `machine` and `build` agree.
struct Origin {
  std::string host;
  std::string machine;
  std::string build;
  double wall_seconds = 0;  // Of the whole trial, start-up and warm-up included.
};

struct Trial {
  bool ok() const { return status == TrialStatus::kOk; }
  bool failed() const { return !ok() && status != TrialStatus::kUnsupported && status != TrialStatus::kMachineFault; }

  TrialSpec spec;
  TrialStatus status = TrialStatus::kOk;
  std::string detail{};                   // One line on why the status is not ok.
  std::string log{};                      // The standard error of a child that died.
  std::optional<Measurement> measured{};  // Present when the workload ran to its end.
  std::optional<Origin> origin{};
  std::string options{};  // The environment and flags that the contender ran with, as a definition gives them.
  std::optional<std::uint64_t> timeout_ms{};  // The limit that it ran into.
};

// One line of trials.jsonl, without its newline. Parent and child speak this format to each other too.
std::string FormatTrial(const Trial& trial);

// Throws std::invalid_argument.
Trial ParseTrial(std::string_view line);

}  // namespace heaphammer
