#include "harness/measure/hotspot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kNsPerMs = 1'000'000;

std::string JdkTool(std::string_view tool) {
  const char* const home = std::getenv("JAVA_HOME");
  return home != nullptr && *home != 0 ? fmt::format("{}/bin/{}", home, tool) : std::string(tool);
}

std::string RunJdkTool(std::string_view tool, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), JdkTool(tool));
  const ProcessResult result = RunProcess({.arguments = std::move(arguments)});
  if (result.ok()) return result.output;
  throw std::invalid_argument(fmt::format("the hotspot baselines need a JDK 17 or later on PATH or in JAVA_HOME: {}",
                                          result.errors.substr(0, result.errors.find('\n'))));
}

const std::string& JvmRelease() {
  static const std::string kVersion = RunJdkTool("java", {"--version"});
  static const std::string kRelease = kVersion.substr(0, kVersion.find('\n'));
  return kRelease;
}

const std::string& ReferenceJar() {
  const auto compile = [] {
    const std::filesystem::path source = SharePath("peers/Reference.java");
    return CachedFile(JvmRelease() + ReadWholeFile(source), ".jar", [&](const std::filesystem::path& jar) {
      const std::string classes = jar.string() + ".classes";
      RunJdkTool("javac", {"-d", classes, source});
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
      {"hotspot-parallel", "Parallel, half the heap young", {"-XX:+UseParallelGC", "-XX:+UseCondCardMark"}, true},
      {"hotspot-parallel-compact",
       "the same with 8-byte headers; JDK 25",
       {"-XX:+UseParallelGC", "-XX:+UseCondCardMark", "-XX:+UseCompactObjectHeaders"},
       true},
      {"hotspot-serial", "Serial, half the heap young", {"-XX:+UseSerialGC", "-XX:+UseCondCardMark"}, true},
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
  return workload == "churn" || workload == "mixed" || workload == "trees" || workload == "cache";
}

std::string DescribeHotSpot(const HotSpot& hotspot) {
  ReferenceJar();
  return fmt::format("{} {} -XX:+UseTransparentHugePages{}", JvmRelease(), fmt::join(hotspot.flags, " "),
                     hotspot.half_young ? ", half the heap young" : "");
}

Trial RunOnHotSpot(const HotSpot& hotspot, const TrialSpec& spec, std::chrono::milliseconds timeout) {
  const Case& test = spec.test;
  std::vector<std::string> words = {JdkTool("java"),
                                    fmt::format("-Xms{}", test.heap_bytes),
                                    fmt::format("-Xmx{}", test.heap_bytes),
                                    "-XX:+UseTransparentHugePages",
                                    "-XX:+ExitOnOutOfMemoryError",
                                    "-XX:+DisplayVMOutputToStderr",
                                    fmt::format("-Dseed={}", test.job.seed)};
  if (hotspot.half_young) words.push_back(fmt::format("-Xmn{}", test.heap_bytes / 2));
  words.insert(words.end(), hotspot.flags.begin(), hotspot.flags.end());
  words.insert(words.end(), test.flags.begin(), test.flags.end());
  for (const auto& [name, value] : test.job.parameters) words.push_back(fmt::format("-D{}={}", name, value));
  words.insert(words.end(), {"-cp", ReferenceJar(), "Reference", test.job.workload, std::to_string(test.job.threads),
                             std::to_string(test.job.ops)});
  return JudgeJvm(spec, RunProcess({.arguments = std::move(words), .timeout = timeout}));
}

Trial JudgeJvm(const TrialSpec& spec, const ProcessResult& jvm) {
  const std::string said = jvm.errors + jvm.output;
  if (said.find("OutOfMemoryError") != std::string::npos) {
    return {spec, TrialStatus::kOutOfMemory,
            fmt::format("a heap of {} is too small", FormatSize(spec.test.heap_bytes))};
  }
  if (said.find("Could not create the Java Virtual Machine") != std::string::npos ||
      said.find("during initialization of VM") != std::string::npos) {
    return {spec, TrialStatus::kUnsupported, "this JVM refuses the options: " + said.substr(0, said.find('\n'))};
  }
  // A GC log may come before the result.
  const std::size_t last_line = jvm.output.rfind('\n', jvm.output.size() - 2) + 1;
  std::istringstream numbers(jvm.output.substr(last_line));
  Measurement measured = {.operations = CountOperations(spec.test.job),
                          .peak_rss_bytes = static_cast<std::uint64_t>(jvm.usage.ru_maxrss) * kKiB,
                          .cores = UsableCores()};
  std::uint64_t minor_ms = 0;
  std::uint64_t full_ms = 0;
  numbers >> measured.seconds >> measured.cpu_seconds >> measured.checksum >> measured.collections.minor >> minor_ms >>
      measured.collections.full >> full_ms;
  if (!jvm.ok() || !numbers) return JudgeChild(spec, jvm, "");
  measured.seconds /= 1e9;
  measured.cpu_seconds /= 1e9;
  measured.collections.minor_ns = minor_ms * kNsPerMs;
  measured.collections.full_ns = full_ms * kNsPerMs;
  return {.spec = spec, .log = jvm.output.substr(0, last_line), .measured = measured};
}

}  // namespace heaphammer
