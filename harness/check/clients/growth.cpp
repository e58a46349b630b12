#include "harness/check/clients/growth.h"

#include <fmt/core.h>

#include "harness/check/clients/ledger.h"
#include "harness/check/machine/machine.h"
#include "harness/check/machine/mappings.h"

namespace heaphammer::check {
namespace {

// Growth is a leak once it has lasted for this many calls or this many bytes, by when any cache or quarantine should be
// full. Where rounds are costly, as when each starts a thread, the bound is this much work in at least so many rounds.
constexpr std::uint64_t kCallsToLevelOff = 1 << 20;
constexpr std::uint64_t kBytesToLevelOff = 4 * kGiB;
constexpr std::uint64_t kWorkToLevelOff = 10'000'000;
constexpr std::uint64_t kRoundsToLevelOff = 4096;

// Whether a cache line that has been written still takes memory. Pages that were given back read as zeros.
bool TakesMemory(Address line) {
  return (line >= kMappedBase || IsIn(Area::kImage, line)) &&
         std::ranges::any_of(std::span(At<std::uint64_t>(line), kCacheLineBytes / kWordBytes), std::identity());
}

// A mapped page counts as one line more, so that pages which are never touched show too.
std::size_t LinesAndPagesInUse() {
  std::size_t count = memory.CountChangedLines(TakesMemory);
  for (const mappings::Mapping& mapping : mappings::All()) {
    if (mapping.begin >= kMappedBase) count += (mapping.end - mapping.begin) / kPageBytes;
  }
  return count;
}

}  // namespace

std::optional<std::string> FindGrowth(const std::function<void()>& round, std::uint64_t bytes_per_round) {
  const Ledger::Summary& ledger = Ledger::Get();
  const std::uint64_t first_call = scheduler.self().calls, first_work = machine.work();
  const std::uint64_t most_held_bytes = 2 * (ledger.held_bytes + bytes_per_round);
  std::size_t in_use = LinesAndPagesInUse(), growth = 0;
  unsigned steady_doublings = 0, flat_doublings = 0;
  bool has_served = false;
  for (std::uint64_t done = 0, rounds = 16; flat_doublings < 2; rounds *= 2) {
    const std::uint32_t served = ledger.served;
    for (; done < rounds; ++done) round();
    if (ledger.held_bytes > most_held_bytes) break;  // The live set is not steady.
    if (has_served && ledger.served == served) {
      return fmt::format("requests that were served at first are all refused after {} rounds", rounds / 2);
    }
    has_served = ledger.served != served;

    const std::size_t earlier = std::exchange(in_use, LinesAndPagesInUse());
    const std::size_t earlier_growth = std::exchange(growth, Excess(in_use, earlier));
    const bool is_steady = growth != 0 && 2 * growth >= 3 * earlier_growth;
    steady_doublings = is_steady ? steady_doublings + 1 : 0;
    flat_doublings = is_steady || growth > earlier_growth ? 0 : flat_doublings + 1;

    const bool is_costly = machine.work() - first_work >= kWorkToLevelOff;
    const bool is_long = scheduler.self().calls - first_call >= kCallsToLevelOff ||
                         (is_costly && rounds >= kRoundsToLevelOff) ||
                         (rounds >= 256 && rounds * bytes_per_round >= kBytesToLevelOff);
    if (is_long && steady_doublings >= 4) {
      return fmt::format(
          "memory keeps growing: by {} cache lines and pages from round {} to {}, and by {} from there to round {}",
          earlier_growth, rounds / 4, rounds / 2, growth, rounds);
    }
    if (is_long || (is_costly && !is_steady)) break;
  }
  return std::nullopt;
}

}  // namespace heaphammer::check
