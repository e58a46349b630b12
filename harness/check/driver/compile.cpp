#include "harness/check/driver/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <sstream>

#include "allocators/backends/catalog.h"
#include "allocators/platform/cores.h"
#include "harness/check/driver/compile_bitcode.h"
#include "harness/check/driver/compile_progress.h"
#include "harness/check/driver/inconclusive.h"
#include "harness/check/instrument/request.h"
#include "harness/check/model/codec.h"
#include "harness/check/model/hook_abi.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

// Changes whenever the installed file does.
std::string StampOf(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file))
    throw Inconclusive(fmt::format("{} is missing; install heaphammer again", file.string()));
  return fmt::format("{} {} {}", file.string(), std::filesystem::file_size(file),
                     std::filesystem::last_write_time(file).time_since_epoch().count());
}

std::vector<std::string> StandInsOf(const std::filesystem::path& worker) {
  std::ifstream symbols(CachedFile(StampOf(worker), ".symbols", [&](const std::filesystem::path& output) {
    const ProcessResult result = RunCompilingTool(
        {.arguments = {LlvmTool("llvm-nm"), "--dynamic", "--defined-only", "--just-symbol-name", worker}});
    if (!result.ok() || !(std::ofstream(output) << result.output << std::flush)) {
      throw Inconclusive(
          fmt::format("cannot list the symbols of {} in {}; make room there, or install heaphammer again\n{}",
                      worker.string(), output.parent_path().string(), result.errors));
    }
  }));
  std::vector<std::string> names;
  for (std::string symbol; symbols >> symbol;) {
    if (symbol.starts_with(kStandInPrefix)) names.push_back(symbol.substr(kStandInPrefix.size()));
  }
  return names;
}

std::vector<InstrumentRequest::Unit> CompileAll(const std::vector<CompileUnit>& units, CompileProgress& progress) {
  std::vector<InstrumentRequest::Unit> compiled(units.size());
  std::vector<std::exception_ptr> failures(units.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < units.size(); index = next++) {
      const std::filesystem::path& source = units[index].source;
      try {
        progress.Begin(fmt::format("compiling {} ({} of {})", source.filename().string(), index + 1, units.size()));
        compiled[index] = {.source = source, .bitcode = CompileToBitcode(units[index])};
      } catch (...) {
        failures[index] = std::current_exception();
        next = units.size();
      }
    }
  };
  std::vector<std::future<void>> helpers(std::min<std::size_t>(units.size(), UsableCores()) - 1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  helpers.clear();
  // Units are begun in order, so the first that fails is the same on every run.
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return compiled;
}

// `stamp` covers any input whose name does not change with its contents.
Instrumented RunInstrumenter(InstrumentRequest request, const std::filesystem::path& worker, CompileProgress& progress,
                             const std::string& stamp = {}) {
  progress.Begin("instrumenting " + request.name);
  request.stand_ins = StandInsOf(worker);
  request.linker = LlvmTool("clang++");
  const std::filesystem::path program = LibexecPath("check-instrument");
  const std::string input = Encode(request);
  const std::filesystem::path image = CachedFile(StampOf(program) + stamp + input, ".so", [&](const auto& output) {
    const ProcessResult result = RunCompilingTool({.arguments = {program, output}, .input = input});
    if (result.exit_code == kSourcesUnusable) throw std::invalid_argument(result.errors);
    if (result.exit_code == kSourcesInconclusive) throw Inconclusive(result.errors);
    if (!result.ok()) throw Inconclusive(fmt::format("cannot instrument {}: {}", request.name, result.errors));
  });
  const std::string contents = (std::ostringstream() << std::ifstream(image).rdbuf()).str();
  try {
    auto instrumented = Decode<Instrumented>(std::string_view(contents).substr(contents.rfind('\n') + 1));
    instrumented.image.path = image;
    return instrumented;
  } catch (const std::invalid_argument&) {
    throw Inconclusive(fmt::format("{} is damaged; delete it and try again", image.string()));
  }
}

// A refused process, thread or file is a limit of the machine, and says nothing of the sources.
template <class Build>
Instrumented WithProgress(const Build& build) {
  try {
    CompileProgress progress;
    return build(progress);
  } catch (const std::system_error& error) {
    throw Inconclusive(fmt::format(
        "cannot compile: {}; allow more processes (ulimit -u), memory (ulimit -v) or open files (ulimit -n)",
        error.what()));
  }
}

}  // namespace

Instrumented Instrument(const Sources& sources) { return InstrumentFor(LibexecPath("check-plain"), sources); }

Instrumented InstrumentFor(const std::filesystem::path& worker, const Sources& sources) {
  return WithProgress([&](CompileProgress& progress) {
    const std::vector<CompileUnit> units = UnitsOf(sources);
    const std::filesystem::path& first = sources.files.front();
    return RunInstrumenter({.name = first.string() + (sources.files.size() > 1 ? " with the other files" : ""),
                            .units = CompileAll(units, progress),
                            .is_whole_build = IsCompilationDatabase(first),
                            .prefix = sources.prefix},
                           worker, progress);
  });
}

Instrumented InstrumentBuiltIn(std::string_view backend, bool releasing) {
  const BackendInfo* info = FindBackend(backend);
  if (info == nullptr || (releasing && info->make_releasing == nullptr)) {
    throw std::invalid_argument(
        fmt::format("there is no built-in backend {}{}", backend, releasing ? " that releases" : ""));
  }
  return WithProgress([&](CompileProgress& progress) {
    const std::filesystem::path bitcode = SharePath("check/backends.bc");
    const auto index = static_cast<std::uint64_t>(info - BuiltInBackends().data());
    return RunInstrumenter(
        {.name = std::string(backend),
         .units = {{.source = "the built-in backends", .bitcode = bitcode}},
         .constants = {{"heaphammer_backend_index", index}, {"heaphammer_backend_releases", releasing}},
         .omitted = releasing ? std::vector<std::string>() : std::vector<std::string>{"hh_release"}},
        LibexecPath("check-plain"), progress, StampOf(bitcode));
  });
}

}  // namespace heaphammer::check
