#include "harness/record/description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "workloads/trace/overhead.h"
#include "workloads/trace/profile.h"

namespace heaphammer::record {
namespace {

using trace::Histogram;

double Share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

double BytesPerEvent(const trace::Trace& trace) {
  std::uint64_t bytes = 0;
  for (const trace::Extent& chunk : trace.process().chunks) bytes += chunk.bytes;
  return Share(bytes, trace.process().events);
}

// The command is the recorded program's text, and must not drive the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

std::string RowOf(std::string_view label, const Histogram::Bin& bin, const trace::Profile& profile) {
  constexpr double kBarLetters = 40;
  const double share = Share(bin.blocks, profile.blocks());
  const std::string bar(static_cast<std::size_t>(share * kBarLetters), '#');
  return fmt::format("{:>16} {:>12} {:>8.1f}% {:>8.1f}%{}{}\n", label, bin.blocks, 100 * share,
                     100 * Share(bin.bytes, profile.allocated_bytes), bar.empty() ? "" : "  ", bar);
}

std::string TableOf(std::string_view heading, const Histogram& histogram, const trace::Profile& profile) {
  std::string text = fmt::format("\n{:>16} {:>12} {:>9} {:>9}\n", heading, "blocks", "of blocks", "of bytes");
  for (std::size_t i = 0; i < histogram.bins.size(); ++i) {
    if (histogram.bins[i].blocks > 0) text += RowOf(FormatSize(std::uint64_t{1} << i), histogram.bins[i], profile);
  }
  return text;
}

nlohmann::ordered_json BinsOf(const Histogram& histogram) {
  auto bins = nlohmann::ordered_json::array();
  for (std::size_t i = 0; i < histogram.bins.size(); ++i) {
    const auto [blocks, bytes] = histogram.bins[i];
    if (blocks > 0) bins.push_back({{"up_to", std::uint64_t{1} << i}, {"blocks", blocks}, {"bytes", bytes}});
  }
  return bins;
}

double Seconds(std::uint64_t us) { return static_cast<double>(us) / 1e6; }

nlohmann::ordered_json SecondsOrNull(std::uint64_t us) {
  return us == 0 ? nlohmann::ordered_json() : nlohmann::ordered_json(Seconds(us));
}

std::string OnOtherProcesses(const trace::Trace& trace) {
  if (trace.processes().size() == 1) return "";
  std::uint64_t events = 0;
  for (const trace::Process& process : trace.processes()) events += process.events;
  return fmt::format("A replay is of one process of the {}: @{} has {:.3g}% of their events.\n",
                     trace.processes().size(), trace.chosen() + 1, 100 * Share(trace.process().events, events));
}

std::string OnProcessorTime(const trace::Trace& trace) {
  const trace::Process& process = trace.process();
  if (trace.version() == 1) return "A trace of format 1 lacks the program's processor time; record it again.\n";
  if (process.cpu_us == 0) return "The process ended before its processor time could be read.\n";
  const std::string of_command = trace.command_cpu_us() == 0
                                     ? ""
                                     : fmt::format(", and the whole command {:.3g} s", Seconds(trace.command_cpu_us()));
  return fmt::format("The process took {:.3g} s of processor time, {:.0f} ns for each event{}.\n",
                     Seconds(process.cpu_us), 1000 * Share(process.cpu_us, process.events), of_command);
}

std::string OnAllocatorsShare(const trace::Process& process, const ReplayCost& cost) {
  if (process.cpu_us == 0) return "";
  const double share = cost.malloc_cpu_seconds / Seconds(process.cpu_us);
  const std::string replay = fmt::format("A replay on this command's malloc takes {:.3g} s", cost.malloc_cpu_seconds);
  if (share >= 1) return replay + ", more than the process did, so it cannot tell the allocator's share.\n";
  return fmt::format("{}, {:.1f}% of the process's time. Calls that cost nothing would make it {:.2f}x as fast.\n",
                     replay, 100 * share, 1 / (1 - share));
}

std::string OnUntouchedMemory(const trace::Process& process, const trace::Profile& profile) {
  if (process.resident_limit_bytes == 0 || profile.peak_live_bytes <= process.resident_limit_bytes) return "";
  return fmt::format(
      "The process had {} MiB live and at most {} MiB resident. A replay writes every page, so it will take more "
      "memory and time.\n",
      profile.peak_live_bytes / kMiB, (process.resident_limit_bytes + kMiB - 1) / kMiB);
}

}  // namespace

std::string DescribeScope(const trace::Trace& trace) {
  return OnOtherProcesses(trace) + OnProcessorTime(trace) +
         "A replay times the allocator's calls alone; `heaphammer run -- COMMAND` times the program itself.\n";
}

ReplayCost MeasureReplayCost(const std::string& name) {
  const trace::Script& script = trace::Script::Of(name);
  const trace::ScriptSummary& summary = script.summary();
  ReserveThreads(summary.replayers);
  return {summary.replayers, summary.operations, summary.waits, ReplayOverheadNs(script),
          ReplayCpuSecondsOnMalloc(script)};
}

std::string DescribeAsText(const trace::Trace& trace, const std::optional<ReplayCost>& cost) {
  const trace::Profile profile = ProfileOf(trace);
  std::string text = fmt::format("  {:<7} {:>8} {:>12}  command\n", "process", "pid", "events");
  for (std::size_t i = 0; i < trace.processes().size(); ++i) {
    const trace::Process& process = trace.processes()[i];
    text += fmt::format("{} @{:<6} {:>8} {:>12}  {}\n", i == trace.chosen() ? '*' : ' ', i + 1, process.pid,
                        process.events, Printable(process.command));
  }
  text += "\n" + DescribeScope(trace);
  if (cost) text += OnAllocatorsShare(trace.process(), *cost);
  text += OnUntouchedMemory(trace.process(), profile) + "\n";
  const auto line = [&](std::string_view label, std::uint64_t count, const std::string& remark = "") {
    text += fmt::format("{:<16} {:>12}{}\n", label, count, remark);
  };
  line("events", trace.process().events, fmt::format("  {:.3g} bytes each in the file", BytesPerEvent(trace)));
  line("threads", profile.threads);
  line("allocations", profile.allocations,
       fmt::format("  {} zeroed, {} aligned", profile.zeroed_allocations, profile.aligned_allocations));
  line("reallocations", profile.reallocations);
  line("frees", profile.frees, fmt::format("  and {} of unknown blocks, left out", trace.process().unknown_frees));
  line("cross-thread", profile.cross_thread_blocks,
       fmt::format("  {:.1f}% of frees and reallocations",
                   100 * Share(profile.cross_thread_blocks, profile.ended_blocks())));
  line("allocated bytes", profile.allocated_bytes);
  line("peak live bytes", profile.peak_live_bytes);
  line("peak live blocks", profile.peak_live_blocks);
  if (cost) {
    line("replay threads", cost->threads);
    line("replay ops", cost->operations, fmt::format("  {:.2f} ns each with no allocator", cost->overhead_ns));
    line("replay waits", cost->waits);
  }
  text += TableOf("size up to", profile.sizes, profile);
  text += TableOf("lifetime up to", profile.lifetimes, profile);
  text += RowOf("never freed", profile.never_freed, profile);
  return text + "\nA lifetime is the number of blocks made during a block's life, itself included.\n";
}

std::string DescribeAsJson(const trace::Trace& trace, const std::optional<ReplayCost>& cost) {
  const trace::Profile profile = ProfileOf(trace);
  auto processes = nlohmann::ordered_json::array();
  for (const trace::Process& process : trace.processes()) {
    processes.push_back({{"process", processes.size() + 1},
                         {"pid", process.pid},
                         {"events", process.events},
                         {"cpu_seconds", SecondsOrNull(process.cpu_us)},
                         {"command", process.command}});
  }
  nlohmann::ordered_json description = {
      {"format", trace.version()},
      {"processes", processes},
      {"process", trace.chosen() + 1},
      {"events", trace.process().events},
      {"cpu_seconds", SecondsOrNull(trace.process().cpu_us)},
      {"command_cpu_seconds", SecondsOrNull(trace.command_cpu_us())},
      {"bytes_per_event", BytesPerEvent(trace)},
      {"threads", profile.threads},
      {"allocations", profile.allocations},
      {"zeroed_allocations", profile.zeroed_allocations},
      {"aligned_allocations", profile.aligned_allocations},
      {"reallocations", profile.reallocations},
      {"frees", profile.frees},
      {"unknown_frees", trace.process().unknown_frees},
      {"cross_thread_blocks", profile.cross_thread_blocks},
      {"cross_thread_share", Share(profile.cross_thread_blocks, profile.ended_blocks())},
      {"allocated_bytes", profile.allocated_bytes},
      {"peak_live_bytes", profile.peak_live_bytes},
      {"peak_live_blocks", profile.peak_live_blocks},
      {"never_freed", {{"blocks", profile.never_freed.blocks}, {"bytes", profile.never_freed.bytes}}},
      {"sizes", BinsOf(profile.sizes)},
      {"lifetimes", BinsOf(profile.lifetimes)}};
  if (cost) {
    description["replay"] = {{"threads", cost->threads},
                             {"operations", cost->operations},
                             {"waits", cost->waits},
                             {"overhead_ns", cost->overhead_ns},
                             {"malloc_cpu_seconds", cost->malloc_cpu_seconds}};
  }
  return description.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace heaphammer::record
