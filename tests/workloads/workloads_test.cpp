#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "workloads/dispatch.h"
#include "workloads/heap_memory.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

struct Ledger {
  std::map<void*, std::size_t> live;
  std::vector<std::size_t> requests;
  int bad_releases = 0;
};

// Hands out dirty blocks, and books each.
class BookedAllocator {
 public:
  static constexpr bool kFrees = true;
  explicit BookedAllocator(Ledger& ledger) : ledger_(ledger) {}

  void* Allocate(std::size_t bytes, Contents /*contents*/) {
    void* block = std::memset(std::malloc(bytes), 0xAB, bytes);
    ledger_.live[block] = bytes;
    ledger_.requests.push_back(bytes);
    return block;
  }
  void Release(void* block, std::size_t bytes) {
    const auto entry = ledger_.live.extract(block);
    if (entry.empty() || entry.mapped() != bytes) ++ledger_.bad_releases;
    std::free(block);
  }

 private:
  Ledger& ledger_;
};

template <Memory M>
std::uint64_t RunInTurn(const Job& job, M& memory) {
  std::uint64_t sum = 0;
  WithWorkload(job, [&](const auto& workload) {
    for (int thread = 0; thread < job.threads; ++thread) sum += workload.Run(memory, thread);
  });
  return sum;
}

Job JobOf(std::string_view workload, std::uint64_t ops, int threads = 1) {
  Job job = DefaultJob(FindWorkload(workload));
  job.ops = ops;
  job.threads = threads;
  return job;
}

TEST(Workloads, ExpectTheChecksumsThatHotSpotGives) {
  EXPECT_EQ(ExpectedChecksum(JobOf("churn", 1'000'000)), 498976024800U);
  EXPECT_EQ(ExpectedChecksum(JobOf("churn", 1'000'000, 2)), 997953048576U);
  EXPECT_EQ(ExpectedChecksum(JobOf("mixed", 1'000'000)), 292667693U);
  EXPECT_EQ(ExpectedChecksum(JobOf("mixed", 1'000'000, 2)), 585316658U);
  EXPECT_EQ(ExpectedChecksum(JobOf("trees", 20'000'000)), 20123229U);
  EXPECT_EQ(ExpectedChecksum(JobOf("trees", 20'000'000, 2)), 40246458U);
  EXPECT_EQ(ExpectedChecksum(JobOf("cache", 2'000'000)), 1219945492078U);
  EXPECT_EQ(ExpectedChecksum(JobOf("cache", 2'000'000, 2)), 2440295294189U);
}

RC_GTEST_PROP(Workloads, GiveTheExpectedChecksumAndDropEveryBlockOnceWithItsSize, (std::uint64_t seed)) {
  const WorkloadInfo& workload = Workloads()[*rc::gen::inRange<std::size_t>(0, Workloads().size())];
  Job job = JobOf(workload.name, *rc::gen::inRange(0, 1000), *rc::gen::inRange(1, 3));
  job.seed = seed;
  for (auto& [name, value] : job.parameters) {
    value = name == "depth" ? *rc::gen::inRange(0, 12) : *rc::gen::inRange(1, 300);
  }
  Ledger ledger;
  NativeMemory<BookedAllocator> memory(ledger);
  RC_ASSERT(RunInTurn(job, memory) == ExpectedChecksum(job));
  RC_ASSERT(ledger.live.empty());
  RC_ASSERT(ledger.bad_releases == 0);
}

template <class Base>
void ExpectChecksumsThroughManyCollections(HeapOptions options) {
  options.heap_bytes = 4 * kMiB;
  options.young_bytes = 192 * kKiB;
  options.collector_threads = 1;
  for (const WorkloadInfo& workload : Workloads()) {
    Job job = JobOf(workload.name, 20'000);
    for (auto& [name, value] : job.parameters) value = name == "depth" ? 12 : 1000;
    Heap heap(options);
    HeapMemory<Base> memory(heap);
    EXPECT_EQ(RunInTurn(job, memory), ExpectedChecksum(job)) << workload.name;
    EXPECT_GE(heap.Stats().minor_collections, 3U) << workload.name;
  }
}

// A checked build also stops here at any reference that a workload holds unrooted across a safepoint.
TEST(Workloads, KeepTheirObjectsWhileTheHeapMovesThem) {
  ExpectChecksumsThroughManyCollections<Mutator>({});
  ExpectChecksumsThroughManyCollections<GeneralMutator>({.compressed_references = false});
}

TEST(Workloads, TreesCountsTheNodesItReallyAllocatesEachTheSizeOfACStruct) {
  Job job = JobOf("trees", 1000);
  job.parameters["depth"] = 11;
  Ledger ledger;
  NativeMemory<BookedAllocator> memory(ledger);
  RunInTurn(job, memory);
  EXPECT_EQ(ledger.requests, std::vector<std::size_t>(CountOperations(job), 2 * sizeof(void*)));
}

TEST(Workloads, ASeedShiftsTheThreadsGenerators) {
  Job second = JobOf("mixed", 5000);
  second.seed = 1;
  EXPECT_EQ(ExpectedChecksum(JobOf("mixed", 5000)) + ExpectedChecksum(second),
            ExpectedChecksum(JobOf("mixed", 5000, 2)));
}

// Serves all small requests from one block.
struct OverlappingAllocator {
  static constexpr bool kFrees = false;
  void* Allocate(std::size_t bytes, Contents /*contents*/) {
    return bytes <= sizeof(small) ? small.data() : large.emplace_back(bytes).data();
  }
  void Release(void* /*block*/, std::size_t /*bytes*/) {}

  std::array<std::uint64_t, 2> small{};
  std::vector<std::vector<std::uint64_t>> large;
};

TEST(Workloads, TheChecksumCatchesOverlappingBlocks) {
  NativeMemory<OverlappingAllocator> memory;
  EXPECT_NE(RunInTurn(JobOf("churn", 5000), memory), ExpectedChecksum(JobOf("churn", 5000)));
}

}  // namespace
}  // namespace heaphammer
