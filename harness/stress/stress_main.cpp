// The child of `heaphammer stress`: stress BACKEND THREADS BUDGET_MS SEED FAULT.
// It announces each round before running it, so that its parent can say which one killed it.
#include <fmt/core.h>

#include <cstdio>

#include "allocators/platform/clock.h"
#include "harness/stress/round.h"

namespace heaphammer {
namespace {

void RunRounds(const HeapOptions& base, int threads, std::uint64_t budget_ms, std::uint64_t seed) {
  ReserveThreads(threads + 4);  // A round may ask for more collector threads than there are cores.
  const std::uint64_t deadline_ns = NowNs() + budget_ms * 1'000'000;
  RoundTotals totals;
  std::uint64_t rounds = 0;
  do {
    const std::uint64_t round_seed = seed + rounds++;
    const HeapOptions options = RandomOptions(base, round_seed);
    fmt::print("{} {}\n", round_seed, DescribeOptions(options));
    std::fflush(stdout);
    totals += RunRound(options, threads, round_seed);
  } while (NowNs() < deadline_ns);
  fmt::print(
      "{} rounds, {} operations, {} attachments; {} minor and {} full collections, {} of them on several threads; "
      "{} promotion failures, {} times out of memory\n",
      rounds, totals.operations, totals.attachments, totals.minor_collections, totals.full_collections,
      totals.shared_collections, totals.promotion_failures, totals.out_of_memory);
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    heaphammer::HeapOptions base = {.backend = arguments.at(0)};
    base.stress.fault = static_cast<heaphammer::PlantedFault>(std::stoi(arguments.at(4)));
    heaphammer::RunRounds(base, std::stoi(arguments.at(1)), std::stoull(arguments.at(2)), std::stoull(arguments.at(3)));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
