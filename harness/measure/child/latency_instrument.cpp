#include <thread>
#include <utility>

#include "allocators/platform/clock.h"
#include "harness/measure/child/histogram.h"
#include "harness/measure/child/probe.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;
// A thread that is this early lets others have its core.
constexpr std::uint64_t kYieldingWaitNs = 20'000;
constexpr int kCalibrationCalls = 10'000;

enum Timed { kFastPath, kRefillPath, kCollectionPath, kUnknownPath, kRelease, kResponse, kTimedKinds };
using Histograms = std::array<LatencyHistogram, kTimedKinds>;

class LatencyProbe final : public Probe {
 public:
  LatencyProbe(Hooks hooks, std::uint64_t rate) : hooks_(std::move(hooks)), rate_(rate) {}

  void BeforeAllocation() override {
    if (rate_ != 0) AwaitTurn();
    if (hooks_.refills) refills_ = hooks_.refills();
    if (hooks_.pauses) pauses_ = hooks_.pauses();
    began_ns_ = NowNs();
  }

  void AfterAllocation() override {
    ended_ns_ = NowNs();
    histograms_[PathTaken()].Add(ended_ns_ - began_ns_);
    if (rate_ != 0) histograms_[kResponse].Add(ended_ns_ - due_ns_);
    Probe::AfterAllocation();
  }

  void BeforeRelease() override { began_ns_ = NowNs(); }
  void AfterRelease() override { histograms_[kRelease].Add(NowNs() - began_ns_); }

  const Histograms& histograms() const { return histograms_; }

  // Of an open loop: its rate, less in proportion as the last allocation ended after its interval.
  std::uint64_t achieved_rate() const {
    if (allocations() == 0) return rate_;
    const __uint128_t rate = __uint128_t{allocations()} * kSecondNs / std::max<std::uint64_t>(ended_ns_ - first_ns_, 1);
    return static_cast<std::uint64_t>(std::min<__uint128_t>(rate, rate_));
  }

 private:
  // The schedule never slips, so every allocation that falls due during a stall is charged with its part of it.
  void AwaitTurn() {
    if (allocations() == 0) first_ns_ = ended_ns_ = NowNs();
    due_ns_ = first_ns_ + static_cast<std::uint64_t>(__uint128_t{allocations()} * kSecondNs / rate_);
    for (std::uint64_t now_ns = ended_ns_; now_ns < due_ns_; now_ns = NowNs()) {
      if (hooks_.poll) hooks_.poll();
      if (due_ns_ - now_ns > kYieldingWaitNs) std::this_thread::yield();
    }
  }

  Timed PathTaken() const {
    if (hooks_.pauses && hooks_.pauses() != pauses_) return kCollectionPath;
    if (!hooks_.refills) return kUnknownPath;
    return hooks_.refills() != refills_ ? kRefillPath : kFastPath;
  }

  const Hooks hooks_;
  const std::uint64_t rate_;
  std::uint64_t refills_ = 0;
  std::uint64_t pauses_ = 0;
  std::uint64_t first_ns_ = 0;
  std::uint64_t due_ns_ = 0;
  std::uint64_t began_ns_ = 0;
  std::uint64_t ended_ns_ = 0;
  Histograms histograms_;
};

// The median time of an allocation that does nothing.
std::uint64_t TimerCostNs() {
  const auto probe = std::make_unique<LatencyProbe>(Hooks{}, 0);
  Probe* const volatile opaque = probe.get();  // So that the calls are virtual, as in a pass.
  for (int call = 0; call < kCalibrationCalls; ++call) {
    opaque->BeforeAllocation();
    opaque->AfterAllocation();
  }
  return probe->histograms()[kUnknownPath].Summary()->p50;
}

class LatencyInstrument final : public Instrument {
 public:
  explicit LatencyInstrument(std::uint64_t rate) : rate_(rate) {}

  void Report(Measurement& measured) override {
    Instrument::Report(measured);
    if (allocations() == 0) return;
    LatencyDetail& detail = measured.latency.emplace(LatencyDetail{.timer_ns = TimerCostNs(),
                                                                   .fast_ns = Summary({kFastPath}),
                                                                   .refill_ns = Summary({kRefillPath}),
                                                                   .collection_ns = Summary({kCollectionPath}),
                                                                   .release_ns = Summary({kRelease})});
    measured.latency_ns = Summary({kFastPath, kRefillPath, kCollectionPath, kUnknownPath});
    if (rate_ == 0) return;
    detail.service_ns = std::exchange(measured.latency_ns, Summary({kResponse}));
    detail.achieved_rate = std::ranges::min(timers_, {}, &LatencyProbe::achieved_rate)->achieved_rate();
  }

 private:
  std::unique_ptr<Probe> MakeProbe(Hooks&& hooks) override {
    auto probe = std::make_unique<LatencyProbe>(std::move(hooks), rate_);
    timers_.push_back(probe.get());
    return probe;
  }

  std::optional<Percentiles> Summary(std::initializer_list<Timed> kinds) const {
    LatencyHistogram sum;
    for (const LatencyProbe* const probe : timers_) {
      for (const Timed kind : kinds) sum += probe->histograms()[kind];
    }
    return sum.Summary();
  }

  const std::uint64_t rate_;
  std::vector<const LatencyProbe*> timers_;
};

}  // namespace

std::unique_ptr<Instrument> MakeLatencyInstrument(std::uint64_t rate) {
  return std::make_unique<LatencyInstrument>(rate);
}

}  // namespace heaphammer
