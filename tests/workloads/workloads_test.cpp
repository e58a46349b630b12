#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/workloads/ledger.h"
#include "tests/workloads/small_jobs.h"
#include "workloads/counted_memory.h"
#include "workloads/dispatch.h"
#include "workloads/heap_memory.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

template <Memory M>
std::uint64_t RunOn(const Job& job, auto&& source) {
  std::uint64_t sum = 0;
  WithBuiltInWorkload(job, [&](const auto& workload) {
    sum = SumOverThreads(job, [&](int thread) {
      M memory(source);
      return RunIfSuited(workload, memory, thread);
    });
  });
  return sum;
}

std::uint64_t RunFreeing(const Job& job, Ledger& ledger) {
  return RunOn<NativeMemory<BookedAllocator>>(job, BookedAllocator{ledger});
}

std::uint64_t RunCounting(const Job& job, Ledger& ledger) {
  return RunOn<CountedMemory<BookedAllocator>>(job, BookedAllocator{ledger});
}

// Each parameter is anywhere from its least value to a small one.
Job AnyJobOf(const WorkloadInfo& workload) {
  Job job = SmallJob(workload.name, *rc::gen::inRange(0, 600), *rc::gen::inRange(1, 5));
  job.seed = *rc::gen::arbitrary<std::uint64_t>();
  for (const Parameter& parameter : workload.parameters) {
    std::uint64_t& value = job.parameters.at(std::string(parameter.name));
    const std::uint64_t least = parameter.name == "max_bytes" ? job.parameters.at("min_bytes") : parameter.min;
    value = *rc::gen::resize(100, rc::gen::inRange(least, (parameter.name == "depth" ? 9 : value) + 1));
  }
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

RC_GTEST_PROP(Workloads, GiveTheExpectedChecksumAndDropEveryBlockOnceWithItsSize, ()) {
  const WorkloadInfo& workload =
      Workloads()[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, Workloads().size()))];
  RC_PRE(workload.needs == Needs::kNothing);
  const Job job = AnyJobOf(workload);
  for (const auto run : {RunFreeing, RunCounting}) {
    Ledger ledger;
    RC_ASSERT(run(job, ledger) == ExpectedChecksum(job));
    RC_ASSERT(ledger.live.empty());
    RC_ASSERT(ledger.bad_releases == 0);
  }
}

template <class Base>
void ExpectChecksumsThroughManyCollections(HeapOptions options, int threads) {
  options.heap_bytes = 8 * kMiB;
  options.young_bytes = 192 * kKiB;
  options.collector_threads = 1;
  for (const WorkloadInfo& workload : Workloads()) {
    // An ordinary program's operation allocates more.
    const Job job = SmallJob(workload.name, (workload.family == Family::kOrdinary ? 7200 : 21'000) / threads, threads);
    Heap heap(options);
    EXPECT_EQ(RunOn<HeapMemory<Base>>(job, heap), ExpectedChecksum(job)) << workload.name;
    EXPECT_GE(heap.Stats().minor_collections, 3U) << workload.name;
  }
}

// A checked build also stops here at any reference that a workload holds unrooted across a safepoint.
TEST(Workloads, KeepTheirObjectsWhileTheHeapMovesThem) {
  ExpectChecksumsThroughManyCollections<Mutator>({}, 1);
  ExpectChecksumsThroughManyCollections<Mutator>({}, 4);
  ExpectChecksumsThroughManyCollections<GeneralMutator>({.access = Access::kHandle, .biased_locking = true}, 3);
}

TEST(Workloads, EndOnEveryThreadWhenOneRunsOutOfMemory) {
  for (const WorkloadInfo& workload : Workloads()) {
    for (const std::size_t requests : {0, 2, 40, 900}) {
      if (workload.needs == Needs::kGenerationalHeap) continue;
      Ledger ledger;
      ledger.most_requests = requests;
      const auto run = workload.needs == Needs::kNothing ? RunFreeing : RunCounting;
      EXPECT_THROW(run(SmallJob(workload.name, 2000, 4), ledger), std::bad_alloc) << workload.name;
    }
  }
  // The accounts fit, but not with their receipts.
  Heap heap({.heap_bytes = 2 * kMiB, .collector_threads = 1});
  EXPECT_THROW(RunOn<HeapMemory<Mutator>>(JobOf("sync", 1'000'000, 3, {{"slots", 25'000}}), heap), OutOfMemoryError);
}

// The property above may miss a workload, and its runs are too short for a program's data to turn over.
TEST(Workloads, OrdinaryProgramsDropWhatDiesAsTheyGoAndEverythingByTheEnd) {
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.family != Family::kOrdinary) continue;
    const Job job = SmallJob(workload.name, 6000, 1);
    for (const auto run : {RunFreeing, RunCounting}) {
      Ledger ledger;
      EXPECT_EQ(run(job, ledger), ExpectedChecksum(job)) << workload.name;
      EXPECT_THAT(ledger.live, testing::IsEmpty()) << workload.name;
      EXPECT_EQ(ledger.bad_releases, 0) << workload.name;
      EXPECT_LT(ledger.most_live_blocks, ledger.requests.size() / 4) << workload.name;
    }
  }
}

TEST(Workloads, SplaysOperationMakesANodeAndAPayloadOf127Objects) {
  const auto requests = [](std::uint64_t ops) {
    Ledger ledger;
    RunFreeing(JobOf("splay", ops, 1, {{"nodes", 5}}), ledger);
    return ledger.requests.size();
  };
  EXPECT_EQ(requests(10) - requests(0), 10 * 128U);
}

TEST(Workloads, TreesCountTheNodesThatTheyReallyAllocateEachTheSizeOfACStruct) {
  for (const char* name : {"trees", "forkjoin"}) {
    const Job job = SmallJob(name, 1000, 2);
    Ledger ledger;
    RunFreeing(job, ledger);
    EXPECT_EQ(ledger.requests, std::vector<std::size_t>(CountOperations(job), 2 * sizeof(void*)));
  }
}

TEST(Workloads, GcBenchBuildsTheOriginalsTreesByDefault) {
  std::uint64_t nodes = (1 << 17) - 1;
  int depth = 4;
  for (const std::uint64_t trees : {33'824, 8256, 2052, 512, 128, 32, 8}) {
    nodes += 2 * trees * ((2 << depth) - 1);
    depth += 2;
  }
  EXPECT_EQ(CountOperations(DefaultJob(FindWorkload("gcbench"))), nodes);
}

TEST(Workloads, HandoffDropsEveryObjectOnAnotherThread) {
  Ledger ledger;
  RunFreeing(SmallJob("handoff", 1000, 4), ledger);
  EXPECT_EQ(ledger.remote_releases, ledger.requests.size() - 1);  // All but the table of batches.
}

TEST(Workloads, ServerDropsTheGivenShareOnAnotherThread) {
  for (const std::uint64_t percent : {10, 50, 100}) {
    Ledger ledger;
    RunFreeing(JobOf("server", 1000, 3, {{"slots", 20}, {"remote", percent}}), ledger);
    EXPECT_NEAR(ledger.remote_releases, 3 * 10 * percent, 3);  // The three tables may go either way.
  }
  EXPECT_THROW(CountOperations(JobOf("server", 1, 1, {{"min_bytes", 2000}})), std::invalid_argument);
}

TEST(Workloads, CountingLeaksTheCyclesOfGraphAndLittleElse) {
  const auto leaked_blocks = [](std::uint64_t cycles) {
    const Job job = JobOf("graph", 2000, 3, {{"slots", 10}, {"cycles", cycles}});
    Ledger ledger;
    EXPECT_EQ(RunCounting(job, ledger), ExpectedChecksum(job));
    EXPECT_EQ(ledger.bad_releases, 0);
    return ledger.live.size();
  };
  // The graph that is left at the end has cycles too: at most a node, a link and two former nodes for each slot.
  EXPECT_LE(leaked_blocks(0), 3 * 10 * 4U);
  EXPECT_GE(leaked_blocks(100), 3 * 2000 * 2U);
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
  EXPECT_NE(Churn(JobOf("churn", 5000)).Run(memory, 0), ExpectedChecksum(JobOf("churn", 5000)));
}

}  // namespace
}  // namespace heaphammer
