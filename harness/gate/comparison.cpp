#include "harness/gate/comparison.h"

#include <algorithm>
#include <limits>

namespace heaphammer {
namespace {

constexpr double kErrorChance = 0.05;
// Bonferroni's correction divides the chance of a false regression among the cases, and among the tests of each: two
// of time and two of memory.
constexpr double kTestsInACase = 4;
// The upper bound is widened as if one more trial had been this much slower. Without that, a head that is at the limit
// by being 1.5 times as slow in a tenth of its trials passes too often.
constexpr double kUnseenSlowdown = 0.5;
constexpr double kMostStarved = 0.1;
constexpr double kLeastUndisturbedShare = 1.0 / 3;
constexpr int kMostMachineFaults = 3;
// The pairs that it takes to pass a case that is not timed, or to say that the machine is disturbed.
constexpr int kLeastPairs = 8;
constexpr int kLeastPairsIfAllDisturbed = 3;

// Threads that outnumber the cores are expected to wait for their turn.
bool WasStarved(const Trial& trial, double unreported) {
  const Measurement& measured = *trial.measured;
  if (!measured.scheduling || !measured.scheduling->starved) return unreported > kMostStarved;
  const double fair_share = std::min(1.0, static_cast<double>(measured.cores) / trial.spec.test.job.threads);
  return 1 - *measured.scheduling->starved < (1 - kMostStarved) * fair_share;
}

bool Overlapped(const Measurement& measured) {
  // Without fairness the threads do unequal work, as a trace's do, and need not overlap for long.
  const std::optional<Scheduling>& scheduling = measured.scheduling;
  return !scheduling || !scheduling->fairness || scheduling->overlapped;
}

double EdenBytesOf(const Measurement& measured) {
  return static_cast<double>(measured.fragmentation.value_or(Fragmentation{}).allocated_bytes.value_or(0));
}

}  // namespace

void Comparison::Add(const Trial& base, const Trial& head, double starved) {
  if (!base.ok() || !head.ok()) return AddFailure(base, head);
  machine_faults_ = 0;
  const Measurement& ours = *head.measured;
  const Measurement& theirs = *base.measured;
  if (pairs() == 0 || theirs.collections.full < fewest_full_collections_) {
    fewest_full_collections_ = theirs.collections.full;
  }
  peak_memory_.Add(static_cast<double>(theirs.peak_rss_bytes), static_cast<double>(ours.peak_rss_bytes));
  if (EdenBytesOf(theirs) > 0 && EdenBytesOf(ours) > 0) eden_bytes_.Add(EdenBytesOf(theirs), EdenBytesOf(ours));
  if (!case_.timed) return;
  on_one_core_ = ours.cores == 1;
  time_.Add(theirs.seconds, ours.seconds);
  if (WasStarved(base, starved) || WasStarved(head, starved)) return;
  unstarved_time_.Add(theirs.seconds, ours.seconds);
  // Threads that had cores and still took turns did so by the allocator's doing, so their time counts. But unless
  // head's ran together, its contention was not seen.
  if (!case_.contended || (!on_one_core_ && Overlapped(ours))) ++undisturbed_pairs_;
}

void Comparison::AddFailure(const Trial& base, const Trial& head) {
  using enum TrialStatus;
  // What neither can run is no fault of head's; a crash is, whatever base did.
  const bool head_is_broken = head.failed() && head.status != kOutOfMemory && head.status != kTimeout;
  if (!head_is_broken && (base.status == kMachineFault || head.status == kMachineFault)) {
    if (++machine_faults_ < kMostMachineFaults) return;
    failure_verdict_ = Verdict::kMachineFault;
    failure_ = head.status == kMachineFault ? head : base;
  } else if (head_is_broken || base.ok()) {
    failure_verdict_ = Verdict::kHeadFailed;
    failure_ = head;
  } else {
    failure_verdict_ = Verdict::kBaseFailed;
    failure_ = base;
  }
}

Comparison::Verdict Comparison::verdict() const {
  if (failure_) return failure_verdict_;
  bool all_within = true;
  for (const Quantity quantity : kQuantities) {
    const std::optional<RatioInterval> interval = IntervalOf(quantity);
    if (interval && interval->exceeded()) return Verdict::kRegression;
    all_within = all_within && (!interval || interval->within());
  }
  // A head can starve itself, with threads of its own. So the pairs that were set aside must not hold a slowdown.
  const bool seen_enough =
      case_.timed ? undisturbed_pairs_ >= kLeastUndisturbedPairs && time_.value() < LimitOf(Quantity::kTime)
                  : pairs() >= kLeastPairs;
  return all_within && seen_enough ? Verdict::kPass : Verdict::kOpen;
}

Comparison::Disturbance Comparison::disturbance() const {
  const bool disturbed = time_.pairs() < kLeastPairs
                             ? time_.pairs() >= kLeastPairsIfAllDisturbed && undisturbed_pairs_ == 0
                             : undisturbed_pairs_ < kLeastUndisturbedShare * time_.pairs();
  if (!disturbed) return Disturbance::kNone;
  if (case_.contended && on_one_core_) return Disturbance::kNoOverlap;
  return starved_pairs() > unstarved_time_.pairs() - undisturbed_pairs_ ? Disturbance::kStarved
                                                                        : Disturbance::kNoOverlap;
}

std::optional<RatioInterval> Comparison::IntervalOf(Quantity quantity) const {
  const MeanRatio& all = quantity == Quantity::kTime         ? time_
                         : quantity == Quantity::kPeakMemory ? peak_memory_
                                                             : eden_bytes_;
  if (all.pairs() == 0) return std::nullopt;
  const RatioInterval interval = IntervalFrom(all, quantity);
  if (quantity != Quantity::kTime || interval.exceeded() || unstarved_time_.pairs() == 0) return interval;
  // The side that runs first is chosen at random, so starved pairs are noisy and unbiased: they can show a slowdown, as
  // above. They cannot rule one out, since threads that take turns do not contend.
  const RatioInterval unstarved = IntervalFrom(unstarved_time_, quantity);
  return disturbance() == Disturbance::kStarved && undisturbed_pairs_ < kLeastUndisturbedPairs && !unstarved.exceeded()
             ? interval
             : unstarved;
}

double Comparison::PairsToRegress() const {
  if (pairs() == 0 || verdict() != Verdict::kOpen) return std::numeric_limits<double>::infinity();
  return std::min({time_.PairsToExceed(LimitOf(Quantity::kTime)),
                   peak_memory_.PairsToExceed(LimitOf(Quantity::kPeakMemory)),
                   eden_bytes_.PairsToExceed(LimitOf(Quantity::kEdenBytes))});
}

double Comparison::LimitOf(Quantity quantity) const {
  if (quantity == Quantity::kTime) return 1 + allowances_.time;
  // A command's memory is what its user gets, rounding and all.
  if (quantity == Quantity::kEdenBytes || case_.test.command) return 1 + allowances_.memory;
  return 1 + std::max(allowances_.memory, kRoundingBytes * case_.test.job.threads / peak_memory_.base_mean());
}

RatioInterval Comparison::IntervalFrom(const MeanRatio& ratio, Quantity quantity) const {
  return {.base_mean = ratio.base_mean(),
          .head_mean = ratio.head_mean(),
          .ratio = ratio.value(),
          .low = ratio.low(kErrorChance / (kTestsInACase * static_cast<double>(cases_))),
          .high = ratio.high(kErrorChance, quantity == Quantity::kTime ? kUnseenSlowdown : 0),
          .limit = LimitOf(quantity)};
}

}  // namespace heaphammer
