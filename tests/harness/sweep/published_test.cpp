// Holds the manual's figures to the trials in results/. A failure prints the table that the page should have.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "harness/report/summary.h"
#include "harness/sweep/trial_file.h"

namespace heaphammer {
namespace {

const std::filesystem::path kProject = HEAPHAMMER_SOURCE_DIR;

bool Contains(const std::filesystem::path& page, const std::string& text) {
  return (std::ostringstream() << std::ifstream(kProject / page).rdbuf()).str().find(text) != std::string::npos;
}

// One case's contenders. A native peer is a malloc or Boehm's collector.
struct Field {
  explicit Field(const CaseSummary& summary) {
    for (const Series& series : summary.series) {
      const std::string& name = series.contender.backend;
      if (!series.complete() || name == "lab-freelist") continue;
      if (name == "tlab") {
        heap = &series;
      } else if (name.starts_with("hotspot")) {
        KeepFaster(jvm, series);
        if (const auto pause = series.longest_pause_ns()) jvm_pause_ns = std::min(jvm_pause_ns, *pause);
      } else {
        KeepFaster(native, series);
      }
    }
  }

  static void KeepFaster(const Series*& fastest, const Series& series) {
    if (fastest == nullptr || series.throughput() > fastest->throughput()) fastest = &series;
  }

  const Series* heap = nullptr;
  const Series* native = nullptr;
  const Series* jvm = nullptr;
  std::uint64_t jvm_pause_ns = UINT64_MAX;  // The least of the JVMs' longest pauses.
};

class PublishedRun : public testing::TestWithParam<std::string> {};

TEST_P(PublishedRun, IsWhatTheManualShows) {
  const std::vector<CaseSummary> cases = Summarize(ReadTrials(kProject / "results" / GetParam() / "trials.jsonl"));
  ASSERT_FALSE(cases.empty());
  std::string table;
  std::map<std::string, double> means = {{"native", 1}, {"jvm", 1}, {"best", 1}};
  for (const CaseSummary& summary : cases) {
    const Field field(summary);
    ASSERT_TRUE(field.heap && field.native && field.jvm) << summary.test.job.workload;
    const double native = field.heap->throughput() / field.native->throughput();
    const double jvm = field.heap->throughput() / field.jvm->throughput();
    const std::map<std::string, double> ratios = {{"native", native}, {"jvm", jvm}, {"best", std::min(native, jvm)}};
    for (const auto& [peer, ratio] : ratios) means[peer] *= std::pow(ratio, 1.0 / static_cast<double>(cases.size()));

    const double ns = 1e9 * summary.test.job.threads / field.heap->throughput();
    table += fmt::format("| `{}` {} | {:.{}f} | {:.2f} | {:.2f} | {} / {} | {:.1f} / {:.1f} |\n",
                         summary.test.job.workload, summary.test.job.threads, ns, ns < 10 ? 2 : 0, native, jvm,
                         field.heap->peak_rss_bytes() >> 20, field.native->peak_rss_bytes() >> 20,
                         static_cast<double>(field.heap->longest_pause_ns().value_or(0)) / 1e6,
                         static_cast<double>(field.jvm_pause_ns) / 1e6);
  }
  table += fmt::format("| **Mean** | | **{:.2f}** | **{:.2f}** | | |\n", means["native"], means["jvm"]);
  EXPECT_TRUE(Contains("docs/performance.md", table)) << table;

  const std::string headline =
      fmt::format("| **{:.2f}** | {:.2f} | {:.2f} |", means["best"], means["native"], means["jvm"]);
  EXPECT_TRUE(Contains("README.md", headline)) << headline;
  EXPECT_TRUE(Contains("docs/performance.md", headline)) << headline;
}

INSTANTIATE_TEST_SUITE_P(Results, PublishedRun, testing::Values("peers", "ordinary", "ordinary-tight"));

}  // namespace
}  // namespace heaphammer
