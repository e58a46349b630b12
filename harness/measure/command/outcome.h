// What the supervisor is asked, and what it answers.
#pragma once

#include <sys/resource.h>

#include <array>
#include <cstdint>
#include <type_traits>

#include "harness/measure/command/notice.h"

namespace heaphammer::command {

enum class Watch {
  kTimed,    // Samples memory no more often than the timing can bear.
  kClosely,  // Samples memory every millisecond, whatever that costs.
  kTraced,   // Sees every exec, however short the program's life, through ptrace.
};

// The supervisor's arguments. After them come NAME=VALUE for the command's environment, "--", and the command's words.
enum Argument { kWatch = 1, kTimeoutMs, kInput, kDirectory, kMallocLibrary, kProgram, kFirstVariable };

// How long processes may outlive the command's first one. What runs for longer is taken for a daemon.
inline constexpr std::uint64_t kLingerSeconds = 10;

struct MemoryPoint {
  std::uint64_t time_us = 0;
  std::uint64_t resident_bytes = 0;
};
inline constexpr std::size_t kMemoryPoints = 64;

// Whose malloc the command's programs had.
struct MallocEvidence {
  std::uint64_t processes = 0;
  ShortText first_library{};
  ShortText stray_program{};   // The first that had another malloc than it was meant to,
  ShortText stray_library{};   // and that malloc.
  ShortText silent_program{};  // One that ran and did not load the witness.
};

// The supervisor's standard output is these bytes.
struct Outcome {
  enum class End { kExited, kTimedOut, kLingered, kInterrupted };

  End end = End::kExited;
  int wait_status = 0;  // Of the first process.
  ShortText lingering_program{};
  std::uint64_t wall_ns = 0;
  rusage usage{};
  std::uint64_t checksum = 0;
  std::uint64_t output_bytes = 0;
  std::uint64_t peak_bytes = 0;
  std::array<MemoryPoint, kMemoryPoints> memory{};  // Those at time 0 are unused.
  MallocEvidence evidence{};
  std::uint64_t shim_set_up_ns = 0;
  std::uint64_t shim_calls = 0;
  Notice trouble{};  // The first.
};
static_assert(std::is_trivially_copyable_v<Outcome>);

}  // namespace heaphammer::command
