#include "allocators/heap/threads/safepoint.h"

#include <thread>

namespace heaphammer {
namespace {

// How long a stopped thread spins before it sleeps. It outlasts a small scavenge, so mutators resume without a wake-up.
constexpr std::uint64_t kSafepointSpinNs = 300'000;

// The spin with more threads than cores. It is long enough for a thread that is on a core to reach its safepoint, and
// no longer, because a descheduled thread may need the spinner's core to get there.
constexpr std::uint64_t kOversubscribedSpinNs = 10'000;

// Throttled threads sleep one slice, plus one for every `cores_` of them. A slice is shorter than the kernel's time
// slice, so no thread sleeps longer than it would have waited for a core.
constexpr std::uint64_t kThrottleSliceNs = 1'000'000;
constexpr std::uint64_t kFrequentStopGapNs = 2'000'000;

}  // namespace

Safepoint::Safepoint(Gang& gang, unsigned delay_every)
    : gang_(gang), delay_every_(delay_every), cores_(static_cast<std::size_t>(UsableCores())) {}

void Safepoint::SetThreadCount(std::size_t threads) { threads_.store(threads, std::memory_order_relaxed); }

std::uint64_t Safepoint::spin_ns() const {
  return threads_.load(std::memory_order_relaxed) <= cores_ ? kSafepointSpinNs : kOversubscribedSpinNs;
}

void Safepoint::Enter(Running& running) {
  while (true) {
    running = true;
    InjectDelay();
    if (!requested_) return;
    Leave(running);
    AwaitResume();
  }
}

void Safepoint::Leave(Running& running) {
  running = false;
  InjectDelay();
  if (requested_) stopped_.Notify();
}

void Safepoint::AwaitResume() {
  // A thread may not be scheduled again until a later stop has begun. It then returns, so that its caller comes back
  // and decides afresh whether it is throttled.
  const auto same_stop = [this, resumed_ns = resumed_ns_.load()] { return requested_ && resumed_ns_ == resumed_ns; };
  // The threads that were on a core stop first, and the stopper has one of the cores. Any later thread is surplus.
  const bool surplus =
      threads_.load(std::memory_order_relaxed) > cores_ && waiting_.load(std::memory_order_relaxed) + 1 >= cores_;
  if (surplus && frequent_stops_.load(std::memory_order_relaxed)) {
    SleepThrottled();
    return gang_.HelpWhile(same_stop, 0);
  }
  waiting_.fetch_add(1, std::memory_order_relaxed);
  gang_.HelpWhile(same_stop, surplus ? 0 : spin_ns());
  waiting_.fetch_sub(1, std::memory_order_relaxed);
}

// All throttled threads share one deadline. If they woke one by one, each would run in a different cycle and add its
// own survivors to that cycle's scavenge.
void Safepoint::SleepThrottled() {
  const std::uint64_t now_ns = NowNs();
  std::uint64_t end_ns = throttle_end_ns_.load(std::memory_order_relaxed);
  if (end_ns <= now_ns) {
    const std::size_t lately =
        std::min(throttled_.exchange(0, std::memory_order_relaxed), threads_.load(std::memory_order_relaxed));
    end_ns = now_ns + kThrottleSliceNs * (1 + lately / cores_);
    throttle_end_ns_.store(end_ns, std::memory_order_relaxed);
  }
  throttled_.fetch_add(1, std::memory_order_relaxed);
  throttle_ended_.Doze(end_ns - now_ns);
  // Any time past the end is a wait for a core, which is the scheduler's doing.
  const std::uint64_t waited_ns = std::min(NowNs(), end_ns) - now_ns;
  std::uint64_t longest_ns = longest_throttle_ns_.load(std::memory_order_relaxed);
  while (waited_ns > longest_ns &&
         !longest_throttle_ns_.compare_exchange_weak(longest_ns, waited_ns, std::memory_order_relaxed)) {
  }
}

bool Safepoint::TryRequest() {
  if (requested_.exchange(true)) return false;
  frequent_stops_.store(NowNs() - resumed_ns_.load(std::memory_order_relaxed) < kFrequentStopGapNs,
                        std::memory_order_relaxed);
  return true;
}

void Safepoint::AwaitStopped(const Running& running) {
  InjectDelay();
  stopped_.Await(spin_ns(), [&] { return !running; });
}

void Safepoint::Resume() {
  resumed_ns_ = NowNs();
  requested_ = false;
  InjectDelay();
  gang_.Wake();
}

void Safepoint::InjectDelay() const {
  if (delay_every_ == 0) return;
  const std::uint64_t dice = NowNs() * 0x9e3779b97f4a7c15 >> 32;
  if (dice % delay_every_ == 0) std::this_thread::sleep_for(std::chrono::microseconds(dice / delay_every_ % 100));
}

}  // namespace heaphammer
