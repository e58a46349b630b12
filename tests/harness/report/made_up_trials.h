#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "allocators/platform/units.h"
#include "harness/report/report.h"

namespace heaphammer {

inline const Contender kTlab = {"tlab", Reclaim::kGc};
inline const Contender kCasBump = {"cas-bump", Reclaim::kGc};
inline const Contender kJemalloc = {"jemalloc", Reclaim::kFree};
inline const Contender kGlibc = {"glibc", Reclaim::kFree};

class MadeUpTrials : public testing::Test {
 protected:
  // Adds a repeat for each throughput, in millions a second, with the counters of `next_`.
  void Add(const std::string& workload, const Contender& contender, const std::vector<double>& throughputs) {
    std::vector<double> seconds;
    seconds.reserve(throughputs.size());
    for (const double throughput : throughputs) seconds.push_back(100 / throughput);
    AddTimes({{workload, {}, 1, next_.operations}, 512 * kMiB, flags_}, contender, seconds);
  }

  void AddTimes(const Case& test, const Contender& contender, const std::vector<double>& times) {
    for (int repeat = 0; const double seconds : times) {
      Measurement measured = next_;
      measured.seconds = seconds;
      measured.cpu_seconds = seconds * next_.cpu_seconds;
      trials_.push_back({.spec = {test, contender, repeat++}, .measured = measured});
    }
  }

  void SpoilLast(std::size_t count, TrialStatus status, const std::string& detail) {
    for (Trial& trial : std::span(trials_).last(count)) trial = {trial.spec, status, detail};
  }

  Report Made() const { return MakeReports(std::vector{Results{trials_, {}, conditions_}}).front(); }

  // All that is said, with each run of spaces and line breaks as one space.
  std::string Said() const {
    std::string said;
    for (const char letter : RenderText(Made())) {
      const bool blank = letter == ' ' || letter == '\n';
      if (!blank || !said.ends_with(' ')) said += blank ? ' ' : letter;
    }
    return said;
  }

  Row FirstRow() const { return Made().tables.front().sections.front().rows.front(); }

  // Its cpu_seconds are for each second of wall time.
  Measurement next_ = {
      .cpu_seconds = 1, .operations = 100'000'000, .peak_rss_bytes = 10 * kMiB, .cores = 2, .collections = {5, 1}};
  std::vector<std::string> flags_;
  Conditions conditions_;
  std::vector<Trial> trials_;
};

}  // namespace heaphammer
