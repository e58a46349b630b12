#include "harness/report/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "harness/report/metric_values.h"
#include "harness/report/summary.h"
#include "harness/report/user_text.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// Scripts may count on the names and the order of these. After them comes every other metric, named by its path.
// A metric is given as NAME=PATH.
constexpr std::string_view kLeadingColumns[] = {
    // clang-format off
    "workload", "backend", "reclaim", "mode", "threads", "ops", "seed", "parameters", "heap_bytes", "heap_percent",
    "flags", "sanitize", "rate", "repeat", "status", "detail", "seconds", "cpu_seconds", "operations",
    "operations_per_second", "checksum", "peak_rss_bytes", "leaked_bytes",
    "minor_collections=collections.minor", "full_collections=collections.full",
    "cas_attempts=contention.cas_attempts", "cas_failures=contention.cas_failures",
    "other_atomics=contention.other_atomics", "locks=contention.locks", "lock_waits=contention.lock_waits",
    "refills=contention.refills",
    "allocated_bytes=fragmentation.allocated_bytes", "promoted_bytes=fragmentation.promoted_bytes",
    "buffer_waste_bytes=fragmentation.buffer_waste_bytes", "free_bytes=fragmentation.free_bytes",
    "largest_free_bytes=fragmentation.largest_free_bytes", "peak_live_bytes=fragmentation.peak_live_bytes",
    "peak_held_bytes=fragmentation.peak_held_bytes",
    "latency_p50_ns=latency_ns.p50", "latency_p99_ns=latency_ns.p99", "latency_p999_ns=latency_ns.p999",
    "latency_p9999_ns=latency_ns.p9999", "latency_max_ns=latency_ns.max",
    "pause_p50_ns=pause_ns.p50", "pause_p99_ns=pause_ns.p99", "pause_p999_ns=pause_ns.p999",
    "pause_max_ns=pause_ns.max", "pause_total_ns=pause_ns.total",
    "host", "machine", "build",
    // clang-format on
};

std::string CsvField(std::string_view bytes) {
  if (bytes.empty()) return "";
  std::string text = Printable(bytes);
  const bool formula = std::string_view(" \t\n=+-@").find(text.front()) != std::string_view::npos;
  if (!formula && text.find_first_of(",;\"\t\n") == std::string::npos) return text;
  std::string field = formula ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::string CsvField(std::monostate /*absent*/) { return ""; }

template <class Number>
  requires std::is_arithmetic_v<Number>
std::string CsvField(Number number) {
  return fmt::to_string(number);
}

struct NamedField {
  std::string_view name;
  std::string field;
};

// The same names in the same order, whatever the trial.
std::vector<NamedField> FieldsOf(const Trial& trial) {
  const Case& test = trial.spec.test;
  const Contender& contender = trial.spec.contender;
  const std::optional<Measurement>& measured = trial.measured;
  const Origin origin = trial.origin.value_or(Origin{});
  std::vector<std::string> parameters;
  for (const auto& [name, value] : test.job.parameters) parameters.push_back(fmt::format("{}={}", name, value));
  const auto words = [](const std::vector<std::string>& all) { return CsvField(fmt::to_string(fmt::join(all, " "))); };
  std::vector<NamedField> fields = {{"workload", CsvField(test.job.workload)},
                                    {"backend", CsvField(contender.backend)},
                                    {"reclaim", CsvField(NameOf(contender.reclaim))},
                                    {"mode", CsvField(ModeOf(contender))},
                                    {"threads", CsvField(test.job.threads)},
                                    {"ops", CsvField(test.job.ops)},
                                    {"seed", CsvField(test.job.seed)},
                                    {"parameters", words(parameters)},
                                    {"heap_bytes", CsvField(test.heap_bytes)},
                                    {"heap_percent", test.heap_percent ? CsvField(*test.heap_percent) : ""},
                                    {"flags", words(test.flags)},
                                    {"sanitize", CsvField(FlavourName(test.flavour))},
                                    {"rate", CsvField(test.measures.rate)},
                                    {"repeat", CsvField(trial.spec.repeat)},
                                    {"status", CsvField(NameOf(trial.status))},
                                    {"detail", CsvField(trial.detail)},
                                    {"operations_per_second", measured ? CsvField(Throughput(*measured)) : ""},
                                    {"checksum", measured ? CsvField(measured->checksum) : ""},
                                    {"host", CsvField(origin.host)},
                                    {"machine", CsvField(origin.machine)},
                                    {"build", CsvField(origin.build)},
                                    {"defined_as", CsvField(contender.defined_as)},
                                    {"options", CsvField(trial.options)},
                                    {"command", test.command ? CsvField(CommandLine(*test.command)) : ""}};
  const std::vector<MetricValue> values =
      measured ? MetricValuesOf(*measured) : std::vector<MetricValue>(Metrics().size());
  fields.reserve(fields.size() + values.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    fields.push_back({Metrics()[at].path, std::visit([](auto value) { return CsvField(value); }, values[at])});
  }
  return fields;
}

struct CsvColumn {
  std::string_view name;
  std::size_t field;  // Its place in FieldsOf.
};

std::vector<CsvColumn> CsvColumns() {
  const std::vector<NamedField> fields = FieldsOf({});
  std::map<std::string_view, std::size_t> unplaced;
  for (std::size_t at = 0; at < fields.size(); ++at) unplaced[fields[at].name] = at;
  std::vector<CsvColumn> columns;
  for (const std::string_view column : kLeadingColumns) {
    const std::string_view path = column.substr(column.find('=') + 1);
    columns.push_back({column.substr(0, column.find('=')), unplaced.at(path)});
    unplaced.erase(path);
  }
  for (std::size_t at = 0; at < fields.size(); ++at) {
    if (unplaced.contains(fields[at].name)) columns.push_back({fields[at].name, at});
  }
  return columns;
}

}  // namespace

std::string RenderCsv(std::span<const Results> all) {
  const std::vector<CsvColumn> columns = CsvColumns();
  std::string csv;
  const auto end_row = [&] { csv.replace(csv.size() - 1, 1, "\r\n"); };
  for (const CsvColumn& column : columns) csv.append(column.name) += ',';
  end_row();
  for (const Results& results : all) {
    for (const Trial& trial : results.trials) {
      const std::vector<NamedField> fields = FieldsOf(trial);
      for (const CsvColumn& column : columns) csv.append(fields[column.field].field) += ',';
      end_row();
    }
  }
  return csv;
}

}  // namespace heaphammer
