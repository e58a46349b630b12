#include "harness/report/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "allocators/platform/range.h"
#include "harness/report/axes.h"
#include "harness/report/metric_values.h"
#include "harness/report/remarks.h"
#include "harness/report/wording.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// A series with a good repeat, and what several of its cells need.
struct RowSource {
  const Series& series;
  bool is_reference;
  std::optional<Estimate> ratio;               // To the reference, if that has a good repeat here.
  std::vector<std::optional<double>> metrics;  // One for each of Metrics().
};

struct Column {
  Heading heading;
  std::function<std::string(const RowSource& row)> cell;  // Empty for what was not measured.
};

// The mean of each over the repeats that have it.
std::vector<std::optional<double>> MeanMetrics(std::span<const Measurement> repeats) {
  std::vector<std::optional<double>> means(Metrics().size());
  std::vector<double> counts(means.size());
  for (const Measurement& measured : repeats) {
    const std::vector<MetricValue> values = MetricValuesOf(measured);
    for (std::size_t at = 0; at < means.size(); ++at) {
      const auto* whole = std::get_if<std::uint64_t>(&values[at]);
      const auto* real = std::get_if<double>(&values[at]);
      if (whole == nullptr && real == nullptr) continue;
      const double before = means[at].value_or(0);
      means[at] = before + ((real != nullptr ? *real : static_cast<double>(*whole)) - before) / ++counts[at];
    }
  }
  return means;
}

// The end of a metric's key gives its unit.
Column ColumnOfMetric(const Metric& metric, Heading heading) {
  return {std::move(heading), [&metric](const RowSource& row) -> std::string {
            const std::optional<double> value = row.metrics[&metric - Metrics().data()];
            if (!value) return "";
            const auto whole = static_cast<std::uint64_t>(std::llround(std::max(*value, 0.0)));
            if (metric.path.ends_with("_seconds")) return Seconds(*value);
            if (metric.path.ends_with("_bytes")) return Mebibytes(whole);
            if (metric.path.ends_with("_ns")) return Milliseconds(whole);
            return *value < 100 && *value != std::floor(*value) ? Rounded(*value) : Abbreviated(whole);
          }};
}

// "process.user_seconds" is "user s".
std::string TitleFromPath(std::string_view path) {
  std::string title(path.substr(path.rfind('.') + 1));
  for (const auto& [ending, unit] : {std::pair("_seconds", "_s"), {"_bytes", "_MiB"}, {"_ns", "_ms"}}) {
    if (title.ends_with(ending)) title.replace(title.rfind('_'), std::string::npos, unit);
  }
  std::ranges::replace(title, '_', ' ');
  return title;
}

void AddComparison(std::vector<Column>& columns, const Contender& reference) {
  columns.push_back({{"+/-", "The margin of its 95% confidence interval; ? marks one that drift makes unsure"},
                     [](const RowSource& row) { return Margin(row.series.speed); }});
  columns.push_back(
      {{reference.backend,
        fmt::format("Speed as a multiple of that of {}, in the rounds that both ran; ~ marks the indistinguishable",
                    LabelOf(reference))},
       [](const RowSource& row) {
         if (!row.ratio) return std::string();
         return row.is_reference ? Multiple(1) : MarkedMultiple(*row.ratio);
       }});
  columns.push_back({{"interval", "The 95% confidence interval of that multiple"},
                     [](const RowSource& row) { return row.ratio && !row.is_reference ? Interval(*row.ratio) : ""; }});
}

void AddMemoryAndCounters(std::vector<Column>& columns) {
  columns.push_back({{"peak MiB", "The most memory that was resident, in any repeat"},
                     [](const RowSource& row) { return Mebibytes(row.series.peak_rss_bytes()); }});
  for (const Metric& metric : Metrics()) {
    if (metric.column) columns.push_back(ColumnOfMetric(metric, {metric.column->title, metric.column->meaning}));
  }
}

std::string WasteCell(const RowSource& row) {
  const Fragmentation bytes = row.series.typical().fragmentation.value_or(Fragmentation{});
  if (!bytes.buffer_waste_bytes || !bytes.allocated_bytes) return "";
  return Percent(Share(*bytes.buffer_waste_bytes, *bytes.allocated_bytes));
}

std::string FragmentationCell(const RowSource& row) {
  const Fragmentation bytes = row.series.typical().fragmentation.value_or(Fragmentation{});
  if (!bytes.free_bytes || !bytes.largest_free_bytes) return "";
  return Percent(Share(Excess(*bytes.free_bytes, *bytes.largest_free_bytes), *bytes.free_bytes));
}

std::string CollectionsCell(const RowSource& row) {
  if (row.series.contender.reclaim != Reclaim::kGc) return "";
  const Collections& collections = row.series.typical().collections;
  return fmt::format("{}+{}", collections.minor, collections.full);
}

std::string PauseCell(const RowSource& row) {
  const std::optional<std::uint64_t> longest_ns = row.series.longest_pause_ns();
  return longest_ns ? Milliseconds(*longest_ns) : "";
}

std::vector<Column> WorkloadColumns(const Contender& reference) {
  std::vector<Column> columns = {
      {{"Mops/s", "Millions of operations a second, all threads together, at the mean time of the repeats"},
       [](const RowSource& row) { return Rounded(row.series.throughput() / 1e6); }}};
  AddComparison(columns, reference);
  columns.push_back({{"CPUs", "Processor time over wall time: the cores kept busy, the collector's threads included"},
                     [](const RowSource& row) {
                       return fmt::format("{:.1f}", row.series.typical().cpu_seconds / row.series.typical().seconds);
                     }});
  AddMemoryAndCounters(columns);
  columns.push_back({{"waste", "Unused tails of retired buffers, as a share of the bytes allocated"}, WasteCell});
  columns.push_back(
      {{"old frag", "The share of the old generation's free bytes outside its largest free block, at the end"},
       FragmentationCell});
  columns.push_back({{"GCs", "Minor + full collections"}, CollectionsCell});
  columns.push_back({{"pause ms", "The longest time that the world was stopped, in any repeat"}, PauseCell});
  return columns;
}

std::vector<Column> CommandColumns(const Contender& reference) {
  std::vector<Column> columns = {{{"s a run", "Wall time of one run in seconds: the mean of the repeats"},
                                  [](const RowSource& row) { return Seconds(1 / row.series.throughput()); }}};
  AddComparison(columns, reference);
  AddMemoryAndCounters(columns);
  for (const Metric& metric : Metrics()) {
    if (!metric.path.starts_with("process.") || metric.column || metric.path == "process.exit_status") continue;
    columns.push_back(
        ColumnOfMetric(metric, {TitleFromPath(metric.path),
                                fmt::format("The mean of {}, which counts all of a run's processes", metric.path)}));
  }
  return columns;
}

std::string RemarkOn(const Series& series, const CaseSummary& summary) {
  std::map<TrialStatus, std::vector<const Trial*>> by_status;
  for (const Trial& trial : series.others) by_status[trial.status].push_back(&trial);
  const std::size_t repeats = series.repeats();
  std::vector<std::string> remarks;
  for (const auto& [status, trials] : by_status) {
    const std::string how_many = trials.size() < repeats ? fmt::format(" in {} of {}", trials.size(), repeats) : "";
    remarks.push_back(fmt::format("{}{}: {}", NameOf(status), how_many, trials.front()->detail));
  }
  if (const std::uint64_t leaked = series.good.empty() ? 0 : series.typical().leaked_bytes.value_or(0)) {
    remarks.push_back(fmt::format("leaked {} MiB", Mebibytes(leaked)));
  }
  for (const Remark* remark : RemarksAbout(series, summary)) {
    remarks.push_back(std::string(remark->label) + (remark->figures != nullptr ? remark->figures(series) : ""));
  }
  return fmt::to_string(fmt::join(remarks, "; "));
}

// Leaves out the columns that no row fills.
Table TableOf(std::span<const CaseSummary> cases, const Contender& reference) {
  const bool of_commands = cases.front().test.command.has_value();
  const std::vector<Column> columns = of_commands ? CommandColumns(reference) : WorkloadColumns(reference);
  Table table = {
      {{"backend", "A built-in backend, a baseline, your file, or a name that you defined", false},
       {"reclaim", "gc: collected; free: the workload releases each block; count: reference counts. All are timed",
        false}},
      {}};
  table.of_commands = of_commands;
  const std::size_t leading = table.headings.size();
  std::vector<bool> filled(columns.size());
  for (const CaseSummary& summary : cases) {
    const auto theirs = std::ranges::find(summary.series, reference, &Series::contender);
    Section& section = table.sections.emplace_back(TitleOf(summary));
    for (const Series& series : summary.series) {
      Row& row = section.rows.emplace_back(
          Row{{series.contender.backend, ModeOf(series.contender)}, RemarkOn(series, summary)});
      if (series.good.empty()) continue;
      RowSource source = {series, series.contender == reference, std::nullopt,
                          MeanMetrics(of_commands ? std::span(series.good) : std::span(&series.typical(), 1))};
      if (theirs != summary.series.end() && !theirs->good.empty()) source.ratio = PairedRatio(series, *theirs);
      for (std::size_t at = 0; at < columns.size(); ++at) {
        const std::string cell = columns[at].cell(source);
        filled[at] = filled[at] || !cell.empty();
        row.cells.push_back(cell.empty() ? "-" : cell);
      }
    }
  }
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (filled[at]) table.headings.push_back(columns[at].heading);
  }
  for (Section& section : table.sections) {
    for (Row& row : section.rows) {
      for (std::size_t at = row.cells.size(); at-- > leading;) {
        if (!filled[at - leading]) row.cells.erase(row.cells.begin() + static_cast<std::ptrdiff_t>(at));
      }
    }
  }
  return table;
}

// Among those with a good repeat.
std::optional<Contender> ReferenceIn(const CaseSummary& summary) {
  std::vector<Contender> candidates;
  for (const Series& series : summary.series) {
    if (!series.good.empty()) candidates.push_back(series.contender);
  }
  return candidates.empty() ? std::nullopt : std::optional(ReferenceAmong(candidates));
}

// Empty for a workload that is not built in, whose file may be gone.
ParameterValues DefaultParametersOf(const std::string& workload) {
  const auto found = std::ranges::find(Workloads(), workload, &WorkloadInfo::name);
  return found == Workloads().end() ? ParameterValues{} : DefaultJob(*found).parameters;
}

// A condition describes a baseline by its library or its JVM, and then its variables or flags.
std::string OptionsInCondition(const std::string& description) {
  const std::size_t option = std::min(description.find('='), description.find("-XX:"));
  return option == std::string::npos ? "" : description.substr(description.rfind(' ', option) + 1);
}

}  // namespace

std::string TitleOf(const CaseSummary& summary) {
  const Case& test = summary.test;
  if (test.command) {
    // A script among its arguments would fill the screen.
    std::string line = CommandLine(*test.command);
    if (const std::size_t end = line.find('\n'); end != std::string::npos) line.replace(end, std::string::npos, "..");
    return line == NameOf(summary) ? line : fmt::format("{}: {}", NameOf(summary), line);
  }
  std::string title =
      fmt::format("{}, {}, {} ops each, heap {}", test.job.workload, Counted(test.job.threads, "thread"),
                  Abbreviated(test.job.ops), FormatSize(test.heap_bytes));
  if (test.heap_percent) title += fmt::format(" ({}x the smallest)", Share(*test.heap_percent, 100));
  const ParameterValues defaults = DefaultParametersOf(test.job.workload);
  for (const auto& [name, value] : test.job.parameters) {
    if (!defaults.contains(name) || defaults.at(name) != value) title += fmt::format(", {}={}", name, value);
  }
  if (test.job.seed != 0) title += fmt::format(", seed {}", test.job.seed);
  if (!test.flags.empty()) title += fmt::format(", {}", fmt::join(test.flags, " "));
  if (test.flavour != Flavour::kPlain) title += fmt::format(" [timed under {}]", SanitizerName(test.flavour));
  if (const auto cores = CoresIfOversubscribed(summary)) title += fmt::format(" [on only {}]", Counted(*cores, "core"));
  return title;
}

std::vector<Table> MakeTables(std::span<const CaseSummary> cases) {
  std::vector<Table> tables;
  while (!cases.empty()) {
    std::optional<Contender> reference;
    std::size_t count = 0;
    for (; count < cases.size() && cases[count].test.command.has_value() == cases[0].test.command.has_value();
         ++count) {
      const std::optional<Contender> own = ReferenceIn(cases[count]);
      if (!reference) reference = own;
      if (own && own != reference) break;
    }
    tables.push_back(TableOf(cases.first(count), reference.value_or(Contender{})));
    cases = cases.subspan(count);
  }
  return tables;
}

std::optional<Paragraph> OptionsOfContenders(const Results& results) {
  std::vector<std::string> lines;
  std::set<std::string> said;
  for (const Trial& trial : results.trials) {
    if (!trial.measured) continue;
    const Contender& contender = trial.spec.contender;
    const auto condition = results.conditions.find(contender.backend);
    const bool only_in_conditions = trial.options.empty() && condition != results.conditions.end();
    const std::string options = only_in_conditions ? OptionsInCondition(condition->second) : trial.options;
    std::string line = contender.backend;
    // A defined contender's options are its whole definition, the backend included.
    if (!contender.defined_as.empty()) {
      line += " is " + (options.empty() ? contender.base() : options);
    } else if (!options.empty()) {
      line += " with " + options;
    }
    if (line != contender.backend && said.insert(line).second) lines.push_back(line);
  }
  if (lines.empty()) return std::nullopt;
  return lines.size() == 1 ? Paragraph{"Options: " + lines.front()} : Paragraph{"Options:", lines};
}

}  // namespace heaphammer
