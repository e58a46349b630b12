#include "harness/check/driver/check.h"

#include <fmt/core.h>

#include "allocators/backends/catalog.h"
#include "allocators/platform/suggestion.h"
#include "harness/check/driver/binary_check.h"
#include "harness/check/driver/source_check.h"
#include "harness/measure/baselines.h"
#include "harness/support/compile_cache.h"

namespace heaphammer::check {

Verdict Check(const Request& request) {
  const std::filesystem::path file = request.subject;
  if (const BackendInfo* backend = FindBackend(request.subject)) {
    return CheckSource(request, [&] {
      std::vector<Instrumented> forms = {InstrumentBuiltIns()};
      forms[0].image.backend = backend->name;
      forms[0].image.releasing = backend->make_releasing == backend->make;
      if (backend->make_releasing != nullptr && !forms[0].image.releasing)
        forms.emplace_back(forms[0]).image.releasing = true;
      return forms;
    });
  }
  if (const Baseline* baseline = FindBaseline(request.subject)) {
    if (baseline->collects) {
      throw std::invalid_argument(
          fmt::format("{} is a collector that stops the world; check takes a malloc", baseline->name));
    }
    return CheckBinary(request, RequireLibrary(*baseline));
  }
  if (IsSourceFile(file)) return CheckSource(request, [&] { return std::vector{Instrument(file)}; });
  if (file.extension() == ".so" || file.filename().string().find(".so.") != std::string::npos) {
    if (!std::filesystem::is_regular_file(file)) throw std::invalid_argument(request.subject + ": no such file");
    return CheckBinary(request, std::filesystem::absolute(file));
  }
  std::vector<std::string_view> names;
  for (const BackendInfo& backend : BuiltInBackends()) names.push_back(backend.name);
  for (const Baseline& baseline : Baselines()) names.push_back(baseline.name);
  throw std::invalid_argument(
      fmt::format("'{}'{} is no backend or baseline (see heaphammer list), and no .c, .cpp or .so file",
                  request.subject, DidYouMean(request.subject, names)));
}

}  // namespace heaphammer::check
