// Is an allocator safe, and is it lock-free?
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "harness/check/model/finding.h"
#include "harness/support/exit_status.h"

namespace heaphammer::check {

struct Request {
  std::string subject;  // A built-in backend, a baseline, a plugin's source file or a shared library.
  std::chrono::milliseconds budget{10'000};
  std::uint64_t schedules = 0;  // If not 0, takes the place of the budget.
  std::uint64_t seed = 1;
  std::optional<std::string> replay{};
  bool allow_blocking = false;
  std::string prefix{};     // Of the names of a malloc's functions.
  bool keep_going = false;  // Whether the search goes on after a fault of safety, and lists each distinct finding.
};

struct ReportedFinding {
  Fault fault;
  std::string message;
  std::string token;
  std::string interleaving{};
  std::string function{};  // Where the fault is, in a form that outlives edits.
};

struct Speed {
  std::uint64_t plain = 0;  // Schedules a CPU-second.
  std::uint64_t sanitized = 0;
};

struct Verdict {
  // Nothing when no block was served, or the plugin cannot be modelled.
  std::optional<bool> safe() const;
  // "lock-free", "blocking", "livelock" or "unknown"; nothing when it is unsafe.
  std::optional<std::string_view> progress() const;
  ExitStatus status(bool allow_blocking) const;

  std::vector<ReportedFinding> findings;  // Of safety and of progress.
  bool exercised = false;
  bool complete = true;         // False if something that could be reached went unexamined.
  bool searched_fully = false;  // Every execution was under the scheduler's control, and came to an end.

  bool is_of_binary = false;  // A binary can never be shown lock-free.

  std::vector<std::string> notes;      // The bounds of the search, and why it is inconclusive if it is.
  std::vector<std::string> unreached;  // Lines with atomic operations or locks that no client reached.
  std::uint64_t schedules = 0;
  std::optional<Speed> speed;  // On three threads of two operations.
};

// Throws std::invalid_argument for a subject or token that cannot be used.
Verdict Check(const Request& request);

std::string ToText(const Request& request, const Verdict& verdict);
std::string ToJson(const Verdict& verdict);

}  // namespace heaphammer::check
