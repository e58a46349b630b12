#include "allocators/heap/safepoint.h"

#include <thread>

namespace heaphammer {
namespace {

// Longer than a small scavenge, so that its mutators are back at once.
constexpr std::uint64_t kSafepointSpinNs = 300'000;

}  // namespace

Safepoint::Safepoint(Gang& gang, unsigned delay_every)
    : gang_(gang), delay_every_(delay_every), cores_(static_cast<std::size_t>(UsableCores())) {}

void Safepoint::SetThreadCount(std::size_t threads) {
  spin_ns_.store(threads <= cores_ ? kSafepointSpinNs : 0, std::memory_order_relaxed);
}

void Safepoint::Enter(Running& running) {
  while (true) {
    running = true;
    Dawdle();
    if (!requested_) return;
    Leave(running);
    AwaitResume();
  }
}

void Safepoint::Leave(Running& running) {
  running = false;
  Dawdle();
  if (requested_) stopped_.Notify();
}

void Safepoint::AwaitResume() { gang_.HelpWhile(requested_, spin_ns_.load(std::memory_order_relaxed)); }

void Safepoint::AwaitStopped(const Running& running) {
  Dawdle();
  stopped_.Await(spin_ns_.load(std::memory_order_relaxed), [&] { return !running; });
}

void Safepoint::Resume() {
  requested_ = false;
  Dawdle();
  gang_.Wake();
}

void Safepoint::Dawdle() const {
  if (delay_every_ == 0) return;
  const std::uint64_t dice = NowNs() * 0x9e3779b97f4a7c15 >> 32;
  if (dice % delay_every_ == 0) std::this_thread::sleep_for(std::chrono::microseconds(dice / delay_every_ % 100));
}

}  // namespace heaphammer
