#include "harness/measure/flavour.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "allocators/platform/suggestion.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer {
namespace {

constexpr std::array<std::string_view, 3> kFlavourNames = {"none", "thread", "address"};
constexpr int kSanitizerExitCode = 66;

void BuildOnRequest(std::string_view program, Flavour flavour) {
  const char* builder = std::getenv("HEAPHAMMER_BUILDER");
  if (builder == nullptr) return;
  fmt::print(stderr, "heaphammer: bringing the {} flavour up to date; the first time takes a minute or so\n",
             FlavourName(flavour));
  const ProcessResult built = RunProcess({{builder, std::string(FlavourName(flavour)), std::string(program)}});
  if (!built.ok()) {
    throw std::runtime_error(fmt::format("the {} flavour did not build:\n{}", FlavourName(flavour), built.errors));
  }
}

}  // namespace

Flavour ParseFlavour(std::string_view text) {
  const auto found = std::ranges::find(kFlavourNames, text);
  if (found == kFlavourNames.end()) {
    throw std::invalid_argument(
        fmt::format("unknown sanitizer '{}'{}; use thread, address or none", text, DidYouMean(text, kFlavourNames)));
  }
  return static_cast<Flavour>(found - kFlavourNames.begin());
}

std::string_view FlavourName(Flavour flavour) { return kFlavourNames[static_cast<std::size_t>(flavour)]; }

std::vector<std::string> CompilerFlagsFor(Flavour flavour) {
  if (flavour == Flavour::kPlain) return ShippingFlags();
  const char* const sanitizers = flavour == Flavour::kThread ? "-fsanitize=thread" : "-fsanitize=address,undefined";
  return {"-O1", "-g", "-fPIC", "-pthread", "-fno-omit-frame-pointer", "-fno-sanitize-recover=all", sanitizers};
}

Command ChildCommand(std::string_view program, Flavour flavour) {
  Command command;
  std::filesystem::path path = LibexecPath(program);
  if (flavour != Flavour::kPlain) {
    BuildOnRequest(program, flavour);
    path = LibexecPath(FlavourName(flavour)) / program;
    // The last value of an option wins, so the user's other options survive.
    for (const char* variable : {"TSAN_OPTIONS", "ASAN_OPTIONS", "UBSAN_OPTIONS"}) {
      const char* users = std::getenv(variable);
      command.environment[variable] =
          fmt::format("{}:halt_on_error=1:exitcode={}", users != nullptr ? users : "", kSanitizerExitCode);
    }
    // ThreadSanitizer drops a race whose earlier access has left its thread's history. Each unit is 256 KiB a thread.
    command.environment["TSAN_OPTIONS"].insert(0, "history_size=64:");
  }
  if (!std::filesystem::exists(path)) {
    throw std::invalid_argument(fmt::format("{} is missing; scripts/heaphammer builds it", path.string()));
  }
  command.arguments = {path.string()};
  return command;
}

// The phrases are those of the sanitizers' runtimes, in releases 18 to 22.
std::optional<std::string> WhySanitizerCannotRun(const ProcessResult& result) {
  if (result.ok()) return std::nullopt;
  const auto says = [&](std::string_view phrase) { return result.errors.find(phrase) != std::string::npos; };
  // When a library lies where its shadow memory belongs, ThreadSanitizer starts again with address randomisation off.
  if (says("ThreadSanitizer") &&
      (says("ADDR_NO_RANDOMIZE") || says("memory layout is incompatible") || says("incompatible memory layout"))) {
    return "ThreadSanitizer cannot start with this machine's layout of addresses; set vm.mmap_rnd_bits=28 on the host, "
           "or let the container call personality(2)";
  }
  if (says("LeakSanitizer has encountered a fatal error")) {
    return "the leak check needs ptrace(2), which a debugger holds or the container refuses; set "
           "ASAN_OPTIONS=detect_leaks=0 to do without it";
  }
  return std::nullopt;
}

std::optional<std::string> SanitizerFinding(const ProcessResult& result) {
  if (const auto why = WhySanitizerCannotRun(result)) throw std::system_error(EPERM, std::generic_category(), *why);
  if (result.exit_code != kSanitizerExitCode) return std::nullopt;
  constexpr std::string_view kLabel = "SUMMARY: ";
  const std::size_t label = result.errors.find(kLabel);
  const std::size_t begin = label == std::string::npos ? 0 : label + kLabel.size();
  return result.errors.substr(begin, result.errors.find('\n', begin) - begin);
}

}  // namespace heaphammer
