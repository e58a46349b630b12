#include "workloads/scenario/turns.h"

#include <algorithm>

namespace heaphammer::scenario {

void Turns::Yield(Wait wait, std::optional<std::size_t> next) {
  const std::size_t thread = wait.thread;
  waits_.push_back(std::move(wait));
  Give(next ? *next : Choose());
  Await(thread);
}

bool Turns::AnyReady() const {
  return std::ranges::any_of(waits_, [](const Wait& wait) { return wait.ready(); });
}

std::size_t Turns::Choose() const {
  for (const Wait& wait : waits_) {
    if (wait.thread != kMain && wait.ready()) return wait.thread;
  }
  const Wait& main = *std::ranges::find(waits_, kMain, &Wait::thread);
  if (main.ready() || main.may_time_out) return kMain;
  const auto timed = std::ranges::find(waits_, true, &Wait::may_time_out);
  return timed == waits_.end() ? kMain : timed->thread;
}

void Turns::Give(std::size_t thread) {
  std::erase_if(waits_, [&](const Wait& wait) { return wait.thread == thread; });
  const std::lock_guard lock(mutex_);
  turn_ = thread;
  changed_.notify_all();
}

void Turns::Await(std::size_t thread) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return turn_ == thread; });
}

}  // namespace heaphammer::scenario
