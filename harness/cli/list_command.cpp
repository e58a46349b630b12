#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "allocators/backends/catalog.h"
#include "allocators/heap/flags.h"
#include "harness/cli/commands.h"
#include "harness/measure/baselines.h"
#include "harness/measure/contenders.h"
#include "harness/measure/hotspot.h"
#include "harness/sweep/sweep_file.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

void ListFamily(Family family, std::string_view heading) {
  fmt::print("\n {}\n", heading);
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.family != family) continue;
    fmt::print("  {:14}{}\n  {:14}stresses {}; --ops {}\n", workload.name, workload.operation, "", workload.stresses,
               workload.default_ops);
    for (const Parameter& parameter : workload.parameters) {
      fmt::print("  {:14}--set {}={}: {}\n", "", parameter.name, parameter.default_value, parameter.meaning);
    }
  }
}

void ListWorkloads() {
  fmt::print("Workloads (--workload), and what one operation is\n");
  ListFamily(Family::kReference, "Reference workloads, the default: little but allocation");
  ListFamily(Family::kOrdinary, "Ordinary programs: real work between allocations");
  ListFamily(Family::kOther, "Others: each shows one effect");
  fmt::print("\n Your own\n");
  for (const WorkloadInfo* from_file :
       {&SourceWorkload(), &scenario::Workload::Info(), &TraceWorkload(), &CommandWorkload()}) {
    fmt::print("  {:14}{}\n  {:14}stresses {}\n", from_file->name, from_file->operation, "", from_file->stresses);
  }
}

void ListBackend(std::string_view name, std::string_view standing, std::string_view summary) {
  std::vector<std::string_view> regimes;
  for (const Reclaim reclaim : RegimesOf(name)) regimes.push_back(NameOf(reclaim));
  fmt::print("  {:14}{:17}{:11}{}\n", name, fmt::to_string(fmt::join(regimes, ", ")), standing, summary);
}

void ListBackends() {
  fmt::print("\nBackends (--backend), with their regimes (--reclaim; the first is the default)\n");
  for (const BackendInfo& backend : BuiltInBackends()) {
    ListBackend(backend.name, backend.progress == Progress::kLockFree ? "lock-free" : "blocking", backend.summary);
  }
  fmt::print("\nBaselines (--backend)\n");
  for (const Baseline& baseline : Baselines()) {
    if (IsInstalled(baseline)) {
      ListBackend(baseline.name, "installed", baseline.summary);
    } else {
      ListBackend(baseline.name, "missing", fmt::format("{}; install {}", baseline.summary, baseline.package));
    }
  }
  fmt::print(
      "\nYour own (--backend)\n  {:14}a plugin or a malloc, compiled here\n  {:14}a built plugin, or a malloc to "
      "preload\n  {:14}either, as a git revision has it\n",
      "FILE.c, .cpp", "FILE.so", "FILE@REVISION");
  fmt::print(
      "\nHotSpot (--backend), for reference workloads and ordinary programs, with a JDK on PATH or in JAVA_HOME\n");
  for (const HotSpot& hotspot : HotSpots()) fmt::print("  {:26}{}\n", hotspot.name, hotspot.summary);
}

void ListFlags() {
  fmt::print("\nHeap flags, with their defaults\n");
  for (const Flag& flag : HeapFlags()) fmt::print("  {:38}{}\n", flag.Usage(), flag.help);
}

void ListPresets() {
  fmt::print("\nPresets (sweep NAME)\n");
  for (const std::string& name : PresetNames()) {
    std::string opening_comment;
    std::getline(std::ifstream(PresetFile(name)).ignore(2), opening_comment);
    fmt::print("  {:16}{}\n", name, opening_comment);
  }
}

}  // namespace

void AddListCommand(CLI::App& app, ExitStatus& /*status*/) {
  CLI::App* command = app.add_subcommand("list", "Show the workloads, backends, baselines, heap flags and presets");
  command->footer("Example: heaphammer list");
  command->callback([] {
    ListWorkloads();
    ListBackends();
    ListFlags();
    ListPresets();
  });
}

}  // namespace heaphammer
