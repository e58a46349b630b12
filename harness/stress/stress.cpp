#include "harness/stress/stress.h"

#include <fmt/core.h>

#include <cstring>
#include <ostream>

#include "harness/measure/user_allocator.h"

namespace heaphammer {
namespace {

constexpr int kMostStressThreads = 1024;

std::string LastLine(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

std::string CauseOf(const ProcessResult& result) {
  if (const std::optional finding = SanitizerFinding(result)) return *finding;
  const std::string said = LastLine(result.errors);
  return said.empty() ? fmt::format("it died of a signal: {}", strsignal(result.signal)) : said;
}

void ReportFailure(const StressRequest& request, const std::string& backend, const ProcessResult& result,
                   std::ostream& out) {
  out << "FAILED: " << CauseOf(result) << '\n';
  const std::string round = LastLine(result.output);
  const std::string seed = round.substr(0, round.find(' '));
  if (!round.empty()) {
    out << "  in a round with" << round.substr(seed.size()) << '\n'
        << fmt::format("  to start from that round: heaphammer stress --backend {} --threads {} --seed {}", backend,
                       request.threads, seed);
    if (request.flavour != Flavour::kPlain) out << " --sanitize " << FlavourName(request.flavour);
    if (request.fault != PlantedFault::kNone)
      out << " --plant " << kPlantedFaultNames[static_cast<std::size_t>(request.fault)];
    out << '\n';
  }
  if (SanitizerFinding(result)) out << result.errors;
}

void RequireStressable(const std::string& backend, Flavour flavour) {
  if (!NamesAllocatorFile(backend)) return Validate({.backend = backend});
  if (!UserAllocatorOf(backend, flavour).is_plugin) {
    throw std::invalid_argument(fmt::format("{} is a malloc, and only a plugin can serve the heap", backend));
  }
  if (const auto why = WhyNotSanitized(backend, flavour)) throw std::invalid_argument(backend + ": " + *why);
}

}  // namespace

ExitStatus Stress(const StressRequest& request, std::ostream& out) {
  if (request.threads < 1 || request.threads > kMostStressThreads) {
    throw std::invalid_argument(
        fmt::format("--threads is {}, but must be from 1 to {}", request.threads, kMostStressThreads));
  }
  std::vector<std::string> backends = request.backends;
  if (backends.empty()) {
    for (const BackendInfo& backend : BuiltInBackends()) backends.emplace_back(backend.name);
  }
  for (const std::string& backend : backends) RequireStressable(backend, request.flavour);

  const Command child = ChildCommand("stress", request.flavour);
  const auto share = request.budget / static_cast<int>(backends.size());
  out << fmt::format("stress: seed {}, {} threads, {:.1f} s a backend, sanitizer {}\n", request.seed, request.threads,
                     std::chrono::duration<double>(share).count(), FlavourName(request.flavour));
  ExitStatus status = ExitStatus::kFine;
  for (const std::string& backend : backends) {
    out << fmt::format("{:14}", backend + " ") << std::flush;
    Command command = child;
    command.arguments.insert(
        command.arguments.end(),
        {backend, std::to_string(request.threads), std::to_string(share.count()), std::to_string(request.seed),
         std::to_string(static_cast<int>(request.fault)), std::to_string(request.patience.count())});
    if (NamesAllocatorFile(backend)) UserAllocatorOf(backend, request.flavour).PutUnder(command);
    const ProcessResult result = RunProcess(command);
    if (result.ok()) {
      out << "clean: " << LastLine(result.output) << '\n';
    } else if (result.exit_code == static_cast<int>(ExitStatus::kInconclusive)) {
      out << "unsupported: " << LastLine(result.errors) << '\n';
      if (status == ExitStatus::kFine) status = ExitStatus::kInconclusive;
    } else {
      ReportFailure(request, backend, result, out);
      status = ExitStatus::kFinding;
    }
  }
  return status;
}

}  // namespace heaphammer
