#include "harness/measure/child/pauses.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "harness/measure/child/histogram.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kShortestWindowUs = 100;

class PausedTime {
 public:
  explicit PausedTime(std::span<const Pause> pauses) : pauses_(pauses) {
    for (const Pause& pause : pauses) sums_ns_.push_back(sums_ns_.back() + pause.duration_ns);
  }

  std::uint64_t RunningPermille(std::uint64_t from_ns, std::uint64_t to_ns) const {
    return (to_ns - from_ns - (Before(to_ns) - Before(from_ns))) * 1000 / (to_ns - from_ns);
  }

 private:
  std::uint64_t Before(std::uint64_t ns) const {
    const std::size_t begun = std::ranges::upper_bound(pauses_, ns, {}, &Pause::start_ns) - pauses_.begin();
    if (begun == 0) return 0;
    const Pause& last = pauses_[begun - 1];
    return sums_ns_[begun - 1] + std::min(last.duration_ns, ns - last.start_ns);
  }

  std::span<const Pause> pauses_;
  std::vector<std::uint64_t> sums_ns_ = {0};
};

// 100, 200, 500, 1000 and so on.
std::vector<std::uint64_t> WindowsUpTo(std::uint64_t longest_us) {
  std::vector<std::uint64_t> windows_us;
  for (std::uint64_t decade = kShortestWindowUs; decade <= longest_us; decade *= 10) {
    for (const std::uint64_t step : {1, 2, 5}) {
      if (decade * step <= longest_us) windows_us.push_back(decade * step);
    }
  }
  return windows_us;
}

}  // namespace

Utilisation UtilisationOf(std::span<const Pause> pauses, std::uint64_t start_ns, std::uint64_t end_ns) {
  const PausedTime paused(pauses);
  Utilisation utilisation = {.window_us = WindowsUpTo((end_ns - start_ns) / 1000)};
  for (const std::uint64_t window_us : utilisation.window_us) {
    const std::uint64_t window_ns = window_us * 1000;
    std::uint64_t least = 1000;
    // Any other window can slide, without getting better, until it begins with a pause or meets an end of the pass.
    for (const Pause& pause : pauses) {
      const std::uint64_t from_ns = std::clamp(pause.start_ns, start_ns, end_ns - window_ns);
      least = std::min(least, paused.RunningPermille(from_ns, from_ns + window_ns));
    }
    utilisation.minimum_permille.push_back(least);
  }
  const std::uint64_t slices = std::min<std::uint64_t>(kMostSeriesPoints, end_ns - start_ns);
  const auto edge = [&](std::uint64_t slice) { return start_ns + (end_ns - start_ns) * slice / slices; };
  for (std::uint64_t slice = 0; slice < slices; ++slice) {
    utilisation.over_time_permille.push_back(paused.RunningPermille(edge(slice), edge(slice + 1)));
  }
  return utilisation;
}

void ReportPauses(std::span<const Pause> pauses, Measurement& measured) {
  const auto percentiles = [&](auto time) {
    std::vector<std::uint64_t> samples;
    for (const Pause& pause : pauses) samples.push_back(std::invoke(time, pause));
    return PercentilesOf(samples);
  };
  measured.pause_ns = percentiles(&Pause::longest_wait_ns);
  measured.safepoint_ns = percentiles(&Pause::time_to_safepoint_ns);
  const auto length_ns = static_cast<std::uint64_t>(measured.seconds * 1e9);
  measured.utilisation = UtilisationOf(pauses, measured.start_ns, measured.start_ns + length_ns);
}

}  // namespace heaphammer
