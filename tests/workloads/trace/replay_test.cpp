#include "workloads/trace/replay.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "tests/workloads/trace/made_traces.h"
#include "workloads/heap_memory.h"
#include "workloads/native_memory.h"
#include "workloads/trace/profile.h"

namespace heaphammer::trace {
namespace {

// Returns the checksum, or rethrows what a replayer threw. Each replayer builds its M from `arguments`.
template <Memory M>
std::uint64_t ReplayOn(const Script& script, auto&... arguments) {
  const Replay replay(script);
  std::vector<std::future<std::uint64_t>> replayers(script.summary().replayers);
  for (int replayer = 0; replayer < script.summary().replayers; ++replayer) {
    replayers[replayer] = std::async(std::launch::async, [&, replayer] {
      M memory(arguments...);
      return replay.Run(memory, replayer);
    });
  }
  std::uint64_t checksum = 0;
  for (auto& replayer : replayers) checksum += replayer.get();
  return checksum;
}

// What an allocator without realloc was asked for.
struct Ledger {
  ~Ledger() {
    for (const auto& [block, bytes] : live) std::free(block);
  }

  std::mutex mutex;
  std::map<void*, std::size_t> live;
  std::vector<std::size_t> requests;
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t wrong_releases = 0;
  std::size_t most_requests = SIZE_MAX;
};

struct LedgerAllocator {
  static constexpr bool kFrees = true;
  explicit LedgerAllocator(Ledger& shared) : ledger(shared) {}

  void* Allocate(std::size_t bytes, Contents /*contents*/) {
    const std::lock_guard lock(ledger.mutex);
    if (ledger.requests.size() == ledger.most_requests) return nullptr;
    ledger.requests.push_back(bytes);
    ledger.peak_bytes = std::max(ledger.peak_bytes, ledger.live_bytes += bytes);
    return ledger.live.emplace(std::malloc(bytes), bytes).first->first;
  }

  void Release(void* block, std::size_t bytes) {
    const std::lock_guard lock(ledger.mutex);
    const auto entry = ledger.live.extract(block);
    if (!entry || entry.mapped() != bytes) ++ledger.wrong_releases;
    ledger.live_bytes -= bytes;
    std::free(block);
  }

  Ledger& ledger;
};

// Starts each block `stride` bytes after the last, whatever its size.
struct StridingAllocator {
  static constexpr bool kFrees = true;
  explicit StridingAllocator(std::size_t stride_bytes) : stride(stride_bytes) {}

  void* Allocate(std::size_t /*bytes*/, Contents /*contents*/) { return &words.at(blocks++ * stride / 8); }
  void Release(void* /*block*/, std::size_t /*bytes*/) {}

  std::size_t stride;
  std::size_t blocks = 0;
  std::array<std::uint64_t, 64> words{};
};

struct ForgetfulReallocator : MallocAllocator {
  static void* Reallocate(void* block, std::size_t bytes) {
    std::free(block);
    return std::calloc(1, bytes);
  }
};

// The script outlives the file.
const Script& ScriptFrom(auto fill) { return Script::Of(MadeTrace(fill).path()); }

HeapOptions SmallHeap(const char* backend) {
  HeapOptions options;
  options.heap_bytes = 8 * kMiB;
  options.backend = backend;
  return options;
}

RC_GTEST_PROP(ReplayTest, EveryBlockIsReleasedOnceWithItsSizeAndItsStampsIntact, (unsigned seed)) {
  const int count = *rc::gen::inRange(1, 1500);
  const unsigned threads = *rc::gen::inRange(1U, 5U);
  const Script& script = ScriptFrom([&](ProcessWriter& out) { WriteRandomEvents(out, seed, count, threads, 14); });
  Ledger ledger;
  RC_ASSERT(ReplayOn<NativeMemory<LedgerAllocator>>(script, ledger) == script.summary().checksum);
  RC_ASSERT(ledger.live.empty());
  RC_ASSERT(ledger.wrong_releases == 0U);
  RC_ASSERT(ReplayOn<NativeMemory<MallocAllocator>>(script) == script.summary().checksum);
}

// The recorder of commit 53f941d made the file from a shell that ran three acts of recorded_program.cpp, and the
// figures are those that its `trace` and `run` gave. Neither must ever be changed.
TEST(ReplayTest, ATraceFromTheFirstReleaseOpensWholeAndReplaysAsItDidThere) {
  const std::string file = HEAPHAMMER_SOURCE_DIR "/tests/workloads/trace/recorded_by_53f941d.hht";
  // Threads, allocations, zeroed, aligned, reallocations, frees, cross-thread, bytes, peak bytes, operations, checksum.
  const std::vector<std::vector<std::uint64_t>> processes = {
      {1, 66, 0, 0, 0, 9, 0, 4168, 3068, 132, 140815774168},
      {1, 20, 1, 4, 2, 19, 0, 136454, 80416, 42, 52026585192},
      {1, 25, 0, 6, 0, 24, 0, 159941, 81056, 50, 60433677218},
      {5, 12027, 4, 0, 11999, 12022, 1474, 174086848, 111849, 36053, 49445587467165}};
  ASSERT_EQ(Trace(file).processes().size(), processes.size());
  EXPECT_EQ(Trace(file).process().command, "./recorded_program brief-swap");
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const std::string name = file + "@" + std::to_string(i + 1);
    const Profile profile = ProfileOf(Trace(name));
    const Script& script = Script::Of(name);
    EXPECT_EQ((std::vector{profile.threads, profile.allocations, profile.zeroed_allocations,
                           profile.aligned_allocations, profile.reallocations, profile.frees,
                           profile.cross_thread_blocks, profile.allocated_bytes, profile.peak_live_bytes,
                           script.summary().operations, ReplayOn<NativeMemory<MallocAllocator>>(script)}),
              processes[i]);
    EXPECT_EQ(script.summary().other_processes, 3);
    EXPECT_EQ(script.summary().program_cpu_us, 0);
  }
}

TEST(ReplayTest, BlocksThatCrossThreadsSurviveCollections) {
  const Script& script = ScriptFrom([](ProcessWriter& out) { WriteRandomEvents(out, 7, 60'000, 3, 14); });
  for (const char* backend : {"tlab", "lab-freelist"}) {
    Heap heap(SmallHeap(backend));
    EXPECT_EQ(ReplayOn<HeapMemory<Mutator>>(script, heap), script.summary().checksum) << backend;
    EXPECT_GT(heap.Stats().minor_collections, 3) << backend;
  }
}

TEST(ReplayTest, AsksForTheRecordedSizesWithPaddingForExtraAlignment) {
  const Script& script = ScriptFrom([](ProcessWriter& out) {
    out.Allocate(0, 0);
    out.AllocateZeroed(0, 24);
    out.Reallocate(0, out.Allocate(0, 33), 4096);
    out.AllocateAligned(0, 48, 16);
    out.AllocateAligned(0, 48, 64);
  });
  Ledger ledger;
  ReplayOn<NativeMemory<LedgerAllocator>>(script, ledger);
  EXPECT_THAT(ledger.requests, testing::ElementsAre(8, 24, 36, 4096, 48, 48 + 56));
  EXPECT_EQ(script.summary().operations, 6 + 5);
}

TEST(ReplayTest, OverlappingBlocksChangeTheChecksum) {
  const Script& script = ScriptFrom([](ProcessWriter& out) {
    for (int i = 0; i < 3; ++i) out.Allocate(0, 64);
  });
  for (const std::size_t stride : {0, 56, 64}) {
    const bool intact = ReplayOn<NativeMemory<StridingAllocator>>(script, stride) == script.summary().checksum;
    EXPECT_EQ(intact, stride == 64) << stride;
  }
}

TEST(ReplayTest, AReallocThatLosesTheContentsChangesTheChecksum) {
  const Script& script = ScriptFrom([](ProcessWriter& out) { out.Reallocate(0, out.Allocate(0, 64), 128); });
  EXPECT_NE(ReplayOn<NativeMemory<ForgetfulReallocator>>(script), script.summary().checksum);
}

// Thread 0 allocates, and thread 1 frees each block when four more have been made.
void WriteHandoff(ProcessWriter& out, int blocks, std::uint64_t bytes) {
  std::deque<std::uint32_t> queue;
  for (int i = 0; i < blocks; ++i) {
    queue.push_back(out.Allocate(0, bytes));
    if (queue.size() <= 4) continue;
    out.Free(1, queue.front());
    queue.pop_front();
  }
}

TEST(ReplayTest, AProducerCannotRunFarAheadOfItsConsumer) {
  const Script& script = ScriptFrom([](ProcessWriter& out) { WriteHandoff(out, 2000, 64 * kKiB); });
  Ledger ledger;
  EXPECT_EQ(ReplayOn<NativeMemory<LedgerAllocator>>(script, ledger), script.summary().checksum);
  EXPECT_EQ(script.summary().peak_live_bytes, 5 * 64 * kKiB);
  EXPECT_LE(ledger.peak_bytes, script.summary().peak_live_bytes + 2 * kMiB);
}

TEST(ReplayTest, TheTableFollowsTheLiveSetAndNotTheLength) {
  const Script& script = ScriptFrom([](ProcessWriter& out) { WriteHandoff(out, 50'000, 16); });
  EXPECT_LT(script.summary().slots, 5000);
  EXPECT_EQ(ReplayOn<NativeMemory<MallocAllocator>>(script), script.summary().checksum);
}

TEST(ReplayTest, ThreadsThatShareNothingNeverWait) {
  const Script& script = ScriptFrom([](ProcessWriter& out) {
    for (std::uint32_t i = 0; i < 10'000; ++i) out.Free(i % 2, out.Allocate(i % 2, 100'000));
  });
  EXPECT_EQ(script.summary().waits, 0);
}

TEST(ReplayTest, ThreadsThatNeverOverlapShareAReplayerAndSoDoThosePastTheLimit) {
  for (const bool threads_end : {true, false}) {
    const Script& script = ScriptFrom([&](ProcessWriter& out) {
      std::uint32_t slot = out.Allocate(0, 8);
      for (std::uint32_t thread = 1; thread < 300; ++thread) {
        out.Free(thread, std::exchange(slot, out.Allocate(thread, 8)));
        if (threads_end) out.EndThread(thread);
      }
    });
    EXPECT_EQ(script.summary().replayers, threads_end ? 2 : kMostReplayers);
    EXPECT_EQ(ReplayOn<NativeMemory<MallocAllocator>>(script), script.summary().checksum);
  }
}

TEST(ReplayTest, RunningOutOfMemoryStopsTheReplayersThatWait) {
  const Script& script = ScriptFrom([](ProcessWriter& out) { WriteHandoff(out, 100, 16 * kMiB); });
  Ledger ledger;
  ledger.most_requests = 2;
  EXPECT_THROW(ReplayOn<NativeMemory<LedgerAllocator>>(script, ledger), std::bad_alloc);
  Heap heap(SmallHeap("tlab"));
  EXPECT_THROW(ReplayOn<HeapMemory<Mutator>>(script, heap), std::bad_alloc);
}

TEST(ReplayTest, ABlockTooLargeForAnArrayIsRefused) {
  EXPECT_THAT([] { ScriptFrom([](ProcessWriter& out) { out.Allocate(0, 16 * kGiB); }); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("16 GiB")));
}

}  // namespace
}  // namespace heaphammer::trace
