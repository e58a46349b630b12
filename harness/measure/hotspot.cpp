#include "harness/measure/hotspot.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/child/histogram.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kNsPerMs = 1'000'000;

// These add options to every JVM, and the last overrides even the command line. They are emptied for all that run here.
constexpr std::array<const char*, 3> kOptionVariables = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};

// How the lines start in which a JVM that failed says that the kernel refused it memory or a thread.
constexpr std::array<std::string_view, 12> kRefusalOpenings = {
    "# There is insufficient memory for the Java Runtime Environment",
    "Cannot create VM thread",
    "Cannot create worker GC thread",
    "Could not allocate ",
    "Could not create ConcurrentMarkThread",
    "Could not create G1ServiceThread",
    "Could not reserve ",
    "Failed to allocate initial ",
    "Failed to create worker thread",
    "Failed to reserve ",
    "Unable to allocate ",
    "java.lang.OutOfMemoryError: unable to create native thread"};

// Likewise for a heap that is full: with ExitOnOutOfMemoryError, and as a stack trace without it.
constexpr std::array<std::string_view, 2> kOutOfMemoryOpenings = {"Terminating due to java.lang.OutOfMemoryError",
                                                                  "java.lang.OutOfMemoryError"};

constexpr std::array<std::string_view, 2> kBadOptionOpenings = {"Error: Could not create the Java Virtual Machine",
                                                                "Error occurred during initialization of VM"};

// A line on standard error at the end of each safepoint, stamped by the clock of System.nanoTime.
constexpr const char* kSafepointLog = "-Xlog:safepoint:stderr:timenanos";

// As a pause of the generational heap does, it runs from the request to stop until the threads may go on.
struct JvmPause {
  std::uint64_t end_ns = 0;
  std::uint64_t reaching_ns = 0;
  std::uint64_t total_ns = 0;
};

std::optional<JvmPause> ParseSafepoint(const std::string& line) {
  const auto number_after = [&](std::string_view label, std::uint64_t& number) {
    const std::size_t at = line.find(label);
    return at != std::string::npos &&
           std::from_chars(line.data() + at + label.size(), line.data() + line.size(), number).ec == std::errc{};
  };
  JvmPause safepoint;
  const bool is_one = line.find("ns] Safepoint \"") != std::string::npos && number_after("[", safepoint.end_ns) &&
                      number_after("Reaching safepoint: ", safepoint.reaching_ns) &&
                      number_after("Total: ", safepoint.total_ns);
  return is_one ? std::optional(safepoint) : std::nullopt;
}

// Of the safepoints that began during the timed pass.
void ReportSafepoints(const std::string& log, Measurement& measured) {
  std::vector<std::uint64_t> totals_ns;
  std::vector<std::uint64_t> reaching_ns;
  std::istringstream stream(log);
  for (std::string line; std::getline(stream, line);) {
    const std::optional<JvmPause> safepoint = ParseSafepoint(line);
    if (!safepoint) continue;
    const std::uint64_t start_ns = safepoint->end_ns - safepoint->total_ns;
    if (start_ns < measured.start_ns || static_cast<double>(start_ns - measured.start_ns) > measured.seconds * 1e9)
      continue;
    totals_ns.push_back(safepoint->total_ns);
    reaching_ns.push_back(safepoint->reaching_ns);
  }
  measured.pause_ns = PercentilesOf(totals_ns);
  measured.safepoint_ns = PercentilesOf(reaching_ns);
}

using Lines = std::vector<std::string>;

// Without empty lines, safepoints, and the acknowledgements of option variables, which come even for an empty one.
Lines LinesOfJvm(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty() && !line.starts_with("Picked up ") && !line.starts_with("NOTE: Picked up ") &&
        !ParseSafepoint(line))
      lines.push_back(line);
  }
  return lines;
}

std::string TextOfLines(const Lines& lines) { return lines.empty() ? "" : fmt::format("{}\n", fmt::join(lines, "\n")); }

// A log may mention anything, so only the start of a line counts.
std::optional<std::string> LineOpeningWith(const Lines& lines, std::span<const std::string_view> openings) {
  for (const std::string& line : lines) {
    if (std::ranges::any_of(openings, [&](std::string_view opening) { return line.starts_with(opening); })) return line;
  }
  return std::nullopt;
}

// The JVM's words on a limit of the machine that it met.
std::optional<std::string> LimitMetBy(const ProcessResult& jvm) {
  const Lines said = LinesOfJvm(jvm.errors + "\n" + jvm.output);
  // It carries on without a compiler's or a collector's thread, and its time is then not the collector's.
  for (const std::string& line : said) {
    if (const std::size_t at = line.find("Failed to start thread "); at != std::string::npos) return line.substr(at);
  }
  return jvm.ok() ? std::nullopt : LineOpeningWith(said, kRefusalOpenings);
}

// Absent unless `line` is the nine numbers that Main.java prints.
std::optional<Measurement> ParseJvmResult(const std::string& line) {
  if (line.find_first_not_of("0123456789 ") != std::string::npos) return std::nullopt;
  std::istringstream numbers(line);
  Measurement measured;
  std::uint64_t minor_ms = 0;
  std::uint64_t full_ms = 0;
  numbers >> measured.seconds >> measured.cpu_seconds >> measured.checksum >> measured.collections.minor >> minor_ms >>
      measured.collections.full >> full_ms >> measured.start_ns >> measured.peak_rss_bytes;
  if (!numbers || !numbers.eof()) return std::nullopt;
  measured.seconds /= 1e9;
  measured.cpu_seconds /= 1e9;
  measured.peak_rss_bytes *= kKiB;
  measured.collections.minor_ns = minor_ms * kNsPerMs;
  measured.collections.full_ns = full_ms * kNsPerMs;
  return measured;
}

// Logs may come before the result and after it.
std::optional<Trial> FindJvmResult(const TrialSpec& spec, const ProcessResult& jvm) {
  Lines lines = LinesOfJvm(jvm.output);
  for (auto line = lines.end(); line != lines.begin();) {
    std::optional<Measurement> measured = ParseJvmResult(*--line);
    if (!measured) continue;
    measured->operations = CountOperations(spec.test.job);
    ReportSafepoints(jvm.errors, *measured);
    measured->cores = UsableCores();
    lines.erase(line);
    return Trial{.spec = spec, .log = TextOfLines(lines), .measured = measured};
  }
  return std::nullopt;
}

// Absent if the JVM names no cause, as when it crashes.
std::optional<Trial> ExplainJvmFailure(const TrialSpec& spec, const ProcessResult& jvm) {
  Lines said = LinesOfJvm(jvm.errors + "\n" + jvm.output);
  if (LineOpeningWith(said, kOutOfMemoryOpenings)) {
    return Trial{spec, TrialStatus::kOutOfMemory,
                 fmt::format("a heap of {} is too small", FormatSize(spec.test.heap_bytes))};
  }
  const std::optional<std::string> verdict = LineOpeningWith(said, kBadOptionOpenings);
  if (!verdict) return std::nullopt;
  std::erase(said, *verdict);
  return Trial{spec, TrialStatus::kUnsupported,
               "this JVM refuses the options: " + (said.empty() ? *verdict : said.front())};
}

// `defined` is the environment of a definition, which may choose the JDK and set the option variables openly.
Command JdkCommand(std::string_view tool, std::vector<std::string> arguments, const Environment& defined) {
  const char* const home = defined.contains("JAVA_HOME") ? defined.at("JAVA_HOME").c_str() : std::getenv("JAVA_HOME");
  arguments.insert(arguments.begin(),
                   home != nullptr && *home != 0 ? fmt::format("{}/bin/{}", home, tool) : std::string(tool));
  Command command = {.arguments = std::move(arguments), .environment = defined};
  for (const char* variable : kOptionVariables) command.environment.try_emplace(variable, "");
  return command;
}

// Returns the first line of its output.
std::string RunJdkTool(std::string_view tool, std::vector<std::string> arguments, const Environment& defined = {}) {
  const ProcessResult result = RunProcess(JdkCommand(tool, std::move(arguments), defined));
  if (const auto limit = LimitMetBy(result)) {
    throw std::runtime_error(fmt::format("{} cannot run within this machine's limits: {}", tool, *limit));
  }
  const Lines said = LinesOfJvm(result.ok() ? result.output : result.errors + "\n" + result.output);
  std::string first = said.empty() ? "" : said.front();
  if (result.ok()) return first;
  throw std::invalid_argument("the hotspot baselines need a JDK 17 or later on PATH or in JAVA_HOME: " + first);
}

const std::string& WorkloadsJar() {
  const auto compile = [] {
    std::set<std::string> sources;
    for (const auto& entry : std::filesystem::directory_iterator(SharePath("peers"))) {
      if (entry.path().extension() == ".java") sources.insert(entry.path());
    }
    std::string key = RunJdkTool("javac", {"--version"});
    for (const std::string& source : sources) key += ReadWholeFile(source);
    return CachedFile(key, ".jar", [&](const std::filesystem::path& jar) {
      const std::string classes = jar.string() + ".classes";
      std::vector<std::string> arguments = {"--release", "17", "-d", classes};
      arguments.insert(arguments.end(), sources.begin(), sources.end());
      RunJdkTool("javac", std::move(arguments));
      RunJdkTool("jar", {"--create", "--file", jar, "-C", classes, "."});
      std::filesystem::remove_all(classes);
    });
  };
  static const std::string kJar = compile();
  return kJar;
}

}  // namespace

std::span<const HotSpot> HotSpots() {
  static const std::vector<HotSpot> kHotSpots = {
      {"hotspot-g1", "G1", {"-XX:+UseG1GC"}},
      {"hotspot-g1-compact", "G1 with 8-byte headers; JDK 25", {"-XX:+UseG1GC", "-XX:+UseCompactObjectHeaders"}},
      {"hotspot-parallel",
       "Parallel, half the heap young",
       {"-XX:+UseParallelGC", "-XX:+UseCondCardMark", "-XX:NewRatio=1"}},
      {"hotspot-parallel-compact",
       "the same with 8-byte headers; JDK 25",
       {"-XX:+UseParallelGC", "-XX:+UseCondCardMark", "-XX:NewRatio=1", "-XX:+UseCompactObjectHeaders"}},
      {"hotspot-serial", "Serial, half the heap young", {"-XX:+UseSerialGC", "-XX:+UseCondCardMark", "-XX:NewRatio=1"}},
      {"hotspot-serial-compact",
       "the same with 8-byte headers; JDK 25",
       {"-XX:+UseSerialGC", "-XX:+UseCondCardMark", "-XX:NewRatio=1", "-XX:+UseCompactObjectHeaders"}},
      {"hotspot-serial-small",
       "Serial, 8 MiB young, 8-byte headers; JDK 25",
       {"-XX:+UseSerialGC", "-Xmn8m", "-XX:+UseCompactObjectHeaders"}},
  };
  return kHotSpots;
}

const HotSpot* FindHotSpot(std::string_view name) {
  const auto found = std::ranges::find(HotSpots(), name, &HotSpot::name);
  return found == HotSpots().end() ? nullptr : &*found;
}

bool HotSpotHasWorkload(std::string_view workload) {
  const auto found = std::ranges::find(Workloads(), workload, &WorkloadInfo::name);
  return found != Workloads().end() && found->family != Family::kOther;
}

std::string DescribeHotSpot(const HotSpot& hotspot, const Environment& defined) {
  WorkloadsJar();
  std::string description = fmt::format("{} {} -XX:+UseTransparentHugePages",
                                        RunJdkTool("java", {"--version"}, defined), fmt::join(hotspot.flags, " "));
  for (const char* variable : kOptionVariables) {
    const char* const options = std::getenv(variable);
    if (options != nullptr && *options != 0 && !defined.contains(variable))
      description += fmt::format(", ignoring {}", variable);
  }
  return description;
}

Trial RunOnHotSpot(const HotSpot& hotspot, const TrialSpec& spec, std::chrono::milliseconds timeout) {
  const Case& test = spec.test;
  std::vector<std::string> words = {fmt::format("-Xms{}", test.heap_bytes), fmt::format("-Xmx{}", test.heap_bytes),
                                    "-XX:+UseTransparentHugePages",         "-XX:+ExitOnOutOfMemoryError",
                                    "-XX:+DisplayVMOutputToStderr",         fmt::format("-Dseed={}", test.job.seed)};
  words.insert(words.end(), hotspot.flags.begin(), hotspot.flags.end());
  words.insert(words.end(), test.flags.begin(), test.flags.end());
  for (const auto& [name, value] : test.job.parameters) words.push_back(fmt::format("-D{}={}", name, value));
  words.insert(words.end(), {kSafepointLog, "-cp", WorkloadsJar(), "Main", test.job.workload,
                             std::to_string(test.job.threads), std::to_string(test.job.ops)});
  Command command = JdkCommand("java", std::move(words), spec.contender.environment);
  command.timeout = timeout;
  command.most_error_bytes = command.most_output_bytes;  // Or the longest pause might be cut out.
  return JudgeJvm(spec, RunProcess(command));
}

Trial JudgeJvm(const TrialSpec& spec, const ProcessResult& jvm) {
  if (const auto limit = LimitMetBy(jvm)) {
    return {spec, TrialStatus::kMachineFault, "the JVM met a limit of the machine: " + *limit};
  }
  if (auto trial = jvm.ok() ? FindJvmResult(spec, jvm) : ExplainJvmFailure(spec, jvm)) return *trial;
  ProcessResult ended = jvm;
  ended.errors = TextOfLines(LinesOfJvm(jvm.errors));
  return JudgeChild(spec, ended, "");
}

}  // namespace heaphammer
