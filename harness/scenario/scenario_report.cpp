#include "harness/scenario/scenario_report.h"

#include <fmt/core.h>

#include <iostream>

#include "harness/report/wording.h"
#include "harness/scenario/collection_story.h"
#include "harness/scenario/json_report.h"

namespace heaphammer {
namespace {

// Prints each event as it happens.
class Narrator : public scenario::Observer {
 public:
  explicit Narrator(const HeapOptions& options) : options_(options) {}

  void OnCollections(std::uint32_t line, std::span<const Collection> collections) override {
    for (const Collection& collection : collections) {
      fmt::print("line {}: {} collection: {}", line, scenario::WordFor(collection.kind),
                 TellCollection(collection, options_));
    }
  }

  void OnProbe(std::uint32_t line, std::string_view subject, const scenario::Probe& probe) override {
    using enum scenario::Probe::State;
    fmt::print("line {}: {} is {}{}\n", line, subject, probe.state == kFrame ? "in the frame" : NameOf(probe.state),
               probe.state == kYoung ? fmt::format(", age {}", probe.age) : "");
  }

  void OnRemark(std::uint32_t line, scenario::Remark kind, const std::string& text) override {
    if (kind == scenario::Remark::kPrint) return fmt::print("line {}: {}\n", line, text);
    fmt::print("line {}: {}{}{}\n", line, NameOf(kind), kind == scenario::Remark::kHistogram ? "\n" : " ", text);
  }

 private:
  const HeapOptions& options_;
};

void PrintHeading(const HeapOptions& options, scenario::Regime regime) {
  const std::string heap = Amount(UsableHeapBytes(options));
  if (regime == scenario::Regime::kCounting) {
    return fmt::print("Heap of {} on {}, under reference counting: `gc` does nothing.\n\n", heap, options.backend);
  }
  const SpaceSizes sizes = FixedSizes(options);
  fmt::print("Heap of {}: Eden {}, survivors {} each, old {}. Policy: {}.\n\n", heap, Amount(sizes.eden_bytes),
             Amount(sizes.survivor_bytes), Amount(sizes.old_bytes),
             options.policy == Policy::kHotSpot ? "hotspot" : "textbook");
}

void PrintSites(const std::vector<scenario::Site>& sites) {
  constexpr std::array kVerdicts = {"on the heap", "in the frame", "replaced by its fields"};
  for (const scenario::Site& site : sites) {
    fmt::print("line {}: new {} in {}: {}: {}\n", site.line, site.type, site.method,
               kVerdicts[static_cast<std::size_t>(site.placement)], site.reason);
  }
  if (!sites.empty()) fmt::print("\n");
}

void PrintSummary(const scenario::TracingSummary& summary) {
  const HeapStats& stats = summary.stats;
  fmt::print("\nCollections: {} minor and {} full", stats.minor_collections, stats.full_collections);
  if (stats.pauses > 0) {
    fmt::print(", in {} of {} ms in all; the longest took {} ms", Counted(stats.pauses, "pause"),
               Milliseconds(stats.total_pause_ns), Milliseconds(stats.longest_pause_ns));
  }
  fmt::print(".\n");
  if (stats.minor_collections > 0) {
    fmt::print("Scavenges copied {}, of which {} was promoted.\n", Amount(stats.copied_bytes),
               Amount(stats.promoted_bytes));
  }
  fmt::print("In use at the end: Eden {}, survivors {}, old {}.\n", Amount(stats.usage.eden.used_bytes),
             Amount(stats.usage.from.used_bytes + stats.usage.to.used_bytes), Amount(stats.usage.old.used_bytes));
  if (!summary.diagnosis.empty()) fmt::print("{}\n", summary.diagnosis);
}

void PrintSummary(const scenario::CountingSummary& summary) {
  fmt::print("\nCounting released {} ({}) along the way.\n", Counted(summary.released_objects, "object"),
             Amount(summary.released_bytes));
  if (summary.leaked_objects == 0) return fmt::print("Nothing leaked.\n");
  fmt::print("Leaked: with every root let go, cycles still hold {} ({}), which tracing would free.\n{}\n",
             Counted(summary.leaked_objects, "object"), Amount(summary.leaked_bytes), summary.leaked_histogram);
}

}  // namespace

void ReportScenario(const ScenarioRequest& request) {
  scenario::Program program = scenario::Load(request.file);
  HeapOptions options = scenario::OptionsFor(program, request.flags, request.options);
  const std::vector sites = scenario::PlaceObjects(program, {options.escape_analysis, options.eliminate_allocations});
  if (request.json) {
    options.diagnostics.log = &std::cerr;
    scenario::Transcript transcript;
    const scenario::Outcome outcome = scenario::Run(program, options, request.regime, transcript);
    return PrintScenarioJson(sites, transcript, outcome);
  }
  PrintHeading(options, request.regime);
  PrintSites(sites);
  Narrator narrator(options);
  const scenario::Outcome outcome = scenario::Run(program, options, request.regime, narrator);
  if (outcome.out_of_memory) {
    fmt::print("line {}: OutOfMemoryError, and the scenario stops ({})\n", outcome.out_of_memory->line,
               outcome.out_of_memory->message);
  }
  if (outcome.tracing) PrintSummary(*outcome.tracing);
  if (outcome.counting) PrintSummary(*outcome.counting);
}

}  // namespace heaphammer
