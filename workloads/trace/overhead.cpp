#include "workloads/trace/overhead.h"

#include <algorithm>
#include <ctime>
#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/threads.h"
#include "workloads/native_memory.h"
#include "workloads/trace/replay.h"

namespace heaphammer::trace {
namespace {

struct SameBlockAllocator {
  static constexpr bool kFrees = true;
  explicit SameBlockAllocator(void* memory) : block(memory) {}

  void* Allocate(std::size_t /*bytes*/, Contents /*contents*/) const { return block; }
  void* Reallocate(void* /*former*/, std::size_t /*bytes*/) const { return block; }
  void Release(void* /*former*/, std::size_t /*bytes*/) const {}

  void* block;
};

}  // namespace

double ReplayOverheadNs(const Script& script) {
  constexpr int kPasses = 5;
  const ScriptSummary& summary = script.summary();
  const std::size_t block_bytes = AlignUp(summary.largest_block_bytes, kPageBytes);
  const Reservation blocks(block_bytes * summary.replayers, Pages::kHuge);
  std::uint64_t best_ns = UINT64_MAX;
  for (int pass = 0; pass < kPasses; ++pass) {
    const Replay replay(script);
    std::vector<std::uint64_t> starts_ns(summary.replayers);
    std::vector<std::uint64_t> ends_ns(summary.replayers);
    RunOnThreads(summary.replayers, [&](int replayer) {
      NativeMemory<SameBlockAllocator> memory(blocks.range().begin + replayer * block_bytes);
      starts_ns[replayer] = NowNs();
      // Unless it is kept, the compiler drops the checks of the stamps.
      [[maybe_unused]] const volatile std::uint64_t checksum = replay.Run(memory, replayer);
      ends_ns[replayer] = NowNs();
    });
    best_ns = std::min(best_ns, std::ranges::max(ends_ns) - std::ranges::min(starts_ns));
  }
  return static_cast<double>(best_ns) / static_cast<double>(summary.operations);
}

double ReplayCpuSecondsOnMalloc(const Script& script) {
  const Replay replay(script);
  const std::clock_t start = std::clock();
  RunOnThreads(script.summary().replayers, [&](int replayer) {
    NativeMemory<MallocAllocator> memory;
    [[maybe_unused]] const volatile std::uint64_t checksum = replay.Run(memory, replayer);
  });
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace heaphammer::trace
