// The malloc or compiled plugin that this process tries, and the answer that it gives about it.
#pragma once

#include <unistd.h>

#include <atomic>

#include "allocators/backends/plugin.h"
#include "harness/check/binary/ledger.h"
#include "harness/check/contract/environment.h"
#include "harness/check/model/binary_job.h"
#include "harness/support/exit_status.h"

namespace heaphammer::check {

// All threads share one Subject, and may call any of its methods.
class Subject {
 public:
  // Throws std::invalid_argument if the library cannot be used.
  explicit Subject(const BinaryJob& job);

  // These write the answer and end the process, whatever its other threads are doing.
  [[noreturn]] void Finish(std::optional<BinaryFinding> finding = std::nullopt);
  [[noreturn]] void Fail(Fault fault, EntryPoint function, std::string message, std::vector<Row> rows = {});

  // Keeps the first instance of each deviation for the answer.
  void Note(Deviation deviation, const MallocCall& call);

  // Tells the watchdog that the trial is making progress.
  void Heartbeat() {
    // Relaxed, and written only when it changes, so that the threads do not fall into step.
    if (!has_heartbeat.load(std::memory_order_relaxed)) has_heartbeat.store(true, std::memory_order_relaxed);
  }

  // Gives text such as "free(p)", or "hh_release" for a plugin.
  std::string Describe(const MallocCall& call) const;

  const std::string library;
  const BinaryCase trial;
  // A trial of growth has none, since it would be measured too. There an overlap shows as corruption.
  std::optional<Ledger> ledger;
  Range region;  // Every block must lie in it.

  // Either the plugin and its allocator are set, or the functions are.
  std::optional<Plugin> plugin;
  void* allocator = nullptr;
  MallocFunctions functions;

  int childs_answer_fd = -1;                   // Where the child of a fork writes its answer.
  std::atomic<const char*> circumstance = "";  // Ends the message of a failure, as in ", while mmap fails".
  std::atomic<bool> has_heartbeat = false;
  std::atomic<std::uint64_t> served = 0;
  std::atomic<std::uint64_t> steps = 0;
  std::atomic<std::uint64_t> stops = 0;

 private:
  struct Instance {
    std::atomic_flag is_claimed;
    std::atomic<bool> is_written = false;
    MallocCall call;
  };

  const pid_t process_ = getpid();
  const int answer_fd_ = dup(STDOUT_FILENO);
  std::array<Instance, kDeviationCount> deviations_;
};

// Ends the process without an answer. `reason` says what would help.
[[noreturn]] void GiveUp(std::string_view reason, ExitStatus status = ExitStatus::kInconclusive);

}  // namespace heaphammer::check
