#include "harness/check/worker/budget.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "harness/check/machine/signals.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kCostBetweenLooks = 12'000;
constexpr int kLeastCpuShare = 4;
constexpr int kMostOverrun = 4;

StopSignal& MapSignal(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDWR), path);
  void* const memory = mmap(nullptr, sizeof(StopSignal), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  CheckCall(memory == MAP_FAILED ? -1 : 0, "mmap");
  return *static_cast<StopSignal*>(memory);
}

}  // namespace

Budget::Budget(const Execution& execution, const Job& job)
    : execution_(execution), job_(job), signal_(job.signal_path.empty() ? own_signal_ : MapSignal(job.signal_path)) {}

// How far through its schedules this worker is, in millionths. A timed search stops at once.
std::uint64_t Budget::Position() const {
  return job_.schedules == 0 ? 0 : execution_.schedules() * 1'000'000 / job_.schedules;
}

std::uint64_t Budget::UsedPercent() const {
  if (job_.schedules != 0) return Position() / 10'000;
  return (std::chrono::steady_clock::now() - start_) * 100 /
         std::chrono::milliseconds(std::max(job_.milliseconds, 1UL));
}

bool Budget::MayGoOn() {
  if (stopped_at_ != Answer::kNever || (job_.schedules != 0 && execution_.schedules() >= job_.schedules)) return false;
  if (const std::uint64_t stop_at = signal_;
      stop_at != Answer::kNever && (job_.schedules == 0 || Position() > stop_at)) {
    return false;
  }
  if (job_.schedules != 0 || execution_.cost() < next_look_) return true;
  // On a machine so loaded that the search has hardly run, a pass would mean little.
  const std::chrono::milliseconds limit(job_.milliseconds);
  if (UsedPercent() >= 100 && CpuTime() >= (is_behind ? limit * kMostOverrun : limit / kLeastCpuShare)) return false;
  next_look_ = execution_.cost() + kCostBetweenLooks;
  return true;
}

void Budget::StopSearch() {
  stopped_at_ = Position();
  for (std::uint64_t seen = signal_; seen > stopped_at_ && !signal_.compare_exchange_weak(seen, stopped_at_);) {
  }
}

}  // namespace heaphammer::check
