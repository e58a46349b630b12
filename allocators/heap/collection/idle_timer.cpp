#include "allocators/heap/collection/idle_timer.h"

#include <system_error>

namespace heaphammer {
namespace {

// A heap that holds less has too little to give back.
constexpr std::size_t kGrownBytes = 32 * kMiB;

// Adaptive sizing aims to spend 2% of the time collecting, so a busy heap can run for 50 times the length of a
// collection before the next one. Only a longer gap means that the heap is idle. Measuring the gap in full collections
// too keeps the idle ones under 1% of the time when a large heap allocates slowly.
constexpr std::uint64_t kLeastGapPerPause = 100;

constexpr std::chrono::hours kLongestRetry(1);

}  // namespace

void IdleTimer::OnCollection(const Collection& collection) {
  const std::lock_guard lock(mutex_);
  retry_ = delay_;
  if (collection.kind == CollectionKind::kFull) full_ns_ = collection.duration_ns;
  if (collection.cause == CollectionCause::kIdle) return deadline_.reset();
  const HeapUsage& after = collection.after;
  const std::size_t held_bytes =
      std::max(collection.before.used_bytes(), after.old.extent_bytes + after.eden.capacity_bytes);
  const bool was_armed = deadline_.has_value();
  if (!was_armed && held_bytes <= kGrownBytes) return;
  const std::chrono::nanoseconds gap(kLeastGapPerPause * std::max(collection.duration_ns, full_ns_));
  deadline_ = Clock::now() + std::max<Clock::duration>(delay_, gap);
  if (was_armed) return;
  armed_.notify_one();
  try {
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  } catch (const std::system_error&) {
    deadline_.reset();  // The next collection tries again.
  }
}

void IdleTimer::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (armed_.wait(lock, stop, [this] { return deadline_.has_value(); }) && !stop.stop_requested()) {
    if (Clock::now() < *deadline_) {
      // A shorter collection may bring the deadline forward, so it is read again after each delay.
      const Clock::time_point wake = std::min(*deadline_, Clock::now() + delay_);
      armed_.wait_until(lock, stop, wake, [] { return false; });
      continue;
    }
    lock.unlock();
    collect_();
    lock.lock();
    if (!deadline_) continue;
    // An attempt that fails has held up the other threads for nothing, so each waits twice as long as the last.
    retry_ = std::min<Clock::duration>(2 * retry_, kLongestRetry);
    deadline_ = std::max(*deadline_, Clock::now() + retry_);
  }
}

}  // namespace heaphammer
