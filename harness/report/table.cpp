#include "harness/report/table.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "allocators/platform/range.h"
#include "harness/report/cautions.h"
#include "harness/report/wording.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

constexpr const char* kNotMeasured = "-";

struct Column {
  Heading heading;
  // `reference` is jemalloc's series in the same case, if it has a good trial.
  std::string (*cell)(const Series& series, const Series* reference);
};

std::string RatioCell(const Series& series, const Series* reference) {
  if (reference == nullptr) return kNotMeasured;
  const Estimate ratio = PairedRatio(series, *reference);
  const bool level = &series != reference && ratio.bounded() && !Distinguishes(ratio);
  return fmt::format("{}{:.2f}x", level ? "~" : "", ratio.value());
}

std::string IntervalCell(const Series& series, const Series* reference) {
  if (reference == nullptr || reference == &series) return kNotMeasured;
  const Estimate ratio = PairedRatio(series, *reference);
  return ratio.bounded() ? fmt::format("{:.2f}-{:.2f}", ratio.low(), ratio.high()) : kNotMeasured;
}

std::string ContentionCell(const Series& series, auto Contention::* counter) {
  std::optional<std::uint64_t> count;
  if (const std::optional<Contention>& contention = series.typical().contention) count = *contention.*counter;
  return count ? Tally(*count) : kNotMeasured;
}

std::string WasteCell(const Series& series, const Series* /*reference*/) {
  const Fragmentation bytes = series.typical().fragmentation.value_or(Fragmentation{});
  if (!bytes.buffer_waste_bytes || !bytes.allocated_bytes) return kNotMeasured;
  return Percent(Share(*bytes.buffer_waste_bytes, *bytes.allocated_bytes));
}

std::string FragmentationCell(const Series& series, const Series* /*reference*/) {
  const Fragmentation bytes = series.typical().fragmentation.value_or(Fragmentation{});
  if (!bytes.free_bytes || !bytes.largest_free_bytes) return kNotMeasured;
  return Percent(Share(Excess(*bytes.free_bytes, *bytes.largest_free_bytes), *bytes.free_bytes));
}

std::string CollectionsCell(const Series& series, const Series* /*reference*/) {
  if (series.contender.reclaim != Reclaim::kGc) return kNotMeasured;
  const Collections& collections = series.typical().collections;
  return fmt::format("{}+{}", collections.minor, collections.full);
}

constexpr std::array<Column, 13> kNumberColumns = {{
    {{"Mops/s",
      "Millions of operations a second, all threads together: the geometric mean of the repeats, without the fastest "
      "and "
      "slowest fifth"},
     [](const Series& series, const Series*) { return Figure(series.throughput() / 1e6); }},
    {{"+/-", "The margin of its 95% confidence interval"},
     [](const Series& series, const Series*) {
       return series.speed.bounded() ? Percent(series.speed.margin()) : kNotMeasured;
     }},
    {{"jemalloc", "Throughput as a multiple of jemalloc's, round by round; ~ marks the indistinguishable"}, RatioCell},
    {{"interval", "The 95% confidence interval of that multiple"}, IntervalCell},
    {{"CPUs", "Processor time over wall time: the cores kept busy, the collector's threads included"},
     [](const Series& series, const Series*) {
       return fmt::format("{:.1f}", series.typical().cpu_seconds / series.typical().seconds);
     }},
    {{"peak MiB", "The most memory that the process had resident, in any repeat"},
     [](const Series& series, const Series*) { return Mebibytes(series.peak_rss_bytes()); }},
    {{"CAS retry", "Compare-and-swaps that failed because another thread came first"},
     [](const Series& series, const Series*) { return ContentionCell(series, &Contention::cas_failures); }},
    {{"lock wait", "Times that a thread found the backend's lock taken"},
     [](const Series& series, const Series*) { return ContentionCell(series, &Contention::lock_waits); }},
    {{"refills", "Thread buffers taken from the backend"},
     [](const Series& series, const Series*) { return ContentionCell(series, &Contention::refills); }},
    {{"waste", "Unused tails of retired buffers, as a share of the bytes allocated"}, WasteCell},
    {{"old frag", "The share of the old generation's free bytes outside its largest free block, at the end"},
     FragmentationCell},
    {{"GCs", "Minor + full collections"}, CollectionsCell},
    {{"pause ms", "The longest time that the world was stopped, in any repeat"},
     [](const Series& series, const Series*) {
       return series.longest_pause_ns() ? Milliseconds(*series.longest_pause_ns()) : kNotMeasured;
     }},
}};

std::string RemarkOn(const Series& series) {
  std::map<TrialStatus, std::vector<const Trial*>> by_status;
  for (const Trial& trial : series.others) by_status[trial.status].push_back(&trial);
  const std::size_t repeats = series.good.size() + series.others.size();
  std::vector<std::string> remarks;
  for (const auto& [status, trials] : by_status) {
    const std::string how_many = trials.size() < repeats ? fmt::format(" in {} of {}", trials.size(), repeats) : "";
    remarks.push_back(fmt::format("{}{}: {}", NameOf(status), how_many, trials.front()->detail));
  }
  if (const std::uint64_t leaked = series.good.empty() ? 0 : series.typical().leaked_bytes.value_or(0)) {
    remarks.push_back(fmt::format("leaked {} MiB", Mebibytes(leaked)));
  }
  for (const Caution* caution : CautionsAbout(series)) remarks.emplace_back(caution->remark);
  return fmt::to_string(fmt::join(remarks, "; "));
}

}  // namespace

std::string TitleOf(const CaseSummary& summary) {
  const Case& test = summary.test;
  std::string title =
      fmt::format("{}, {}, {} ops each, heap {}", test.job.workload, Counted(test.job.threads, "thread"),
                  Tally(test.job.ops), FormatSize(test.heap_bytes));
  if (test.heap_percent) title += fmt::format(" ({}x the smallest)", Share(*test.heap_percent, 100));
  const ParameterValues defaults = DefaultJob(FindWorkload(test.job.workload)).parameters;
  for (const auto& [name, value] : test.job.parameters) {
    if (!defaults.contains(name) || defaults.at(name) != value) title += fmt::format(", {}={}", name, value);
  }
  if (test.job.seed != 0) title += fmt::format(", seed {}", test.job.seed);
  if (!test.flags.empty()) title += fmt::format(", {}", fmt::join(test.flags, " "));
  if (test.flavour != Flavour::kPlain) title += fmt::format(" [timed under {}]", SanitizerName(test.flavour));
  if (const auto cores = CoresIfOversubscribed(summary)) title += fmt::format(" [on only {}]", Counted(*cores, "core"));
  return title;
}

Table MakeTable(std::span<const CaseSummary> cases) {
  Table table;
  table.headings = {
      {"backend", "A built-in backend, a baseline or your file", false},
      {"reclaim", "gc: collected; free: the workload releases each block; count: reference counts. All are timed",
       false}};
  for (const Column& column : kNumberColumns) table.headings.push_back(column.heading);
  for (const CaseSummary& summary : cases) {
    const Series* reference = summary.Find(ReferenceContender());
    if (reference != nullptr && reference->good.empty()) reference = nullptr;
    Section& section = table.sections.emplace_back(TitleOf(summary));
    for (const Series& series : summary.series) {
      Row row = {{series.contender.backend, ModeOf(series.contender)}, RemarkOn(series)};
      if (!series.good.empty()) {
        for (const Column& column : kNumberColumns) row.cells.push_back(column.cell(series, reference));
      }
      section.rows.push_back(std::move(row));
    }
  }
  return table;
}

}  // namespace heaphammer
