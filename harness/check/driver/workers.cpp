#include "harness/check/driver/workers.h"

#include <sys/mman.h>

#include "harness/check/driver/children.h"
#include "harness/check/model/codec.h"
#include "harness/support/file_descriptor.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

using std::chrono::milliseconds;

// A count of schedules is divided among workers by its size alone, never by the number of cores.
constexpr std::uint64_t kSchedulesPerWorker = 500'000;
constexpr std::uint64_t kMostWorkers = 128;
// ThreadSanitizer has one in so many of the schedules, or of one worker's seconds.
constexpr std::uint64_t kSanitizedSchedules = 20;
constexpr std::uint64_t kSanitizedTime = 8;

constexpr milliseconds kWorkerGrace{300'000};

ProcessResult RunWorker(const char* program, const Job& job) {
  Command command = {.arguments = {LibexecPath(program)},
                     .environment = {{"TSAN_OPTIONS", ""}, {"LD_PRELOAD", ""}},
                     .input = Encode(job)};
  if (job.schedules == 0) command.timeout = 4 * milliseconds(job.milliseconds) + kWorkerGrace;
  return RunProcess(command);
}

Answer AnswerOf(const ProcessResult& result) {
  if (!result.ok()) ThrowChildError(result, "");
  return Decode<Answer>(result.output);
}

std::optional<Answer> AskSanitizedWorker(const Job& job) {
  const ProcessResult result = RunWorker("check-sanitized", job);
  // It says this before main, where the kernel has put something in its way and may not be asked to stop.
  if (!result.ok() && result.errors.find("ThreadSanitizer") != std::string::npos) return std::nullopt;
  return AnswerOf(result);
}

}  // namespace

Answer AskWorker(const Job& job) { return AnswerOf(RunWorker("check-plain", job)); }

Answers AskBothJudges(const Job& job) {
  Answers answers = {std::vector<Answer>(1), std::nullopt};
  RunSideBySide(std::min(Cores(), 2U), [&](unsigned index) {
    if (index == 0) answers.plain.front() = AskWorker(job);
    if (index == 1) answers.sanitized = AskSanitizedWorker(job);
    return index < 1;
  });
  return answers;
}

Answers AskWorkersToSearch(const Job& job) {
  const FileDescriptor signal(memfd_create("heaphammer-stop", MFD_CLOEXEC), "memfd_create");
  CheckCall(write(signal.get(), &Answer::kNever, sizeof(StopSignal)), "write");
  const std::uint64_t workers =
      job.schedules != 0 ? std::clamp<std::uint64_t>(job.schedules / kSchedulesPerWorker, 2, kMostWorkers) : Cores();

  Job plain = job, sanitized = job;
  plain.task = sanitized.task = Job::Task::kSearch;
  plain.signal_path = sanitized.signal_path = fmt::format("/proc/{}/fd/{}", getpid(), signal.get());
  plain.share_percent = (100 + workers - 1) / workers;
  sanitized.worker = kMostWorkers * kMostWorkers;
  sanitized.milliseconds = job.milliseconds / kSanitizedTime;
  if (job.schedules != 0) {
    sanitized.schedules = std::max<std::uint64_t>(job.schedules / kSanitizedSchedules, 1);
    plain.schedules = std::max<std::uint64_t>((job.schedules - sanitized.schedules + workers - 1) / workers, 1);
  }

  Answers answers = {std::vector<Answer>(workers), std::nullopt};
  RunSideBySide(std::min<unsigned>(Cores(), workers), [&](unsigned index) {
    if (index >= workers) return false;
    Job own = plain;
    own.worker = index;
    const bool also_sanitizes = index == workers - 1;
    if (also_sanitizes) own.milliseconds -= sanitized.milliseconds;
    answers.plain[index] = AskWorker(own);
    if (also_sanitizes && answers.plain[index].stopped_at == Answer::kNever) {
      answers.sanitized = AskSanitizedWorker(sanitized);
    } else if (also_sanitizes) {
      answers.sanitized.emplace();
    }
    return true;
  });
  return answers;
}

}  // namespace heaphammer::check
