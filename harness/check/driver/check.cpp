#include "harness/check/driver/check.h"

#include <fmt/core.h>

#include "allocators/backends/catalog.h"
#include "allocators/platform/suggestion.h"
#include "harness/check/driver/binary_check.h"
#include "harness/check/driver/compile.h"
#include "harness/check/driver/compile_units.h"
#include "harness/check/driver/inconclusive.h"
#include "harness/check/driver/source_check.h"
#include "harness/measure/baselines.h"
#include "harness/support/compile_cache.h"

namespace heaphammer::check {
namespace {

// A backend that can also serve a workload that releases is checked in both its forms.
std::vector<Instrumented> InstrumentForms(const BackendInfo& backend) {
  const bool always_releases = backend.make_releasing == backend.make;
  std::vector<Instrumented> forms = {InstrumentBuiltIn(backend.name, always_releases)};
  if (backend.make_releasing != nullptr && !always_releases) forms.push_back(InstrumentBuiltIn(backend.name, true));
  return forms;
}

Verdict CheckSubject(const Request& request, const AcceptedFindings& accepted) {
  const std::filesystem::path file = request.subject;
  if (IsSourceFile(file) || IsCompilationDatabase(file)) {
    Sources sources = {{file}, request.flags, request.prefix};
    sources.files.insert(sources.files.end(), request.more_sources.begin(), request.more_sources.end());
    return CheckSource(request, {Instrument(sources)}, accepted);
  }

  const BackendInfo* const backend = FindBackend(request.subject);
  const Baseline* const baseline = FindBaseline(request.subject);
  const bool is_library = file.extension() == ".so" || file.filename().string().find(".so.") != std::string::npos;
  if (backend == nullptr && baseline == nullptr && !is_library) {
    std::vector<std::string_view> names;
    for (const BackendInfo& known : BuiltInBackends()) names.push_back(known.name);
    for (const Baseline& known : Baselines()) names.push_back(known.name);
    throw std::invalid_argument(fmt::format(
        "'{}'{} is no backend or baseline (see heaphammer list), and no .c, .cpp, .so or compile_commands.json file",
        request.subject, DidYouMean(request.subject, names)));
  }
  if (!request.more_sources.empty() || !request.flags.empty()) {
    throw std::invalid_argument(
        fmt::format("{} is not source, so it is checked alone and takes no compiler flags; '{}' is too much",
                    request.subject, (request.flags.empty() ? request.more_sources : request.flags).front()));
  }
  if (backend != nullptr) return CheckSource(request, InstrumentForms(*backend), accepted);
  if (baseline != nullptr && baseline->collects) {
    throw std::invalid_argument(
        fmt::format("{} is a collector that stops the world; check takes a malloc", baseline->name));
  }
  if (baseline != nullptr) return CheckBinary(request, RequireLibrary(*baseline));
  if (!std::filesystem::is_regular_file(file)) throw std::invalid_argument(request.subject + ": no such file");
  return CheckBinary(request, std::filesystem::absolute(file));
}

}  // namespace

Verdict Check(const Request& request) {
  Request own = request;
  own.keep_going |= request.accept.has_value();
  AcceptedFindings accepted;
  if (request.accept) accepted.Read(*request.accept, /*may_be_missing=*/request.update);
  Verdict verdict;
  try {
    verdict = CheckSubject(own, accepted);
  } catch (...) {
    verdict.notes = {ExplainLimit(std::current_exception())};
  }
  verdict.kept_going = own.keep_going;
  if (request.update) accepted.Update(*request.accept, verdict);
  if (request.accept) accepted.Apply(verdict);
  return verdict;
}

}  // namespace heaphammer::check
