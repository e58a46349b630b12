#include "harness/check/machine/scheduler.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <exception>

#include "harness/check/machine/mappings.h"

extern "C" {
[[gnu::visibility("default")]] heaphammer::check::Site heaphammer_site = 0;
[[gnu::visibility("default")]] heaphammer::check::Address heaphammer_tls = 0;
}

namespace heaphammer::check {
namespace {

constexpr std::size_t kStackBytes = 8 * kMiB;
constexpr std::size_t kStackStride = 2 * kStackBytes;  // The gap catches an overflow.
constexpr std::size_t kClearedStackBytes = 2048;

// Staggered, or the same part of every thread's memory would compete for the same cache sets.
constexpr std::size_t kStagger = 13 * kCacheLineBytes;

Address StackTop(unsigned fiber) { return BaseOf(Area::kStacks) + (fiber + 1) * kStackStride - fiber * kStagger; }

}  // namespace

std::string ThreadName(unsigned thread) {
  return thread == kMainThread ? "the main thread" : fmt::format("thread {}", thread + 1);
}

void Scheduler::Reserve(std::uint64_t tls_alignment) {
  mprotect(At(BaseOf(Area::kStacks)), kAreaBytes, PROT_NONE);
  for (unsigned index = 0; index < kThreads; ++index) {
    const Address top = AlignUp(StackTop(index), kPageBytes);
    mprotect(At(top - kStackBytes), kStackBytes, PROT_READ | PROT_WRITE);
    mappings::Map(top - kStackBytes, top, PROT_READ | PROT_WRITE);
    thread_pointers_[index] = AlignUp(BaseOf(Area::kThreadLocals) + index * (kAreaBytes / kThreads + kStagger),
                                      std::max(tls_alignment, kCacheLineBytes));
  }
  real_errno_ = &errno;
  exceptions_ = reinterpret_cast<Fiber::Exceptions*>(abi::__cxa_get_globals());
}

unsigned Scheduler::OwnerOfStack(Address address) {
  return static_cast<unsigned>((address - BaseOf(Area::kStacks)) / kStackStride);
}

void Scheduler::Enter() {
  const Fiber& self = *scheduler.self_;
  try {
    self.body(self.argument);
  } catch (const std::exception& error) {
    scheduler.Fail(
        {Fault::kCrash, fmt::format("an exception escapes from {}: {}", ThreadName(self.thread), error.what())});
  } catch (...) {
    scheduler.Fail({Fault::kCrash, fmt::format("an exception escapes from {}", ThreadName(self.thread))});
  }
  scheduler.Finish();
}

void Scheduler::Spawn(unsigned index, void (*body)(void*), void* argument) {
  if (clears_stacks) __builtin_memset_inline(At(StackTop(index) - kClearedStackBytes), 0, kClearedStackBytes);
  fibers_[index] = {.context = MakeContext(StackTop(index), Enter),
                    .body = body,
                    .argument = argument,
                    .thread_pointer = thread_pointers_[index],
                    .index = static_cast<std::uint8_t>(index),
                    .thread = static_cast<std::uint8_t>(index)};
  runnable_ |= 1U << index;
  unfinished_ |= 1U << index;
}

std::uint64_t Scheduler::HashStack(unsigned index) const {
  const Address bottom = fibers_[index].context;
  return std::hash<std::string_view>()({At<char>(bottom), StackTop(index) - bottom});
}

void Scheduler::Block(Address object) {
  runnable_ &= ~(1U << self_->index);
  self_->is_waiting = true;
  self_->target = object;
  self_->target_bytes = 0;
  Suspend(Stop::kBlocked);
}

bool Scheduler::WaitBriefly(Site site, Address object) {
  self_->is_waiting = true;
  Arrive(site, object);
  return !std::exchange(self_->is_waiting, false);
}

ThreadSet Scheduler::WaitersFor(Address object) const {
  ThreadSet waiters = 0;
  for (ThreadSet rest = unfinished_; rest != 0; rest &= rest - 1) {
    const Fiber& fiber = fibers_[std::countr_zero(rest)];
    if (fiber.is_waiting && fiber.target == object) waiters |= 1U << fiber.index;
  }
  return waiters;
}

void Scheduler::Wake(ThreadSet waiters) {
  runnable_ |= waiters;
  for (; waiters != 0; waiters &= waiters - 1) fibers_[std::countr_zero(waiters)].is_waiting = false;
}

void Scheduler::Fail(Finding finding) {
  if (!is_running()) throw finding;
  failure_ = std::move(finding);
  if (failure_.call.empty()) failure_.call = self_->call;
  Suspend(Stop::kFault);
  std::terminate();
}

}  // namespace heaphammer::check
