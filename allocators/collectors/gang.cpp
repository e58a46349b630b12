#include "allocators/collectors/gang.h"

namespace heaphammer {

std::shared_ptr<Gang> Gang::Make(int workers, Executor& executor) {
  return std::shared_ptr<Gang>(new Gang(workers, executor));
}

void Gang::Open(Job job) {
  job_ = std::move(job);
  open_slots_ = workers_ - 1;
  idle_.Notify(workers_ - 1);
  for (int missing = workers_ - 1 - parked_ - submitted_; missing > 0; --missing) {
    ++submitted_;
    executor_.Submit([self = shared_from_this()] {
      --self->submitted_;
      self->Help();
    });
  }
}

void Gang::Close() {
  open_slots_ = 0;
  left_.Await(kWorkerSpinNs, [this] { return helping_ == 0; });
}

void Gang::Help() {
  ++helping_;
  int slot = open_slots_;
  while (slot > 0 && !open_slots_.compare_exchange_weak(slot, slot - 1)) {
  }
  if (slot > 0) {
    job_(slot);
    open_slots_ = 0;
  }
  if (--helping_ == 0) left_.Notify();
}

void Gang::HelpWhile(const std::function<bool()>& stopped, std::uint64_t spin_ns) {
  ++parked_;
  while (true) {
    idle_.Await(spin_ns, [&] { return !stopped() || open_slots_ > 0; });
    if (!stopped()) break;
    Help();
  }
  --parked_;
}

void Gang::ForEach(std::size_t count, std::size_t worth_sharing, const std::function<void(int, std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto job = [&](int worker) {
    for (std::size_t index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) task(worker, index);
  };
  if (count < worth_sharing) return job(0);
  Open(job);
  job(0);
  Close();
}

}  // namespace heaphammer
