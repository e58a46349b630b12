// From how a trial's process ended to the trial's status.
#pragma once

#include <cstdint>
#include <string>

#include "harness/measure/trial.h"
#include "harness/support/process.h"

namespace heaphammer {

// What a child prints before it dies for want of a thread.
inline constexpr const char* kThreadRefused =
    "the kernel refuses another thread; see ulimit -u, -v and the cgroup's pids.max\n";

// As RunProcess, but runs the child a second time if a signal from outside ended it.
ProcessResult RunUndisturbed(const Command& command);

// `malloc_library`, unless empty, must have served the child.
Trial JudgeChild(const TrialSpec& spec, const ProcessResult& child, const std::string& malloc_library);

// Fails a measured trial whose checksum is another.
void JudgeChecksum(Trial& trial, std::uint64_t expected);

// What the machine refuses a process, so that its allocator may fail through no fault of its own.
struct Limits {
  static Limits OfThisProcess();

  std::string memory{};  // In words. Empty if only physical memory bounds it.
};

// Makes a machine fault of a failure that a limit may have caused. A malloc takes its memory from the kernel, so under
// a limit any of its failures may be that; other allocators are given a region, and must say that they were refused.
void ExcuseIfLimited(Trial& trial, bool is_malloc, const Limits& limits);

}  // namespace heaphammer
