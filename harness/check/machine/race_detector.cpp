#include "harness/check/machine/race_detector.h"

#include <string>
#include <utility>

// Weak, so that the same objects link into the worker that has no sanitizer.
extern "C" {
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_set_fiber_name(void* fiber, const char* name);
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
[[gnu::weak]] int __tsan_get_report_mop(void* report, std::size_t index, int* thread, void** address, int* bytes,
                                        int* is_write, int* is_atomic, void** trace, std::size_t trace_size);
[[gnu::weak]] int __tsan_get_report_thread(void* report, std::size_t index, int* thread, std::uint64_t* os_id,
                                           int* running, const char** name, int* parent, void** trace,
                                           std::size_t trace_size);

#define HEAPHAMMER_TSAN_ATOMICS(bits)                                                            \
  [[gnu::weak]] std::uint##bits##_t __tsan_atomic##bits##_load(void*, std::memory_order);        \
  [[gnu::weak]] void __tsan_atomic##bits##_store(void*, std::uint##bits##_t, std::memory_order); \
  [[gnu::weak]] std::uint##bits##_t __tsan_atomic##bits##_fetch_add(void*, std::uint##bits##_t, std::memory_order);
HEAPHAMMER_TSAN_ATOMICS(8)
HEAPHAMMER_TSAN_ATOMICS(16)
HEAPHAMMER_TSAN_ATOMICS(32)
HEAPHAMMER_TSAN_ATOMICS(64)

// The interceptors would judge the checker's own calls of memcpy and malloc; the plugin's go to hooks. Shrinking needs
// the same race reported every time. Fibers count as live threads, for whose sake exit would sleep for a second.
const char* __tsan_default_options() {
  return "ignore_interceptors_accesses=1:suppress_equal_stacks=0:symbolize=0:exitcode=0:report_thread_leaks=0:"
         "atexit_sleep_ms=0";
}
}

namespace heaphammer::check {
namespace {

constexpr unsigned kSync = 0;
constexpr unsigned kNoSync = 1;

bool Acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}
bool Releases(std::memory_order order) { return order >= std::memory_order_release; }

// Repeats an operation in a form that leaves the value as it is.
template <class T>
void Repeat(T* word, RaceDetector::Atomic kind, std::memory_order order, auto load, auto store, auto add) {
  if (kind == RaceDetector::Atomic::kLoad) {
    load(word, order);
  } else if (kind == RaceDetector::Atomic::kStore) {
    store(word, *word, order);
  } else {
    add(word, 0, order);
  }
}

void Repeat(Address address, std::size_t bytes, RaceDetector::Atomic kind, std::memory_order order) {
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
void RaceDetector::As(void* helper, Action action) {
  __tsan_switch_to_fiber(helper, kNoSync);
  action();
  __tsan_switch_to_fiber(threads_[current_].self, kNoSync);
}

void RaceDetector::Start(bool has_fences) {
  enabled_ = __tsan_create_fiber != nullptr;
  if (!enabled_) return;
  has_fences_ = has_fences;
  for (unsigned fiber = 0; fiber < kFibers; ++fiber) {
    threads_[fiber] = {__tsan_create_fiber(0), __tsan_create_fiber(0), __tsan_create_fiber(0)};
    __tsan_set_fiber_name(threads_[fiber].self, std::to_string(fiber).c_str());
  }
  for (const Threads& threads : threads_) As(threads.at_release_fence, __tsan_ignore_thread_begin);
}

void RaceDetector::SwitchTo(unsigned fiber) {
  if (std::exchange(current_, fiber) != fiber) __tsan_switch_to_fiber(threads_[fiber].self, kNoSync);
}

void RaceDetector::Order(unsigned from, unsigned to) {
  SwitchTo(from);
  __tsan_switch_to_fiber(threads_[current_ = to].self, kSync);
}

void RaceDetector::Access(Address address, std::size_t bytes, bool is_write) {
  if (bytes == 8 && address % 8 == 0) return (is_write ? __tsan_write8 : __tsan_read8)(At(address));
  (is_write ? __tsan_write_range : __tsan_read_range)(At(address), bytes);
}

void RaceDetector::AccessAtomically(Address address, std::size_t bytes, Atomic kind, std::memory_order order,
                                    bool checked) {
  // By halves, so that an 8-byte operation on either one synchronises with it.
  if (bytes == 16) AccessAtomically(address + 8, 8, kind, order, checked);
  const Threads& threads = threads_[current_];
  if (has_fences_ && kind != Atomic::kStore && !Acquires(order)) {
    As(threads.until_acquire_fence, [&] { Acquire(address); });
  }
  if (!checked) __tsan_ignore_thread_begin();
  Repeat(address, bytes, kind, order);
  if (!checked) __tsan_ignore_thread_end();
  // Even with no fence, a relaxed store must replace the word's clock: it ends any release sequence.
  if (!Releases(order) && (kind == Atomic::kStore || (kind == Atomic::kModify && has_fences_))) {
    As(threads.at_release_fence, [&] { Repeat(address, bytes, kind, std::memory_order_release); });
  }
}

void RaceDetector::Fence(std::memory_order order) {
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

void RaceDetector::Acquire(Address address) { __tsan_acquire(At(address)); }

void RaceDetector::Release(Address address) { __tsan_release(At(address)); }

RaceDetector::Race RaceDetector::TakeRace() { return *std::exchange(race_, std::nullopt); }

void RaceDetector::Recover() {
  if (std::exchange(must_recover_, false)) __tsan_flush_memory();
}

void RaceDetector::OnReport(void* report) {
  int thread = 0, is_write = 0, is_atomic = 0, unused = 0;
  void* address = nullptr;
  void* frame = nullptr;
  __tsan_get_report_mop(report, 1, &thread, &address, &unused, &is_write, &is_atomic, &frame, 1);
  int described = -1;
  std::uint64_t os_id = 0;
  const char* name = nullptr;
  for (std::size_t index = 0; described != thread; ++index) {
    __tsan_get_report_thread(report, index, &described, &os_id, &unused, &name, &unused, &frame, 1);
  }
  race_ = {AddressOf(address), static_cast<unsigned>(name[0] - '0'), is_write != 0, is_atomic != 0};
  must_recover_ = true;
}

}  // namespace heaphammer::check
