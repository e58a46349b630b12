#include "allocators/heap/threads/world.h"

#include <thread>

#include "allocators/heap/threads/mutator_thread.h"

namespace heaphammer {

World::Stop::Stop(World& world, const MutatorThread* self, std::uint64_t requested_ns)
    : world_(world), requested_ns_(requested_ns), membership_(world.mutex_) {
  for (MutatorThread* const thread : world.threads_) {
    if (thread != self) thread->window.Interrupt();
  }
  for (const MutatorThread* const thread : world.threads_) {
    if (thread != self) thread->AwaitStopped();
  }
  // Only now: a running mutator may need this lock on its way to the safepoint.
  globals_ = world.globals_.Freeze();
  reached_ns_ = NowNs();
}

World::Stop::~Stop() {
  globals_.unlock();
  world_.safepoint_.Resume();
}

Roots World::Stop::globals() const {
  Roots roots;
  world_.globals_.AppendTo(roots);
  return roots;
}

Roots World::Stop::stacks() const {
  Roots roots;
  for (const MutatorThread* const thread : world_.threads_) roots.push_back(thread->locals.slots());
  return roots;
}

AllocationStats World::Stop::SumAllocationStats() const {
  AllocationStats sum = world_.departed_;
  for (const MutatorThread* const thread : world_.threads_) sum += thread->window.client().stats;
  return sum;
}

void World::Stop::ResetAllocationStats() const {
  world_.departed_ = {};
  for (MutatorThread* const thread : world_.threads_) thread->window.client().stats = {};
}

World::~World() {
  if (!threads_.empty()) Die("a heap was destroyed while a mutator was attached to it");
}

bool World::StopsWithin(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::lock_guard lock(mutex_);
  for (MutatorThread* const thread : threads_) thread->window.Interrupt();
  while (std::ranges::any_of(threads_, &MutatorThread::running)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

void World::Attach(MutatorThread& thread, Backend& backend) {
  const std::lock_guard lock(mutex_);
  thread.window.Attach(backend);
  threads_.push_back(&thread);
  safepoint_.SetThreadCount(threads_.size());
}

void World::Detach(MutatorThread& thread) {
  const std::lock_guard lock(mutex_);
  departed_ += thread.window.Detach();
  std::erase(threads_, &thread);
  safepoint_.SetThreadCount(threads_.size());
}

}  // namespace heaphammer
