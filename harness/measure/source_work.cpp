#include "harness/measure/source_work.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "allocators/platform/assert.h"
#include "harness/measure/machine.h"
#include "harness/measure/outcome.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"
#include "harness/support/json_text.h"
#include "harness/support/machine_fault.h"
#include "harness/support/text.h"
#include "workloads/catalog.h"
#include "workloads/loaded_workload.h"

namespace heaphammer {
namespace {

constexpr const char* kExportingProgram = "trial-exporting";
constexpr std::chrono::seconds kLongestAnswer(60);

// The flags are those of the built-in workloads. Binding at once keeps the loader out of calls that save every
// register.
std::filesystem::path CompileWorkload(const std::string& file, Flavour flavour) {
  if (!std::filesystem::is_regular_file(file)) throw std::invalid_argument(fmt::format("{}: no such file", file));
  std::vector<std::string> flags = CompilerFlagsFor(flavour);
  flags.emplace_back(flavour != Flavour::kPlain || kChecked ? "-DHEAPHAMMER_CHECKED" : "-DNDEBUG");
  flags.insert(flags.end(), {"-shared", "-falign-functions=64", "-fno-plt", "-fvisibility=hidden",
                             "-fvisibility-inlines-hidden", "-Wl,-z,now", "-I", IncludePath(), "-include",
                             "harness/measure/child/workload_prelude.h", "-include", std::filesystem::absolute(file)});
  try {
    return CompileCached(IncludePath() / "harness/measure/child/workload_library.cpp", flags, ".so");
  } catch (const std::invalid_argument& error) {
    const std::string_view what = error.what();
    throw std::invalid_argument(
        fmt::format("{} does not compile as a workload{}", file, what.substr(std::min(what.find(":\n"), what.size()))));
  }
}

Command ChildWith(const std::filesystem::path& library) {
  Command child = ChildCommand(kExportingProgram, Flavour::kPlain);
  child.environment[kWorkloadLibraryVariable] = library;
  return child;
}

// Throws if a limit of the machine may have ended the child, so that the user's file is not blamed for it.
void ThrowIfMachineFault(const Job& job, Trial ended, bool uses_malloc) {
  ExcuseIfLimited(ended, uses_malloc, Limits::OfThisProcess());
  if (ended.status != TrialStatus::kMachineFault) return;
  throw MachineFault(fmt::format("the machine could not run {}: {}", job.workload, ended.detail));
}

nlohmann::json Ask(const std::filesystem::path& library, const char* question, const Job& job,
                   std::chrono::milliseconds timeout) {
  Command child = ChildWith(library);
  child.arguments.emplace_back(question);
  child.input = FormatTrial({{{job}, {}}});
  child.timeout = timeout;
  const ProcessResult result = RunUndisturbed(child);
  if (result.ok() && nlohmann::json::accept(result.output)) return ParseJson<nlohmann::json>(result.output);
  const Trial ended = JudgeChild({}, result, "");
  ThrowIfMachineFault(job, ended, /*uses_malloc=*/false);
  throw std::invalid_argument(
      fmt::format("{}: {}", job.workload, result.exit_code == 1 ? Trimmed(result.errors) : ended.detail));
}

// What the file's Info() returned. A WorkloadInfo holds views, so this also keeps the strings that they point to.
struct Declared {
  Declared(const std::string& file, const std::filesystem::path& library)
      : said(Ask(library, "info", {file, {}}, kLongestAnswer)) {
    const auto text = [](const nlohmann::json& word) -> std::string_view { return word.get_ref<const std::string&>(); };
    declared = {text(said[0]), text(said[1]), text(said[2]), said[3], {}, said[4]};
    if (declared.default_ops == 0) throw std::invalid_argument(file + ": Info() gives no default_ops");
    for (const nlohmann::json& parameter : said[5]) {
      const std::string name = parameter[0];
      if (name.empty() || name != Lowered(name) || name.find_first_of(" ,.=") != std::string::npos) {
        throw std::invalid_argument(
            fmt::format("{}: --set could not name the parameter '{}'; use a word in lower case", file, name));
      }
      declared.parameters.push_back({text(parameter[0]), text(parameter[1]), parameter[2], parameter[3], parameter[4]});
    }
  }

  const nlohmann::json said;
  WorkloadInfo declared{};
};

class SourceWork final : Declared, public Work {
 public:
  SourceWork(const std::string& file, const std::filesystem::path& library)
      : Declared(file, library), Work(file, declared), library_(library) {}

  void Admit(const Job& job) const override {
    if (Ask(library_, "operations", job, kLongestAnswer) == 0)
      throw std::invalid_argument(name() + ": Operations() is 0");
  }
  std::string Fingerprint(FileWatch& watch) const override { return watch.Add(library_); }
  std::string trial_program() const override { return kExportingProgram; }
  void PutUnder(Command& child, Flavour flavour) const override {
    child.environment[kWorkloadLibraryVariable] =
        flavour == Flavour::kPlain ? library_ : CompileWorkload(name(), flavour);
  }

  std::optional<std::uint64_t> RunReference(const Job& job, std::chrono::milliseconds timeout) const override {
    const std::uint64_t checksum = RunAlone(job, timeout);
    const nlohmann::json expected = Ask(library_, "expected", job, timeout);
    const std::uint64_t second = expected.is_null() ? RunAlone(job, timeout) : expected.get<std::uint64_t>();
    if (checksum != second) {
      throw std::invalid_argument(fmt::format("{} gives the checksum {} with no allocator under test, but {} {}",
                                              name(), checksum,
                                              expected.is_null() ? "on a second run" : "Expected() says", second));
    }
    return checksum;
  }

 private:
  // Uses the system's malloc if the workload can free, since a missing root does no harm there, and otherwise tlab.
  std::uint64_t RunAlone(const Job& job, std::chrono::milliseconds timeout) const {
    const bool frees = info().needs == Needs::kNothing;
    TrialSpec spec = {{job, DefaultHeapBytes(job)}, frees ? Contender{"glibc", Reclaim::kFree} : Contender{"tlab"}};
    Command child = ChildWith(library_);
    child.timeout = timeout;
    for (;; spec.test.heap_bytes = std::min(4 * spec.test.heap_bytes, HeapOptions::kMaxHeapBytes)) {
      child.input = FormatTrial({spec});
      const Trial trial = JudgeChild(spec, RunUndisturbed(child), "");
      if (trial.ok()) return trial.measured->checksum;
      if (!frees && trial.status == TrialStatus::kOutOfMemory && spec.test.heap_bytes < HeapOptions::kMaxHeapBytes)
        continue;
      ThrowIfMachineFault(job, trial, /*uses_malloc=*/frees);
      throw std::invalid_argument(fmt::format("{} fails by itself, on {}: {}: {}", name(), spec.contender.backend,
                                              NameOf(trial.status), trial.detail));
    }
  }

  std::filesystem::path library_;
};

nlohmann::json Answer(std::string_view question, const Job& job) {
  if (question == "operations") return LoadWorkload(job)->Operations();
  if (question == "expected") {
    const std::optional<std::uint64_t> sum = LoadWorkload(job)->ExpectedSum(job.threads);
    return sum ? nlohmann::json(*sum) : nlohmann::json();
  }
  const WorkloadInfo info = LoadWorkloadInfo();
  nlohmann::json parameters = nlohmann::json::array();
  for (const Parameter& one : info.parameters)
    parameters.push_back({one.name, one.meaning, one.default_value, one.min, one.max});
  return {info.name, info.operation, info.stresses, info.default_ops, info.needs, parameters};
}

}  // namespace

std::unique_ptr<Work> MakeSourceWork(const std::string& file) {
  return std::make_unique<SourceWork>(file, CompileWorkload(file, Flavour::kPlain));
}

int AnswerAboutWorkload(std::string_view question) {
  std::FILE* const result = TakeStandardOutput();
  try {
    fmt::print(result, "{}\n", DumpJson(Answer(question, ParseTrial(ReadWholeFile("/dev/stdin")).spec.test.job)));
    return std::fflush(result) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace heaphammer
