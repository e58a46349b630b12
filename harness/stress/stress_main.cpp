// The child of `heaphammer stress`: stress BACKEND THREADS BUDGET_MS SEED FAULT PATIENCE_MS.
// It announces each round before running it, so that its parent can say which one killed it.
#include <fmt/core.h>

#include <cstdio>

#include "allocators/backends/plugin_backend.h"
#include "allocators/heap/events.h"
#include "allocators/platform/clock.h"
#include "harness/measure/user_allocator.h"
#include "harness/stress/round.h"
#include "harness/support/exit_status.h"

namespace heaphammer {
namespace {

// Many plugins serve only small blocks. A round in which one refuses a size is run again with such objects pretenured.
RoundTotals RunRoundOn(const Plugin& plugin, HeapOptions options, int threads, std::uint64_t seed,
                       OperationCount& progress, PlantedFault fault) {
  constexpr std::size_t kLargestTriedBytes = 64 * kKiB;
  constexpr std::size_t kSmallestTriedBytes = 32;
  options.make_backend = PluginBackend::Maker(plugin, options.object_alignment_bytes);
  while (true) {
    try {
      return RunRound(options, threads, seed, progress, fault);
    } catch (const UnsupportedSizeError&) {
      const std::size_t bytes = std::min(options.effective_pretenure_bytes() / 2, kLargestTriedBytes);
      if (bytes < kSmallestTriedBytes) throw;
      options.pretenure_bytes = bytes;
    }
  }
}

void RunRounds(const HeapOptions& base, const std::optional<Plugin>& plugin, int threads, std::uint64_t budget_ms,
               std::uint64_t seed, OperationCount& progress, PlantedFault fault) {
  ReserveThreads(threads + 4);  // A round may ask for more collector threads than there are cores.
  const std::uint64_t deadline_ns = NowNs() + budget_ms * 1'000'000;
  RoundTotals totals;
  std::uint64_t rounds = 0;
  do {
    const std::uint64_t round_seed = seed + rounds++;
    const HeapOptions options = RandomOptions(base, round_seed);
    fmt::print("{} {}\n", round_seed, DescribeOptions(options));
    std::fflush(stdout);
    totals += plugin ? RunRoundOn(*plugin, options, threads, round_seed, progress, fault)
                     : RunRound(options, threads, round_seed, progress, fault);
  } while (NowNs() < deadline_ns);
  fmt::print(
      "{} rounds, {} operations, {} attachments; {} minor and {} full collections, {} of them on several threads; "
      "{} promotion failures, {} growths of Eden, {} compactions that gave pages back, {} times out of memory\n",
      rounds, totals.operations, totals.attachments, totals.minor_collections, totals.full_collections,
      totals.shared_collections, totals.promotion_failures, totals.eden_growths, totals.page_returns,
      totals.out_of_memory);
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    heaphammer::OperationCount& progress =
        heaphammer::StartWatchdog(std::chrono::milliseconds(std::stoll(arguments.at(5))));
    heaphammer::HeapOptions base;
    std::optional<heaphammer::Plugin> plugin;
    if (const auto library = heaphammer::UserAllocator::PluginOfThisChild()) {
      plugin = heaphammer::Plugin::Load(*library);
    } else {
      base.backend = arguments.at(0);
    }
    const auto fault = static_cast<heaphammer::PlantedFault>(std::stoi(arguments.at(4)));
    heaphammer::RunRounds(base, plugin, std::stoi(arguments.at(1)), std::stoull(arguments.at(2)),
                          std::stoull(arguments.at(3)), progress, fault);
    return 0;
  } catch (const heaphammer::UnsupportedSizeError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(heaphammer::ExitStatus::kInconclusive);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
