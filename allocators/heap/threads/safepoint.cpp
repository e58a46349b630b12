#include "allocators/heap/threads/safepoint.h"

#include <thread>

namespace heaphammer {
namespace {

// Longer than a small scavenge, so that its mutators are back at once.
constexpr std::uint64_t kSafepointSpinNs = 300'000;

// With more threads than cores: enough for one that is on a core to stop. One that is not may need this core.
constexpr std::uint64_t kCrowdedSpinNs = 10'000;

// Less than the kernel's time slice, so nobody sits on the bench for longer than it would have waited for a core.
constexpr std::uint64_t kTurnNs = 1'000'000;
constexpr std::uint64_t kHurriedCycleNs = 2'000'000;

}  // namespace

Safepoint::Safepoint(Gang& gang, unsigned delay_every)
    : gang_(gang), delay_every_(delay_every), cores_(static_cast<std::size_t>(UsableCores())) {}

void Safepoint::SetThreadCount(std::size_t threads) { threads_.store(threads, std::memory_order_relaxed); }

std::uint64_t Safepoint::spin_ns() const {
  return threads_.load(std::memory_order_relaxed) <= cores_ ? kSafepointSpinNs : kCrowdedSpinNs;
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
  // A thread may not get a core until the next stop, and must then come back to choose again how to wait.
  const auto same_stop = [this, resumed_ns = resumed_ns_.load()] { return requested_ && resumed_ns_ == resumed_ns; };
  // The first to stop are those that were on the cores, of which the stopper has one.
  const bool surplus =
      threads_.load(std::memory_order_relaxed) > cores_ && waiting_.load(std::memory_order_relaxed) + 1 >= cores_;
  if (surplus && hurried_.load(std::memory_order_relaxed)) {
    SitOnBench();
    return gang_.HelpWhile(same_stop, 0);
  }
  waiting_.fetch_add(1, std::memory_order_relaxed);
  gang_.HelpWhile(same_stop, surplus ? 0 : spin_ns());
  waiting_.fetch_sub(1, std::memory_order_relaxed);
}

// All get up at once, or each would take its turn at a core and leave survivors of its own.
void Safepoint::SitOnBench() {
  const std::uint64_t now_ns = NowNs();
  std::uint64_t end_ns = bench_end_ns_.load(std::memory_order_relaxed);
  if (end_ns <= now_ns) {
    const std::size_t lately =
        std::min(benched_.exchange(0, std::memory_order_relaxed), threads_.load(std::memory_order_relaxed));
    end_ns = now_ns + kTurnNs * (1 + lately / cores_);
    bench_end_ns_.store(end_ns, std::memory_order_relaxed);
  }
  benched_.fetch_add(1, std::memory_order_relaxed);
  bench_.Doze(end_ns - now_ns);
  // Any time past the end is a wait for a core, which is the scheduler's doing.
  const std::uint64_t waited_ns = std::min(NowNs(), end_ns) - now_ns;
  std::uint64_t longest_ns = longest_bench_ns_.load(std::memory_order_relaxed);
  while (waited_ns > longest_ns &&
         !longest_bench_ns_.compare_exchange_weak(longest_ns, waited_ns, std::memory_order_relaxed)) {
  }
}

bool Safepoint::TryRequest() {
  if (requested_.exchange(true)) return false;
  hurried_.store(NowNs() - resumed_ns_.load(std::memory_order_relaxed) < kHurriedCycleNs, std::memory_order_relaxed);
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
