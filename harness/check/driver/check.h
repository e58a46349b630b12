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
  // A built-in backend, a baseline, a shared library, a compile_commands.json, or the first of some source files.
  std::string subject;
  std::vector<std::string> more_sources{};
  std::vector<std::string> flags{};  // For the compiler.
  std::string prefix{};              // Of the names of a malloc's functions.

  std::chrono::milliseconds budget{10'000};
  std::uint64_t schedules = 0;  // If not 0, takes the place of the budget.
  std::uint64_t seed = 1;
  bool is_sequentially_consistent = false;  // Interleavings only: nothing is reordered, and nothing is spurious.
  std::optional<std::string> replay{};

  bool allow_blocking = false;
  bool keep_going = false;              // The search goes on after a fault of safety, and lists each distinct finding.
  std::optional<std::string> accept{};  // A file of known findings.
  bool update = false;                  // Adds this check's findings to that file.
};

struct ReportedFinding {
  Fault fault;
  std::string message;
  std::string token;
  std::string interleaving{};
  std::string function{};                   // Where the fault is, in a form that outlives edits.
  std::vector<std::string> calls{};         // The entry points through which it was reached, as far as they are known.
  std::string_view needs = "interleaving";  // Or "reordering", or "spurious".
  bool is_accepted = false;
};

// Code that could be reached and was not examined.
struct Unexamined {
  static constexpr std::string_view kUnreached = "unreached";

  std::string_view kind;  // kUnreached, or the name of Fault::kUnmodelled.
  std::string function;
  std::string text;
  bool is_accepted = false;
};

struct Speed {
  std::uint64_t plain = 0;  // Schedules a CPU-second.
  std::uint64_t sanitized = 0;
};

struct Verdict {
  // Nothing when no fault was found and the search could not be carried through.
  std::optional<bool> safe() const;
  // "lock-free", "blocking", "livelock" or "unknown". A program has none, nor has a subject whose search a fault ended.
  std::optional<std::string_view> progress() const;
  // Whether all that could be reached was examined, or else is accepted.
  bool complete() const;
  ExitStatus status(bool allow_blocking) const;

  enum class Subject : std::uint8_t { kAllocator, kProgram, kBinary };

  Subject subject = Subject::kAllocator;
  std::vector<ReportedFinding> findings;  // Of safety and of progress.
  std::vector<Unexamined> unexamined;
  bool exercised = false;       // Some block was served, and no limit ended the search.
  bool is_cut_short = false;    // A limit kept part of the search from being made. The notes say which.
  bool searched_fully = false;  // Every execution was under the scheduler's control, and came to an end.
  bool exhaustive = false;      // Every execution was run.
  bool kept_going = false;

  std::vector<std::string> entry_points;
  std::vector<std::string> assumed_lock_free;
  std::vector<std::string> notes;  // The bounds of the search, and why it is inconclusive if it is.
  std::uint64_t schedules = 0;
  std::optional<Speed> speed;  // On three threads of two operations.
};

// Throws std::invalid_argument for a subject, token or file of accepted findings that cannot be used.
Verdict Check(const Request& request);

std::string ToText(const Request& request, const Verdict& verdict);
std::string ToJson(const Verdict& verdict);

}  // namespace heaphammer::check
