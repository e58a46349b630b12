#include "harness/scenario/scenario_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "harness/measure/heap_setup.h"
#include "harness/report/wording.h"
#include "harness/scenario/collection_story.h"
#include "harness/scenario/json_report.h"
#include "harness/scenario/step_story.h"
#include "workloads/scenario/advice.h"

namespace heaphammer {
namespace {

// Prints each event as it happens.
class Narrator : public scenario::Observer {
 public:
  Narrator(const scenario::Program& program, const HeapOptions& options) : program_(program), options_(options) {}

  void OnCollections(std::uint32_t line, std::span<const Collection> collections) override {
    for (const Collection& collection : collections) {
      StartEntry(line, fmt::format("{} collection: {}", scenario::WordFor(collection.kind),
                                   TellCollection(collection, options_)));
    }
  }

  void OnProbe(std::uint32_t line, std::string_view subject, const scenario::Probe& probe) override {
    using enum scenario::Probe::State;
    StartEntry(line, fmt::format("{} is {}{}\n", subject, probe.state == kFrame ? "in the frame" : NameOf(probe.state),
                                 probe.state == kYoung ? fmt::format(", age {}", probe.age) : ""));
  }

  void OnRemark(std::uint32_t line, scenario::Remark kind, const std::string& text) override {
    if (kind == scenario::Remark::kPrint) return StartEntry(line, text + "\n");
    StartEntry(line, fmt::format("{}{}{}\n", NameOf(kind), kind == scenario::Remark::kHistogram ? "\n" : " ", text));
  }

  // Steps of one statement share a heading, until something else comes between them or the next object begins.
  void OnStep(const scenario::Step& step) override {
    using enum scenario::Step::Kind;
    const std::string heading = step.statement + (program_.threads.size() > 1 ? ", on thread " + step.thread : "");
    if (step.repeats > 0) return StartEntry(step.line, fmt::format("{}: {}\n", heading, TellRepeats(step)));
    const bool goes_on =
        step.site == open_site_ && step.thread == open_thread_ && (!created_ || step.kind == kConstructed);
    if (!goes_on && step.kind != kProbed) StartEntry(step.line, heading + "\n");
    fmt::print("{}", TellStep(step));
    open_site_ = step.site;
    open_thread_ = step.thread;
    created_ = step.kind == kCreated || step.kind == kConstructed;
  }

 private:
  void StartEntry(std::uint32_t line, const std::string& text) {
    fmt::print("line {}: {}", line, text);
    open_site_ = nullptr;
  }

  const scenario::Program& program_;
  const HeapOptions& options_;

  // Of the last thing printed, if it was a step.
  const void* open_site_ = nullptr;
  std::string open_thread_;
  bool created_ = false;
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

void PrintNotes(const scenario::Program& program, const HeapOptions& options, std::FILE* stream) {
  if (options.collector_threads > 1 && !options.collectors.serial) {
    fmt::print(stream, "note: collector threads race, so addresses and what fits a survivor space may vary by run\n");
  }
  for (const scenario::Note& note : program.notes) fmt::print(stream, "line {}: note: {}\n", note.line, note.text);
}

void PrintSites(const std::vector<scenario::Site>& sites) {
  constexpr std::array kVerdicts = {"on the heap", "in the frame", "replaced by its fields"};
  for (const scenario::Site& site : sites) {
    fmt::print("line {}: new {} in {}: {}: {}\n", site.line, site.type, site.method,
               kVerdicts[static_cast<std::size_t>(site.placement)], site.reason);
  }
  if (!sites.empty()) fmt::print("\n");
}

void PrintCounters(const HeapStats& stats) {
  const AllocationStats& allocation = stats.allocation;
  fmt::print("Allocation took {}, {} and {}{}.\n", Counted(allocation.refills, "TLAB refill"),
             Counted(allocation.total_cas().attempts, "CAS operation"), Counted(allocation.locks, "lock"),
             allocation.refills > 0 ? ", with the handing back of unused TLAB space" : "");
  if (stats.locks.revocations + stats.locks.inflations == 0) return;
  fmt::print("Locking took {} with the world stopped, and {}.\n", Counted(stats.locks.revocations, "revocation"),
             Counted(stats.locks.inflations, "inflation"));
}

void PrintAdvice(const scenario::Program& program, const HeapOptions& options, const scenario::Outcome& outcome) {
  fmt::print("{}.\n", outcome.tracing->diagnosis);
  std::fflush(stdout);  // The new runs take a while.
  const scenario::Advice advice = scenario::TryRemedies(program, options, outcome);
  const char* const goal = outcome.out_of_memory ? "ran to the end" : "had fewer full collections";
  if (advice.remedies.empty()) return fmt::print("Run again with {} other settings, none {}.\n", advice.tried, goal);
  fmt::print("Run again with {} other settings, these {}:\n", advice.tried, goal);
  const HeapStats& stats = outcome.tracing->stats;
  for (const scenario::Remedy& remedy : advice.remedies) {
    fmt::print("    {:34}full {} -> {}, minor {} -> {}\n", fmt::format("{} ", fmt::join(remedy.flags, " ")),
               stats.full_collections, remedy.full_collections, stats.minor_collections, remedy.minor_collections);
  }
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
  if (request.steps && request.regime == scenario::Regime::kCounting) {
    throw std::invalid_argument("--steps tells the steps of the generational heap, so it needs --reclaim gc");
  }
  const scenario::RunOptions run = {.tell_steps = request.steps};
  scenario::Program program = scenario::Load(request.file);
  HeapOptions base = request.options;
  const bool flags_give_size = scenario::ApplyFlags(program, request.flags, {.heap_bytes = 0}).heap_bytes != 0;
  if (!flags_give_size) base.heap_bytes = FitDefaultHeap(base.heap_bytes);
  HeapOptions options = scenario::OptionsFor(program, request.flags, base);
  const std::vector sites = scenario::PlaceObjects(program, {options.escape_analysis, options.eliminate_allocations});
  if (request.json) {
    options.diagnostics.log = &std::cerr;
    scenario::Transcript transcript;
    const scenario::Outcome outcome = scenario::Run(program, options, request.regime, transcript, run);
    PrintNotes(program, options, stderr);
    return PrintScenarioJson(sites, transcript, outcome, request.steps);
  }
  PrintHeading(options, request.regime);
  PrintNotes(program, options, stdout);
  PrintSites(sites);
  Narrator narrator(program, options);
  const scenario::Outcome outcome = scenario::Run(program, options, request.regime, narrator, run);
  if (outcome.out_of_memory) {
    fmt::print("line {}: OutOfMemoryError, and the scenario stops ({})\n", outcome.out_of_memory->line,
               outcome.out_of_memory->message);
  }
  if (outcome.tracing) PrintSummary(*outcome.tracing);
  if (request.steps) PrintCounters(outcome.tracing->stats);
  if (outcome.tracing && !outcome.tracing->diagnosis.empty()) PrintAdvice(program, options, outcome);
  if (outcome.counting) PrintSummary(*outcome.counting);
}

}  // namespace heaphammer
