#include "harness/doctor/software.h"

#include <fmt/core.h>

#include <functional>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"
#include "workloads/catalog.h"

namespace heaphammer::doctor {
namespace {

constexpr std::chrono::seconds kPatience(60);

// A race, and then a use after free.
constexpr const char* kFaultyProgram = R"(
#include <pthread.h>
#include <stdlib.h>
int written, raced;
void* Write(void* unused) {
  raced = 1;
  __atomic_store_n(&written, 1, __ATOMIC_RELAXED);
  return unused;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, Write, NULL);
  while (!__atomic_load_n(&written, __ATOMIC_RELAXED)) {}
  raced = 2;
  pthread_join(thread, NULL);
  char* block = malloc(1);
  free(block);
  return *block;
})";

std::string FirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

// `use` returns a description of what it used, or throws.
Diagnosis Attempt(const std::string& topic, Health if_it_throws, const std::function<std::string()>& use) {
  try {
    return {topic, Health::kOk, use()};
  } catch (const std::exception& error) {
    std::string why = error.what();
    if (const std::size_t lead = why.find(":\n"); lead != std::string::npos) why[lead + 1] = ' ';
    return {topic, if_it_throws, FirstLine(why)};
  }
}

// Returns the conditions of a short trial, which include the library and options of a baseline.
Conditions RunShortTrial(const std::string& backend, Flavour flavour = Flavour::kPlain) {
  Job job = DefaultJob(FindWorkload("churn"));
  job.ops = 10'000;
  const TrialSpec spec = {.test = {.job = job, .heap_bytes = 64 * kMiB, .flavour = flavour},
                          .contender = {.backend = backend, .reclaim = RegimesOf(backend).front()}};
  TrialRunner runner({&spec, 1}, kPatience);
  const Trial trial = runner.Run(spec);
  if (!trial.ok()) throw std::runtime_error(fmt::format("a trial gave {}: {}", NameOf(trial.status), trial.detail));
  return runner.conditions();
}

void RequirePlantedFaultCaught(Flavour flavour) {
  const std::string option = fmt::format("-fsanitize={}", FlavourName(flavour));
  const std::string failure = fmt::format("cannot build with {} (libclang-rt-{}-dev)", option, __clang_major__);
  const std::filesystem::path program =
      CachedFile(option + __clang_version__ + kFaultyProgram, ".probe", [&](const std::filesystem::path& output) {
        RunLlvmTool("clang", {option, "-x", "c", "-", "-o", output}, failure, kFaultyProgram);
      });
  const ProcessResult run = RunProcess({.arguments = {program}, .timeout = kPatience});
  if (const auto why = WhySanitizerCannotRun(run)) throw std::runtime_error(*why);
  if (run.errors.find(flavour == Flavour::kThread ? "data race" : "heap-use-after-free") != std::string::npos) return;
  throw std::runtime_error("a planted fault was not reported" + (run.errors.empty() ? "" : ": " + run.errors));
}

}  // namespace

Diagnosis DiagnoseHeap() {
  return Attempt("heap", Health::kFailed, [] {
    RunShortTrial("tlab");
    return LibexecPath("trial").string();
  });
}

Diagnosis DiagnoseBaseline(const Baseline& baseline) {
  const std::string name(baseline.name);
  if (!IsInstalled(baseline)) {
    return {name, name == kReferenceBaseline ? Health::kFailed : Health::kAbsent,
            fmt::format("install {}{}", baseline.package, baseline.collects ? ", then build again" : "")};
  }
  return Attempt(name, Health::kFailed, [&] { return RunShortTrial(name).at(name); });
}

Diagnosis DiagnoseJdk() {
  return Attempt("hotspot", Health::kAbsent, [] {
    const std::string release_and_flags = RunShortTrial("hotspot-serial").at("hotspot-serial");
    return release_and_flags.substr(0, release_and_flags.find(" -XX:"));
  });
}

Diagnosis DiagnoseLlvm() {
  return Attempt("llvm", Health::kFailed, [] {
    const std::string failure = fmt::format("plugins and check need clang-{0} and llvm-{0}", __clang_major__);
    for (const char* const tool : {"clang", "llvm-nm", "llvm-objdump", "llvm-symbolizer"}) {
      RunLlvmTool(tool, {"--version"}, failure);
    }
    return FirstLine(RunLlvmTool("clang++", {"--version"}, failure));
  });
}

Diagnosis DiagnoseGnuplot() {
  const ProcessResult run = RunProcess({.arguments = {"gnuplot", "--version"}});
  if (run.ok()) return {"gnuplot", Health::kOk, FirstLine(run.output)};
  return {"gnuplot", Health::kAbsent, "install gnuplot-nox for the figures in reports"};
}

Diagnosis DiagnoseSanitizer(Flavour flavour) {
  const bool built = std::filesystem::exists(LibexecPath(FlavourName(flavour)) / "trial");
  const std::string topic = fmt::format("{} sanitizer", FlavourName(flavour));
  Diagnosis diagnosis = Attempt(topic, Health::kFailed, [&] {
    RequirePlantedFaultCaught(flavour);
    if (built) RunShortTrial("tlab", flavour);
    return "catches a planted fault, and runs the heap";
  });
  if (built || diagnosis.health != Health::kOk) return diagnosis;
  return {topic, Health::kAbsent,
          "catches a planted fault, but the flavour for --sanitize is not built; scripts/heaphammer builds it on first "
          "use"};
}

}  // namespace heaphammer::doctor
