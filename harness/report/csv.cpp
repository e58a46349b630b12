#include "harness/report/csv.h"

#include <fmt/format.h>

#include <functional>
#include <vector>

#include "harness/report/summary.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// Calls cell(name, value) for each column; `value` is text, a number, or an optional number.
void Columns(const Trial& trial, auto&& cell) {
  const Case& test = trial.spec.test;
  std::vector<std::string> parameters;
  for (const auto& [name, value] : test.job.parameters) parameters.push_back(fmt::format("{}={}", name, value));
  cell("workload", test.job.workload);
  cell("backend", trial.spec.contender.backend);
  cell("reclaim", NameOf(trial.spec.contender.reclaim));
  cell("mode", ModeOf(trial.spec.contender));
  cell("threads", test.job.threads);
  cell("ops", test.job.ops);
  cell("seed", test.job.seed);
  cell("parameters", fmt::to_string(fmt::join(parameters, " ")));
  cell("heap_bytes", test.heap_bytes);
  cell("heap_percent", test.heap_percent);
  cell("flags", fmt::to_string(fmt::join(test.flags, " ")));
  cell("sanitize", FlavourName(test.flavour));
  cell("rate", test.measures.rate);
  cell("repeat", trial.spec.repeat);
  cell("status", NameOf(trial.status));
  cell("detail", trial.detail);

  // A member of an optional record.
  const auto member = [&](const char* name, const auto& record, auto field) {
    record ? cell(name, std::invoke(field, *record)) : cell(name, "");
  };
  const std::optional<Measurement>& measured = trial.measured;
  member("seconds", measured, &Measurement::seconds);
  member("cpu_seconds", measured, &Measurement::cpu_seconds);
  member("operations", measured, &Measurement::operations);
  member("operations_per_second", measured, Throughput);
  member("checksum", measured, &Measurement::checksum);
  member("peak_rss_bytes", measured, &Measurement::peak_rss_bytes);
  member("leaked_bytes", measured, &Measurement::leaked_bytes);
  member("minor_collections", measured, [](const Measurement& all) { return all.collections.minor; });
  member("full_collections", measured, [](const Measurement& all) { return all.collections.full; });

  static const Measurement kNothing;
  const Measurement& parts = measured ? *measured : kNothing;
  member("cas_attempts", parts.contention, &Contention::cas_attempts);
  member("cas_failures", parts.contention, &Contention::cas_failures);
  member("other_atomics", parts.contention, &Contention::other_atomics);
  member("locks", parts.contention, &Contention::locks);
  member("lock_waits", parts.contention, &Contention::lock_waits);
  member("refills", parts.contention, &Contention::refills);
  member("allocated_bytes", parts.fragmentation, &Fragmentation::allocated_bytes);
  member("promoted_bytes", parts.fragmentation, &Fragmentation::promoted_bytes);
  member("buffer_waste_bytes", parts.fragmentation, &Fragmentation::buffer_waste_bytes);
  member("free_bytes", parts.fragmentation, &Fragmentation::free_bytes);
  member("largest_free_bytes", parts.fragmentation, &Fragmentation::largest_free_bytes);
  member("peak_live_bytes", parts.fragmentation, &Fragmentation::peak_live_bytes);
  member("peak_held_bytes", parts.fragmentation, &Fragmentation::peak_held_bytes);
  member("latency_p50_ns", parts.latency_ns, &Percentiles::p50);
  member("latency_p99_ns", parts.latency_ns, &Percentiles::p99);
  member("latency_p999_ns", parts.latency_ns, &Percentiles::p999);
  member("latency_p9999_ns", parts.latency_ns, &Percentiles::p9999);
  member("latency_max_ns", parts.latency_ns, &Percentiles::max);
  member("pause_p50_ns", parts.pause_ns, &Percentiles::p50);
  member("pause_p99_ns", parts.pause_ns, &Percentiles::p99);
  member("pause_p999_ns", parts.pause_ns, &Percentiles::p999);
  member("pause_max_ns", parts.pause_ns, &Percentiles::max);
  member("pause_total_ns", parts.pause_ns, &Percentiles::total);
  member("host", trial.origin, &Origin::host);
  member("machine", trial.origin, &Origin::machine);
  member("build", trial.origin, &Origin::build);
}

void AppendField(std::string& csv, std::string_view text) {
  if (text.empty()) return;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula = first != 0 || std::string_view("=+-@").find(text.front()) != std::string_view::npos;
  const bool quoted = formula || text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  if (quoted) csv += formula ? "\"'" : "\"";
  for (const char letter : text) csv.append(letter == '"' ? 2 : 1, letter);
  if (quoted) csv += '"';
}

template <class Number>
  requires std::is_arithmetic_v<Number>
void AppendField(std::string& csv, Number number) {
  csv += fmt::to_string(number);
}

template <class Number>
void AppendField(std::string& csv, const std::optional<Number>& number) {
  if (number) AppendField(csv, *number);
}

}  // namespace

std::string RenderCsv(std::span<const Results> all) {
  std::string csv;
  const auto end_row = [&] { csv.replace(csv.size() - 1, 1, "\r\n"); };
  Columns({}, [&](const char* name, const auto& /*value*/) { csv.append(name) += ','; });
  end_row();
  for (const Results& results : all) {
    for (const Trial& trial : results.trials) {
      Columns(trial, [&](const char* /*name*/, const auto& value) {
        AppendField(csv, value);
        csv += ',';
      });
      end_row();
    }
  }
  return csv;
}

}  // namespace heaphammer
