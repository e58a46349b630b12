#include "harness/check/machine/sanitizer_judge.h"

#include <bit>

#include "harness/check/machine/memory_model.h"

// Weak, so that the same objects link into the worker that has no sanitizer.
extern "C" {
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void __tsan_read_range(void* address, std::size_t bytes);
[[gnu::weak]] void __tsan_write_range(void* address, std::size_t bytes);
[[gnu::weak]] void __tsan_read8(void* address);
[[gnu::weak]] void __tsan_write8(void* address);
[[gnu::weak]] void __tsan_ignore_thread_begin();
[[gnu::weak]] void __tsan_ignore_thread_end();
[[gnu::weak]] void __tsan_flush_memory();

#define HEAPHAMMER_TSAN_ATOMICS(bits)                                                            \
  [[gnu::weak]] std::uint##bits##_t __tsan_atomic##bits##_load(void*, std::memory_order);        \
  [[gnu::weak]] void __tsan_atomic##bits##_store(void*, std::uint##bits##_t, std::memory_order); \
  [[gnu::weak]] std::uint##bits##_t __tsan_atomic##bits##_fetch_add(void*, std::uint##bits##_t, std::memory_order);
HEAPHAMMER_TSAN_ATOMICS(8)
HEAPHAMMER_TSAN_ATOMICS(16)
HEAPHAMMER_TSAN_ATOMICS(32)
HEAPHAMMER_TSAN_ATOMICS(64)

// The interceptors would judge the checker's own calls of memcpy and malloc; the subject's go to hooks.
// Fibers count as live threads, for whose sake exit would sleep for a second.
const char* __tsan_default_options() {
  return "ignore_interceptors_accesses=1:symbolize=0:exitcode=0:report_thread_leaks=0:"
         "atexit_sleep_ms=0";
}

void __tsan_on_report(void* /*report*/) { heaphammer::check::sanitizer_judge.OnReport(); }
}

namespace heaphammer::check {
namespace {

constexpr unsigned kSync = 0;
constexpr unsigned kNoSync = 1;

// Repeats an operation in a form that leaves the value as it is.
template <class T>
void Repeat(T* word, SanitizerJudge::Atomic kind, std::memory_order order, auto load, auto store, auto add) {
  if (kind == SanitizerJudge::Atomic::kLoad) {
    load(word, order);
  } else if (kind == SanitizerJudge::Atomic::kStore) {
    store(word, *word, order);
  } else {
    add(word, 0, order);
  }
}

void Repeat(Address address, std::size_t bytes, SanitizerJudge::Atomic kind, std::memory_order order) {
#define HEAPHAMMER_REPEAT(bits)                                                                                  \
  Repeat(At<std::uint##bits##_t>(address), kind, order, __tsan_atomic##bits##_load, __tsan_atomic##bits##_store, \
         __tsan_atomic##bits##_fetch_add)
  if (bytes == 1) return HEAPHAMMER_REPEAT(8);
  if (bytes == 2) return HEAPHAMMER_REPEAT(16);
  if (bytes == 4) return HEAPHAMMER_REPEAT(32);
  HEAPHAMMER_REPEAT(64);
}

}  // namespace

template <class Action>
void SanitizerJudge::As(void* helper, Action action) {
  __tsan_switch_to_fiber(helper, kNoSync);
  action();
  __tsan_switch_to_fiber(threads_[current_].self, kNoSync);
}

void SanitizerJudge::Start(bool has_fences) {
  is_on_ = __tsan_create_fiber != nullptr;
  if (!is_on_) return;
  has_fences_ = has_fences;
  for (Threads& threads : threads_) threads = {__tsan_create_fiber(0), __tsan_create_fiber(0), __tsan_create_fiber(0)};
  for (const Threads& threads : threads_) As(threads.at_release_fence, __tsan_ignore_thread_begin);
}

void SanitizerJudge::BeginConcurrency(ThreadSet threads) {
  abstains_ = false;
  for (; threads != 0; threads &= threads - 1) Order(kMainThread, std::countr_zero(threads));
}

void SanitizerJudge::EndConcurrency() {
  for (ThreadSet rest = unjoined_; rest != 0; rest &= rest - 1) Order(std::countr_zero(rest), kMainThread);
  unjoined_ = 0;
  // ThreadSanitizer stops watching a word that it has reported on.
  if (std::exchange(must_recover_, false)) __tsan_flush_memory();
}

void SanitizerJudge::SwitchTo(unsigned fiber) {
  if (std::exchange(current_, fiber) != fiber) __tsan_switch_to_fiber(threads_[fiber].self, kNoSync);
}

void SanitizerJudge::Order(unsigned from, unsigned to) {
  if (from == to) return;
  unjoined_ |= 1U << to;
  SwitchTo(from);
  __tsan_switch_to_fiber(threads_[current_ = to].self, kSync);
}

void SanitizerJudge::Access(Address address, std::size_t bytes, bool is_write) {
  if (bytes == 8 && address % 8 == 0) return (is_write ? __tsan_write8 : __tsan_read8)(At(address));
  // Only the front of a long range, since the cost is by the byte.
  (is_write ? __tsan_write_range : __tsan_read_range)(At(address), std::min(bytes, kPageBytes));
}

void SanitizerJudge::AccessAtomically(Address address, std::size_t bytes, Atomic kind, std::memory_order order,
                                      bool checked) {
  // By halves, so that an 8-byte operation on either one synchronises with it.
  if (bytes == 16) AccessAtomically(address + 8, 8, kind, order, checked);
  const Threads& threads = threads_[current_];
  if (has_fences_ && kind != Atomic::kStore && !Acquires(order)) {
    As(threads.until_acquire_fence, [&] { Acquire(address); });
  }
  // ThreadSanitizer checks a read-modify-write before it acquires, and would not see that the word's own making came
  // first.
  if (kind == Atomic::kModify && Acquires(order)) Acquire(address);
  if (!checked) __tsan_ignore_thread_begin();
  Repeat(address, bytes, kind, order);
  if (!checked) __tsan_ignore_thread_end();
  // Even with no fence, a relaxed store must replace the word's clock: it ends any release sequence.
  if (!Releases(order) && (kind == Atomic::kStore || (kind == Atomic::kModify && has_fences_))) {
    As(threads.at_release_fence, [&] { Repeat(address, bytes, kind, std::memory_order_release); });
  }
}

void SanitizerJudge::Fence(std::memory_order order) {
  const Threads& threads = threads_[current_];
  if (Acquires(order)) {
    __tsan_switch_to_fiber(threads.until_acquire_fence, kNoSync);
    __tsan_switch_to_fiber(threads.self, kSync);
  }
  if (Releases(order)) {
    __tsan_switch_to_fiber(threads.at_release_fence, kSync);
    __tsan_switch_to_fiber(threads.self, kNoSync);
  }
}

void SanitizerJudge::Acquire(Address address) { __tsan_acquire(At(address)); }

void SanitizerJudge::Release(Address address) { __tsan_release(At(address)); }

}  // namespace heaphammer::check
