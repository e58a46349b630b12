#include "harness/measure/command/reference.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include "harness/measure/signals.h"

namespace heaphammer::command {
namespace {

// An allocator is blamed only if the system's malloc has given one result this many times. A command that has two
// results, equally likely, gets that far once in 512 sweeps.
constexpr int kRunsBeforeBlame = 10;

Failure OnSystemMalloc(Failure failure) {
  failure.detail = "on the system's malloc: " + failure.detail;
  return failure;
}

// grep, diff and cmp answer with a status, and say nothing on standard error unless they have failed.
bool HasFailed(const Supervised& run) {
  return WIFSIGNALED(run.wait_status) || (run.wait_status != 0 && !run.errors.empty());
}

}  // namespace

std::optional<Failure> Reference::Establish(std::chrono::milliseconds timeout) {
  const bool may_pass_now = obstacle_ && (obstacle_->status == TrialStatus::kMachineFault ||
                                          (obstacle_->status == TrialStatus::kTimeout && timeout > tried_for_));
  if (first_ && !may_pass_now) {
    if (obstacle_) obstacle_->log.clear();  // An earlier trial has shown it.
    return obstacle_;
  }
  first_ = Supervise(launch_, {}, Watch::kTraced, timeout);
  tried_for_ = timeout;
  runs_ = 1;
  if (const auto unfinished = WhyUnfinished(*first_)) {
    obstacle_ = unfinished->status == TrialStatus::kTimeout ? OnSystemMalloc(*unfinished) : *unfinished;
  } else if (HasFailed(*first_)) {
    obstacle_ = {TrialStatus::kUnsupported, "the command fails on the system's malloc, with " + DescribeEnd(*first_),
                 first_->errors};
  } else {
    obstacle_ = WhyUnproved(*first_, launch_, {});
  }
  return obstacle_;
}

std::optional<Failure> Reference::Judge(const Supervised& run, const Preload& preload,
                                        std::chrono::milliseconds timeout) {
  if (IsSystemMalloc(preload)) Learn(run);
  // At least one run follows the trial, so that output with the time of day in it has changed for the reference too.
  for (bool rechecked = false; !obstacle_ && !Agrees(run) && (!rechecked || runs_ < kRunsBeforeBlame);) {
    const Supervised again = Supervise(launch_, {}, Watch::kTimed, timeout);
    if (const auto unfinished = WhyUnfinished(again)) return OnSystemMalloc(*unfinished);
    Learn(again);
    rechecked = true;
  }
  if (obstacle_ || Agrees(run)) return obstacle_;
  if (WIFSIGNALED(run.wait_status)) {
    return Failure{IsSignalOfALimit(WTERMSIG(run.wait_status)) ? TrialStatus::kMachineFault : TrialStatus::kCrash,
                   DescribeEnd(run), run.errors};
  }
  return Failure{
      TrialStatus::kWrongResult,
      run.wait_status != first_->wait_status
          ? fmt::format("{}, but {} on the system's malloc", DescribeEnd(run), WEXITSTATUS(first_->wait_status))
          : fmt::format("the output, of {} bytes, differs from the {} that {} runs on the system's malloc gave",
                        run.output_bytes, first_->output_bytes, runs_),
      run.errors};
}

std::string Reference::Caution() const {
  std::string caution;
  if (first_->wait_status != 0) {
    caution = fmt::format("it exits with status {} on the system's malloc too", WEXITSTATUS(first_->wait_status));
  }
  if (!output_repeats_) {
    caution += caution.empty() ? "" : "; ";
    caution += "its output varies on the system's malloc, so only its exit status is checked";
  }
  return caution;
}

bool Reference::Agrees(const Outcome& run) const {
  return run.wait_status == first_->wait_status && (!output_repeats_ || run.checksum == first_->checksum);
}

bool Reference::IsSystemMalloc(const Preload& preload) const {
  std::error_code error;
  return preload.environment.empty() &&
         std::filesystem::equivalent(preload.malloc_library, first_->evidence.first_library.c_str(), error);
}

void Reference::Learn(const Supervised& run) {
  ++runs_;
  if (run.checksum != first_->checksum) output_repeats_ = false;
  if (run.wait_status == first_->wait_status) return;
  obstacle_ = {TrialStatus::kUnsupported,
               fmt::format("on the system's malloc the command ended first with exit status {}, and later with {}",
                           WEXITSTATUS(first_->wait_status), DescribeEnd(run)),
               run.errors};
}

}  // namespace heaphammer::command
