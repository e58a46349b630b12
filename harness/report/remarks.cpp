#include "harness/report/remarks.h"

#include <fmt/core.h>

#include <array>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr double kShortestSoundSeconds = 0.002;
constexpr double kWidestSoundMargin = 0.15;
constexpr double kFewestSoundCpus = 0.7;
constexpr double kPromotedShareThatMatters = 0.25;
constexpr double kStarvedShareThatMatters = 0.1;
constexpr double kShimShareThatMatters = 0.02;
constexpr double kAddedTimeThatMatters = 0.05;

bool NeverCollected(const Series& series, const CaseSummary& /*summary*/) {
  const Collections& collections = series.typical().collections;
  return series.contender.reclaim == Reclaim::kGc && collections.minor + collections.full == 0;
}

bool NeverCollectedOld(const Series& series, const CaseSummary& /*summary*/) {
  const Measurement& measured = series.typical();
  const Fragmentation bytes = measured.fragmentation.value_or(Fragmentation{});
  return measured.collections.full == 0 &&
         Share(bytes.promoted_bytes.value_or(0), bytes.allocated_bytes.value_or(0)) > kPromotedShareThatMatters;
}

bool Leaked(const Series& series, const CaseSummary& /*summary*/) {
  return series.typical().leaked_bytes.value_or(0) > 0;
}

Scheduling SchedulingIn(const Series& series) { return series.typical().scheduling.value_or(Scheduling{}); }

bool DidNotOverlap(const Series& series, const CaseSummary& /*summary*/) { return !SchedulingIn(series).overlapped; }

// Threads that outnumber the cores wait for each other, which has a caveat of its own.
bool Starved(const Series& series, const CaseSummary& summary) {
  return SchedulingIn(series).starved.value_or(0) > kStarvedShareThatMatters && !CoresIfOversubscribed(summary);
}

bool Waited(const Series& series, const CaseSummary& summary) {
  return series.typical().cpu_seconds < kFewestSoundCpus * series.typical().seconds && !Starved(series, summary);
}

double ShimShare(const Series& series) {
  const Measurement& measured = series.typical();
  return measured.process ? measured.process->shim_seconds.value_or(0) / measured.seconds : 0;
}

bool PaidForShim(const Series& series, const CaseSummary& /*summary*/) {
  return ShimShare(series) > kShimShareThatMatters;
}

bool TooShort(const Series& series, const CaseSummary& /*summary*/) {
  return series.typical().seconds < kShortestSoundSeconds;
}

bool Drifted(const Series& series, const CaseSummary& /*summary*/) { return series.speed.drifted; }

bool HadTwoSpeeds(const Series& series, const CaseSummary& /*summary*/) {
  const std::optional<UpperGroup> slow = FindUpperGroup(series.Costs(SecondsPerOperation));
  return slow && Share(slow->count, series.good.size()) * (slow->multiple - 1) > kAddedTimeThatMatters;
}

bool HasSetAside(const Series& series, const CaseSummary& /*summary*/) { return !series.set_aside.empty(); }

std::string RepeatsSetAside(const Series& series) {
  double multiples = 0;
  for (const Measurement& measured : series.set_aside) multiples += SecondsPerOperation(measured) * series.throughput();
  return fmt::format(": {} starved, and took {} as long", series.set_aside.size(),
                     Multiple(multiples / static_cast<double>(series.set_aside.size())));
}

std::string SlowRepeats(const Series& series) {
  const UpperGroup slow = *FindUpperGroup(series.Costs(SecondsPerOperation));
  return fmt::format(": {} of {} took {} as long", slow.count, series.good.size(), Multiple(slow.multiple));
}

bool Noisy(const Series& series, const CaseSummary& summary) {
  return series.speed.bounded() && series.speed.margin() > kWidestSoundMargin && !Drifted(series, summary) &&
         !HadTwoSpeeds(series, summary);
}

using enum Remark::Harm;

constexpr std::array<Remark, 12> kRemarks = {{
    {"never collected", "the time leaves out reclaiming; give it more work or a smaller --heap", kBias, NeverCollected},
    {"no full GC", "much was promoted, and the time leaves out reclaiming it; give it more work or a smaller --heap",
     kBias, NeverCollectedOld},
    {"cycles kept", "blocks were never released, and the time leaves out reclaiming them", kBias, Leaked},
    {"no overlap", "its threads seldom ran at once, so it shows little of contention", kBias, DidNotOverlap},
    {"starved", "its threads waited for a core for over a tenth of their time", kBias, Starved},
    {"waited", "it was off the cores for over 30% of its time, asleep or preempted", kBias, Waited},
    {"shim", "over 2% of its time is the shim's, which a malloc does not pay", kBias, PaidForShim,
     [](const Series& series) { return ": " + Percent(ShimShare(series)) + " of the time"; }},
    {"under 2 ms", "too short to time well; give it more work", kBias, TooShort},
    {"set aside", "repeats that waited unusually long for a core are left out", kNoise, HasSetAside, RepeatsSetAside},
    {"two speeds", "slow repeats count in full; if they come in runs, intervals fall short", kNoise, HadTwoSpeeds,
     SlowRepeats},
    {"drifted", "its speed changed in long runs, so no interval is sure (marked ?)", kNoise, Drifted},
    {"noisy", "its interval is wider than 15%; more --repeats narrow it", kNoise, Noisy},
}};

}  // namespace

std::vector<const Remark*> RemarksAbout(const Series& series, const CaseSummary& summary) {
  std::vector<const Remark*> found;
  for (const Remark& remark : kRemarks) {
    if (!series.good.empty() && remark.applies(series, summary)) found.push_back(&remark);
  }
  return found;
}

std::optional<int> CoresIfOversubscribed(const CaseSummary& summary) {
  if (summary.test.command) return std::nullopt;
  for (const Series& series : summary.series) {
    if (!series.good.empty() && series.good.front().cores < summary.test.job.threads) return series.good.front().cores;
  }
  return std::nullopt;
}

}  // namespace heaphammer
