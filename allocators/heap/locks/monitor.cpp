#include "allocators/heap/locks/monitor.h"

#include "allocators/heap/threads/blocking.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kMonitorSpinNs = 2'000;

}  // namespace

void Monitor::Acquire(MutatorThread& mutator) {
  const auto take = [&] {
    const MutatorThread* nobody = nullptr;
    return owner_ == nullptr && owner_.compare_exchange_strong(nobody, &mutator);
  };
  if (take()) return;
  if (scheduler_ != nullptr)
    scheduler_->BeforeWaiting(MonitorScheduler::Awaited::kLock, [&] { return owner_ == nullptr; });
  const Blocking blocked(mutator);
  released_.Await(kMonitorSpinNs, take);
}

void Monitor::Release() {
  owner_ = nullptr;
  released_.Notify(1);
}

void Monitor::Enter(MutatorThread& mutator) {
  users_.fetch_add(1, std::memory_order_relaxed);
  Acquire(mutator);
}

void Monitor::Exit() {
  Release();
  users_.fetch_sub(1, std::memory_order_relaxed);
}

bool Monitor::Wait(MutatorThread& mutator, std::optional<std::chrono::nanoseconds> timeout) {
  // `waiter` outlives any notifier's use of it: a notifier owns the monitor, and this thread retakes it before
  // returning.
  Waiter waiter;
  const auto place = waiters_.insert(waiters_.end(), &waiter);
  Release();
  if (scheduler_ != nullptr) {
    scheduler_->BeforeWaiting(MonitorScheduler::Awaited::kNotification, [&] {
      const std::lock_guard lock(waiter.mutex);
      return waiter.notified;
    });
  }
  {
    const Blocking blocked(mutator);
    std::unique_lock lock(waiter.mutex);
    const auto notified = [&] { return waiter.notified; };
    if (timeout) {
      waiter.woken.wait_for(lock, *timeout, notified);
    } else {
      waiter.woken.wait(lock, notified);
    }
  }
  Acquire(mutator);
  if (!waiter.notified) waiters_.erase(place);
  return waiter.notified;
}

void Monitor::NotifyOne() {
  if (waiters_.empty()) return;
  Waiter& waiter = *waiters_.front();
  waiters_.pop_front();
  {
    const std::lock_guard lock(waiter.mutex);
    waiter.notified = true;
  }
  waiter.woken.notify_one();
}

void Monitor::NotifyAll() {
  while (!waiters_.empty()) NotifyOne();
}

}  // namespace heaphammer
