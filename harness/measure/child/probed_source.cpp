#include "harness/measure/child/probed_source.h"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

namespace heaphammer {
namespace {

// A thread posts its change in live bytes when that reaches this size.
constexpr std::int64_t kPostedBytes = 16 * kKiB;
// The allocator is read whenever this much more is live than at any reading before.
constexpr std::int64_t kNotableGrowthDivisor = 32;

// Not a mutex: a reading holds one for every thread, and ThreadSanitizer allows a thread 64 of those.
class YieldingLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

}  // namespace

// In a memory pass, a thread holds its lock whenever it is in the allocator, so a reading that takes them all finds the
// allocator at rest.
class alignas(kCacheLineBytes) ProbedSource::Thread {
 public:
  explicit Thread(ProbedSource& source) : source_(source) {}

  std::uint64_t Run(const Use& use) {
    std::unique_lock attaching(lock);
    return source_.inner_.WithAllocator([&](CalledAllocator raw) {
      raw_ = raw;
      Hooks hooks;
      if (raw.stats != nullptr) hooks.refills = [&] { return raw.stats->refills + raw.stats->total_cas().attempts; };
      probe_ = &source_.instrument_->Attach(std::move(hooks));
      attaching.unlock();
      const struct Detaching {
        ~Detaching() { held.lock(); }
        std::unique_lock<YieldingLock>& held;
      } detaching = {attaching};
      return use(source_.test_.measures.memory ? Calls<true>() : Calls<false>());
    });
  }

  // This and the member below need the lock.
  void Post() {
    const std::int64_t before = source_.live_bytes_.fetch_add(unposted_bytes_, std::memory_order_relaxed);
    const std::int64_t peak = before + most_unposted_bytes_;
    std::int64_t most = source_.most_live_bytes_.load(std::memory_order_relaxed);
    while (most < peak && !source_.most_live_bytes_.compare_exchange_weak(most, peak, std::memory_order_relaxed)) {
    }
    if (before + unposted_bytes_ > source_.notable_live_bytes_.load(std::memory_order_relaxed)) {
      source_.wanted.store(true, std::memory_order_relaxed);
    }
    unposted_bytes_ = most_unposted_bytes_ = 0;
  }

  std::optional<std::int64_t> padding_bytes;  // Of the blocks that it allocated, less those that it released.
  YieldingLock lock;

 private:
  template <bool kAccounts>
  CalledAllocator Calls() {
    return {Allocate<kAccounts>, Release<kAccounts>, this, raw_.region};
  }

  template <bool kAccounts>
  static void* Allocate(void* thread, std::size_t bytes) {
    Thread& self = *static_cast<Thread*>(thread);
    self.probe_->BeforeAllocation();
    const auto held = kAccounts ? std::unique_lock(self.lock) : std::unique_lock<YieldingLock>();
    void* const block = self.raw_.allocate(self.raw_.thread, bytes);
    self.probe_->AfterAllocation();
    if (kAccounts && block != nullptr) self.Account(block, bytes, 1);
    return block;
  }

  template <bool kAccounts>
  static void Release(void* thread, void* block, std::size_t bytes) {
    Thread& self = *static_cast<Thread*>(thread);
    self.probe_->BeforeRelease();
    const auto held = kAccounts ? std::unique_lock(self.lock) : std::unique_lock<YieldingLock>();
    if (kAccounts) self.Account(block, bytes, -1);
    self.raw_.release(self.raw_.thread, block, bytes);
    self.probe_->AfterRelease();
  }

  void Account(void* block, std::size_t bytes, std::int64_t sign) {
    if (const std::optional usable_bytes = source_.inner_.UsableBytes(block, bytes)) {
      padding_bytes = padding_bytes.value_or(0) + sign * static_cast<std::int64_t>(*usable_bytes - bytes);
    }
    unposted_bytes_ += sign * static_cast<std::int64_t>(bytes);
    most_unposted_bytes_ = std::max(most_unposted_bytes_, unposted_bytes_);
    if (std::abs(unposted_bytes_) >= kPostedBytes) Post();
  }

  ProbedSource& source_;
  CalledAllocator raw_{};
  Probe* probe_ = nullptr;
  std::int64_t unposted_bytes_ = 0;
  std::int64_t most_unposted_bytes_ = 0;
};

ProbedSource::ProbedSource(const Case& test, CalledSource& inner) : test_(test), inner_(inner) {}

ProbedSource::~ProbedSource() = default;

std::uint64_t ProbedSource::WithAllocator(const Use& use) {
  if (!instrument_) return inner_.WithAllocator(use);
  std::unique_lock joining(membership_);
  Thread& thread = threads_.emplace_back(*this);
  joining.unlock();
  return thread.Run(use);
}

void ProbedSource::Settle() { instrument_ = MakeInstrument(test_, *this); }

void ProbedSource::Report(Measurement& measured) { instrument_->Report(measured); }

Reading ProbedSource::Read() {
  const std::lock_guard no_joining(membership_);
  std::vector<std::unique_lock<YieldingLock>> stopped;
  std::optional<std::int64_t> padding_bytes;
  for (Thread& thread : threads_) {
    stopped.emplace_back(thread.lock);
    thread.Post();
    if (thread.padding_bytes) padding_bytes = padding_bytes.value_or(0) + *thread.padding_bytes;
  }
  const std::int64_t live_bytes = live_bytes_;
  notable_live_bytes_ = std::max<std::int64_t>(notable_live_bytes_, live_bytes + live_bytes / kNotableGrowthDivisor);
  wanted = false;

  Reading reading = {
      .live_bytes = most_live_bytes_.exchange(live_bytes),
      .breakdown = Breakdown{.payload_bytes = static_cast<std::uint64_t>(live_bytes), .padding_bytes = padding_bytes}};
  inner_.Survey(reading);
  if (reading.held_bytes) {
    reading.breakdown->idle_bytes = Excess(*reading.held_bytes, live_bytes + padding_bytes.value_or(0));
    // At the peak since the last reading it held at least what was live.
    reading.held_bytes = std::max(reading.held_bytes, reading.live_bytes);
  }
  return reading;
}

}  // namespace heaphammer
