#include "harness/measure/command/verdict.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstring>
#include <sstream>

#include "harness/measure/command/program_file.h"

namespace heaphammer::command {
namespace {

constexpr std::size_t kLongestQuoteBytes = 200;

std::optional<Failure> FailureOf(const Notice& trouble) {
  const std::string text = trouble.text.c_str();
  switch (trouble.kind) {
    case Notice::Kind::kRefused:
      return Failure{TrialStatus::kOutOfMemory, fmt::format("a request for {} bytes was refused", trouble.number)};
    case Notice::Kind::kBadBlock:
      return Failure{TrialStatus::kWrongResult, text};
    case Notice::Kind::kUnsupported:
      return Failure{TrialStatus::kUnsupported, text};
    case Notice::Kind::kMachineFault:
      return Failure{TrialStatus::kMachineFault,
                     trouble.number == 0 ? text : text + ": " + std::strerror(static_cast<int>(trouble.number))};
    default:
      return std::nullopt;
  }
}

std::optional<Failure> FailureOfEnd(const Outcome& run) {
  switch (run.end) {
    case Outcome::End::kTimedOut:
      return Failure{TrialStatus::kTimeout, "stopped at the time limit; --timeout raises it"};
    case Outcome::End::kLingered:
      return Failure{run.wall_ns / 1'000'000'000 < kLingerSeconds ? TrialStatus::kTimeout : TrialStatus::kUnsupported,
                     fmt::format("the command ended and left {} running", run.lingering_program.c_str())};
    case Outcome::End::kInterrupted:
      return Failure{TrialStatus::kMachineFault, "a signal from outside stopped the run"};
    default:
      return std::nullopt;
  }
}

std::optional<std::string> GapInProof(const MallocEvidence& evidence, const Launch& launch, const Preload& preload) {
  if (const std::string program = evidence.stray_program.c_str(); !program.empty()) {
    if (program == evidence.stray_library.c_str()) return program + " has a malloc of its own built in";
    return fmt::format("{} allocated from {}, not {}", program, evidence.stray_library.c_str(), preload.malloc_library);
  }
  if (evidence.silent_program.empty() && !evidence.first_library.empty()) return std::nullopt;
  const std::filesystem::path program =
      evidence.silent_program.empty() ? launch.program : evidence.silent_program.c_str();
  if (std::error_code gone; std::filesystem::exists(program, gone)) {
    if (auto why = WhyNoPreload(program, launch.directory)) return why;
  }
  return fmt::format("{} did not show which malloc it had; it may have been started without LD_PRELOAD or {}",
                     program.string(), kNoticesVariable);
}

}  // namespace

std::optional<Failure> WhyUnfinished(const Supervised& run) {
  std::optional<Failure> failure = FailureOf(run.trouble);
  if (!failure) failure = FailureOfEnd(run);
  if (failure) failure->log = run.errors;
  return failure;
}

std::optional<Failure> WhyUnproved(const Supervised& run, const Launch& launch, const Preload& preload) {
  const std::optional<std::string> gap = GapInProof(run.evidence, launch, preload);
  return gap ? std::optional(Failure{TrialStatus::kUnsupported, *gap, run.errors}) : std::nullopt;
}

std::string DescribeEnd(const Supervised& run) {
  const int status = run.wait_status;
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return "SIGKILL, as when the machine runs out of memory";
  std::string how =
      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : fmt::format("exit status {}", WEXITSTATUS(status));
  // Indented lines are the context of a message: a traceback, or a quotation with a caret.
  std::istringstream lines(run.errors);
  std::string message;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && line[0] != ' ' && line[0] != '\t') message = line;
  }
  if (!message.empty()) how += fmt::format(" ({})", message.substr(0, kLongestQuoteBytes));
  return how;
}

}  // namespace heaphammer::command
