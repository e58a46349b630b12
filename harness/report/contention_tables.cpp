#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/detail_rows.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

std::vector<Row> ContentionRows(const Series& series, const Case& /*test*/) {
  const Measurement& measured = series.typical();
  if (!measured.contention) return {{{}, "it does not report its contention"}};
  const Contention& contention = *measured.contention;
  const auto per_1000 = [&](std::uint64_t count) {
    return OrDash(measured.allocations, [&](std::uint64_t all) { return Rounded(1000 * Share(count, all)); });
  };
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const ContendedSite& site) {
    rows.push_back({{name, Abbreviated(site.attempts), per_1000(site.attempts), Abbreviated(site.failures),
                     Percent(Share(site.failures, site.attempts)), OrDash(site.wait_ns, Milliseconds)}});
  };
  add("all", {"", contention.shared_operations(), contention.cas_failures.value_or(0) + contention.lock_waits});
  if (!contention.cas_attempts) rows.back().remark = "locks only: it does not count its atomic operations";
  for (const ContendedSite& site : contention.cas_sites) add("  CAS " + site.name, site);
  if (const std::uint64_t others = contention.other_atomics.value_or(0)) add("  other atomics", {"", others});
  for (const ContendedSite& site : contention.mutexes) add("  lock " + site.name, site);
  if (contention.locks > 0 && contention.mutexes.empty()) add("  lock", {"", contention.locks, contention.lock_waits});
  return rows;
}

std::vector<Row> SchedulingRows(const Series& series, const Case& /*test*/) {
  const std::optional<Scheduling>& scheduling = series.typical().scheduling;
  if (!scheduling) return {};
  const auto two_places = [](double value) { return fmt::format("{:.2f}", value); };
  std::vector<std::string_view> flags;
  if (scheduling->oversubscribed) flags.emplace_back("more threads than cores");
  if (!scheduling->overlapped) flags.emplace_back("the threads hardly ran at once");
  return {{{Abbreviated(scheduling->voluntary_switches), Abbreviated(scheduling->involuntary_switches),
            two_places(scheduling->running_threads), Percent(scheduling->overlap),
            OrDash(scheduling->fairness, two_places)},
           fmt::to_string(fmt::join(flags, "; "))}};
}

}  // namespace

std::vector<DetailTable> ContentionTables() {
  return {{"Contention",
           &Measures::contention,
           {{"site", "A shared word or a lock", false},
            {"count", "Atomic read-modify-writes on it, or acquisitions of it"},
            {"per 1000 allocs", "That count for each thousand allocations, which carries over to larger machines"},
            {"contended", "Compare-and-swaps that failed, or acquisitions that found the lock taken"},
            {"share", "Those as a share of the count"},
            {"wait ms", "Time asleep on the lock, all threads together"}},
           ContentionRows},
          {"Threads",
           &Measures::contention,
           {{"slept", "Voluntary context switches of the workload's threads"},
            {"preempted", "Involuntary ones"},
            {"running", "How many of the threads were on a core, on average"},
            {"overlap", "The share of the pass in which every thread had started and none had ended"},
            {"fairness", "The fastest thread's time over the slowest's"}},
           SchedulingRows}};
}

}  // namespace heaphammer
