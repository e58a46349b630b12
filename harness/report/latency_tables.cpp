#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/report/detail_rows.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// An open loop that ends further behind than this was asked for more than it can do.
constexpr double kLeastShareOfRate = 0.95;

using PercentilesIn = std::function<std::optional<Percentiles>(const Measurement&)>;

// "35 ns", "1.20 us", "12.3 ms", "4.00 s".
std::string Duration(std::uint64_t ns) {
  if (ns < 1000) return fmt::format("{} ns", ns);
  const auto value = static_cast<double>(ns);
  if (value < 1e6) return Rounded(value / 1e3) + " us";
  return value < 1e9 ? Rounded(value / 1e6) + " ms" : Rounded(value / 1e9) + " s";
}

std::optional<std::uint64_t> MedianOf(const auto& all, auto value_of) {
  std::vector<std::uint64_t> values;
  for (const auto& one : all) {
    if (const std::optional<std::uint64_t> value = std::invoke(value_of, one)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void AddPercentileRow(std::vector<Row>& rows, const Series& series, const std::string& name, const PercentilesIn& in) {
  std::vector<Percentiles> repeats;
  for (const Measurement& measured : series.good) {
    if (const std::optional<Percentiles> found = in(measured)) repeats.push_back(*found);
  }
  if (repeats.empty()) return;
  const auto cell = [&](auto member) { return OrDash(MedianOf(repeats, member), Duration); };
  rows.push_back({{name, OrDash(MedianOf(repeats, &Percentiles::count), Abbreviated), cell(&Percentiles::p50),
                   cell(&Percentiles::p90), cell(&Percentiles::p99), cell(&Percentiles::p999),
                   cell(&Percentiles::p9999), Duration(std::ranges::max(repeats, {}, &Percentiles::max).max)}});
}

std::vector<Row> LatencyRows(const Series& series, const Case& test) {
  const std::optional<LatencyDetail>& typical = series.typical().latency;
  if (!typical) return {{{}, "its allocations cannot be timed one by one"}};
  const std::uint64_t rate = test.measures.rate;
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, std::optional<Percentiles> LatencyDetail::* path) {
    AddPercentileRow(rows, series, name,
                     [path](const Measurement& measured) { return measured.latency.value_or(LatencyDetail{}).*path; });
  };
  AddPercentileRow(rows, series, rate != 0 ? "from when due" : "allocation", &Measurement::latency_ns);
  add("allocation", &LatencyDetail::service_ns);
  add("  fast path", &LatencyDetail::fast_ns);
  add("  refill", &LatencyDetail::refill_ns);
  add("  collection", &LatencyDetail::collection_ns);
  add("release", &LatencyDetail::release_ns);
  if (rows.empty()) return rows;
  std::string& remark = rows.front().remark = fmt::format("the timer's {} included", Duration(typical->timer_ns));
  if (rate == 0) return rows;
  const std::uint64_t achieved = typical->achieved_rate.value_or(0);
  remark += Share(achieved, rate) >= kLeastShareOfRate ? fmt::format("; {} a second", Abbreviated(rate))
                                                       : fmt::format("; FELL BEHIND at {} of {} a second: lower --rate",
                                                                     Abbreviated(achieved), Abbreviated(rate));
  return rows;
}

std::vector<Row> PauseRows(const Series& series, const Case& /*test*/) {
  std::vector<Row> rows;
  AddPercentileRow(rows, series, "pause", &Measurement::pause_ns);
  AddPercentileRow(rows, series, "  to safepoint", &Measurement::safepoint_ns);
  return rows;
}

std::vector<Row> UtilisationRows(const Series& series, const Case& /*test*/) {
  const Measurement& typical = series.typical();
  if (!typical.utilisation) return {};
  Row row;
  for (const std::uint64_t window_us : {1'000, 10'000, 100'000, 1'000'000}) {
    const auto minimum = [&](const Measurement& measured) -> std::optional<std::uint64_t> {
      const Utilisation curve = measured.utilisation.value_or(Utilisation{});
      const std::size_t at = std::ranges::find(curve.window_us, window_us) - curve.window_us.begin();
      if (at == curve.window_us.size() || at >= curve.minimum_permille.size()) return std::nullopt;
      return curve.minimum_permille[at];
    };
    row.cells.push_back(
        OrDash(MedianOf(series.good, minimum), [](std::uint64_t permille) { return Percent(Share(permille, 1000)); }));
  }
  row.cells.push_back(
      Percent(1 - static_cast<double>(typical.pause_ns.value_or(Percentiles{}).total) / 1e9 / typical.seconds));
  return {row};
}

}  // namespace

std::vector<DetailTable> LatencyTables() {
  const std::vector<Heading> percentiles = {{"of", "What was timed. An indented row is part of the one above", false},
                                            {"count", "How many there were"},
                                            {"p50", "Each percentile is the median of the repeats"},
                                            {"p90", "One in 10 took longer"},
                                            {"p99", "One in 100 took longer"},
                                            {"p99.9", "One in 1,000 took longer"},
                                            {"p99.99", "One in 10,000 took longer"},
                                            {"max", "The longest in any repeat"}};
  return {{"Latency", &Measures::latency, percentiles, LatencyRows},
          {"Pauses", &Measures::latency, percentiles, PauseRows},
          {"Minimum mutator utilisation",
           &Measures::latency,
           {{"1 ms", "The share outside pauses of the worst window of this length"},
            {"10 ms", "The same for 10 ms"},
            {"100 ms", "The same for 100 ms"},
            {"1 s", "The same for a second; a dash if the pass was shorter"},
            {"whole", "The share of the whole pass outside pauses"}},
           UtilisationRows}};
}

}  // namespace heaphammer
