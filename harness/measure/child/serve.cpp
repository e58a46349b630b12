#include <fmt/core.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>
#include <system_error>

#include "allocators/backends/catalog.h"
#include "allocators/backends/plugin.h"
#include "allocators/heap/events.h"
#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/baselines.h"
#include "harness/measure/child/subjects.h"
#include "harness/measure/machine.h"
#include "harness/measure/outcome.h"
#include "harness/measure/user_allocator.h"

// Null unless the program runs under AddressSanitizer. At a leak it prints a report and ends the process.
extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace heaphammer {
namespace {

// A definition has been expanded, so what is left is a baseline or a file.
bool IsMalloc(const std::string& backend) {
  const Baseline* baseline = FindBaseline(backend);
  return baseline != nullptr ? !baseline->collects
                             : FindBackend(backend) == nullptr && !UserAllocator::PluginOfThisChild();
}

std::string TooSmall(const TrialSpec& spec) {
  return fmt::format("a heap of {} is too small", FormatSize(spec.test.heap_bytes));
}

Trial Attempt(const TrialSpec& spec, Measurement (*measure)(const TrialSpec&)) {
  // Unless the allocator under test also serves operator new, its failure is no sign of a heap too small.
  if (!IsMalloc(spec.contender.backend)) {
    std::set_new_handler([] { throw std::system_error(ENOMEM, std::generic_category(), "the harness's own memory"); });
  }
  try {
    ReserveThreads(spec.test.job.threads);
    Measurement measured = measure(spec);
    measured.peak_rss_bytes = PeakResidentBytes();
    measured.cores = UsableCores();
    measured.malloc_library = ServingMalloc();
    return {.spec = spec, .measured = measured};
  } catch (const ExplainedOutOfMemory& error) {
    return {spec, TrialStatus::kOutOfMemory, fmt::format("{}; {}", TooSmall(spec), error.what())};
  } catch (const std::bad_alloc&) {
    return {spec, TrialStatus::kOutOfMemory,
            IsMalloc(spec.contender.backend) ? "malloc returned null" : TooSmall(spec)};
  } catch (const UnsupportedSizeError& error) {
    return {spec, TrialStatus::kUnsupported, error.what()};
  } catch (const UnsupportedError& error) {
    return {spec, TrialStatus::kUnsupported, error.what()};
  } catch (const BadBlockError& error) {
    return {spec, TrialStatus::kWrongResult, error.what()};
  } catch (const std::system_error& error) {
    return {spec, TrialStatus::kMachineFault, error.what()};
  }
}

// oneTBB calls std::terminate, and gives no reason, when the kernel refuses it a thread.
void ExplainRefusedThreads() {
  static const std::terminate_handler kUsual = std::set_terminate([] {
    pthread_t probe{};
    if (pthread_create(&probe, nullptr, [](void*) -> void* { return nullptr; }, nullptr) == 0) kUsual();
    std::fputs(kThreadRefused, stderr);
    std::_Exit(1);
  });
}

// hh_destroy and hh_detach are optional, and a plugin that lacks one is never asked to free its own state.
bool MayKeepMemory() {
  const auto library = UserAllocator::PluginOfThisChild();
  if (!library) return false;
  const Plugin plugin = Plugin::Load(*library);
  return plugin.destroy == nullptr || (plugin.attach != nullptr && plugin.detach == nullptr);
}

std::string Headed(const std::string& log, const TrialSpec& spec) {
  if (log.empty()) return log;
  return fmt::format("# {} x{} on {}, trial {}\n{}", spec.test.job.workload, spec.test.job.threads,
                     spec.contender.backend, spec.repeat + 1, log);
}

}  // namespace

std::ostringstream& TrialLog() {
  static std::ostringstream log;
  return log;
}

int ServeTrial(Measurement (*measure)(const TrialSpec&)) {
  // If the machine runs out of memory, the kernel should end this process and not one of the user's.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  ExplainRefusedThreads();
  std::FILE* const result = TakeStandardOutput();
  try {
    Trial trial = Attempt(ParseTrial(ReadWholeFile("/dev/stdin")).spec, measure);
    trial.log = Headed(TrialLog().str(), trial.spec);
    fmt::print(result, "{}\n", FormatTrial(trial));
    // _Exit would skip the leak check. A trial that failed was cut short, and has its own cause to report.
    if (__lsan_do_leak_check != nullptr && trial.ok() && !MayKeepMemory()) __lsan_do_leak_check();
    // Static destructors would have oneTBB's last worker free its tables, which ThreadSanitizer takes for a race.
    std::_Exit(std::fflush(result) == 0 ? 0 : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace heaphammer
