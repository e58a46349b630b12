#include "harness/measure/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/machine.h"
#include "harness/measure/signals.h"

namespace heaphammer {
namespace {

constexpr std::size_t kLongestLogBytes = 16 * kKiB;
constexpr std::size_t kLongestDetailBytes = 300;

std::string DescribeDeath(const ProcessResult& child) {
  if (child.printed_too_much) return "it printed without end where its result belongs";
  if (child.signal == SIGKILL) return "killed by SIGKILL, as when the machine runs out of memory; try a smaller --heap";
  std::string how = child.signal != 0 ? strsignal(child.signal) : fmt::format("exit status {}", child.exit_code);
  if (!child.errors.empty())
    how += ": " + child.errors.substr(0, std::min(child.errors.find('\n'), kLongestDetailBytes));
  return how;
}

bool Mentions(const std::string& text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
}

// The phrases are those that the loader and oneTBB print when the kernel refuses them something.
bool MachineEndedIt(const ProcessResult& child) {
  if (child.printed_too_much) return false;
  return child.start_error != 0 || IsSignalOfALimit(child.signal) ||
         Mentions(child.errors, {"failed to map segment", "cannot map zero-fill pages", "Too many open files",
                                 "Error 24", "pthread_create has failed", kThreadRefused});
}

}  // namespace

ProcessResult RunUndisturbed(const Command& command) {
  const ProcessResult child = RunProcess(command);
  return !child.timed_out && IsSignalFromOutside(child.signal) ? RunProcess(command) : child;
}

Trial JudgeChild(const TrialSpec& spec, const ProcessResult& child, const std::string& malloc_library) {
  const std::string log = child.errors.substr(0, kLongestLogBytes);
  if (child.timed_out) return {spec, TrialStatus::kTimeout, "stopped at the time limit; --timeout raises it", log};
  if (auto finding = SanitizerFinding(child)) return {spec, TrialStatus::kSanitizer, *finding, log};
  if (!child.ok())
    return {spec, MachineEndedIt(child) ? TrialStatus::kMachineFault : TrialStatus::kCrash, DescribeDeath(child), log};
  Trial trial;
  try {
    trial = ParseTrial(child.output);
  } catch (const std::invalid_argument&) {
    return {spec, TrialStatus::kCrash, "the child ended without a result", log};
  }
  if (trial.measured && !malloc_library.empty() && trial.measured->malloc_library != malloc_library) {
    return {spec, TrialStatus::kUnsupported,
            fmt::format("malloc came from {}, not {}", trial.measured->malloc_library, malloc_library), log};
  }
  return trial;
}

void JudgeChecksum(Trial& trial, std::uint64_t expected) {
  if (trial.measured->checksum == expected) return;
  trial.status = TrialStatus::kWrongResult;
  trial.detail = fmt::format("the checksum is {}, and should be {}", trial.measured->checksum, expected);
}

Limits Limits::OfThisProcess() {
  for (const auto& [resource, option] : {std::pair{RLIMIT_AS, "-v"}, {RLIMIT_DATA, "-d"}}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    if (limit.rlim_cur != RLIM_INFINITY) return {fmt::format("ulimit {} {}", option, limit.rlim_cur / kKiB)};
  }
  return {ReadWholeFile("/proc/sys/vm/overcommit_memory").starts_with('2') ? "vm.overcommit_memory=2" : ""};
}

void ExcuseIfLimited(Trial& trial, bool is_malloc, const Limits& limits) {
  if (limits.memory.empty() || !trial.failed() || trial.status == TrialStatus::kTimeout) return;
  // A command that is refused memory may end in any way. A workload's wrong checksum has no such excuse.
  if (trial.status == TrialStatus::kWrongResult && !trial.spec.test.command) return;
  const bool refused = Mentions(
      trial.log, {"Cannot allocate memory", "cannot allocate memory", "bad_alloc", "failed to allocate", "ulimit"});
  if (!is_malloc && !refused) return;
  trial.detail = fmt::format("under {}, {} may not be the allocator's fault: {}", limits.memory, NameOf(trial.status),
                             trial.detail);
  trial.status = TrialStatus::kMachineFault;
}

}  // namespace heaphammer
