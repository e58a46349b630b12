#include "workloads/scenario/workload.h"

#include <atomic>
#include <fstream>
#include <thread>

#include "tests/harness/scratch_folder.h"
#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

class ScenarioWorkloadTest : public testing::Test {
 protected:
  Job JobOf(const std::string& source, std::uint64_t ops) const {
    const std::string path = scratch_.path() / "load.heap";
    std::ofstream(path) << source;
    return {.workload = path, .parameters = {{"escape_analysis", 1}, {"eliminate_allocations", 1}}, .ops = ops};
  }

  // Each of four threads must give `checksum`, through many collections.
  template <class M>
  static void ExpectOnThreads(const Workload& workload, const HeapOptions& options, std::uint64_t checksum) {
    EXPECT_EQ(workload.Expected(0), checksum);
    Heap heap(options);
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        M mutator(heap);
        EXPECT_EQ(workload.Run(mutator, thread), checksum);
      });
    }
    threads.clear();
    EXPECT_GT(heap.Stats().minor_collections, 4U);
  }

  ScratchFolder scratch_;
};

TEST_F(ScenarioWorkloadTest, ThreadsShareTheHeapButNoVariables) {
  const Workload workload(
      JobOf("class Node { long value; Node next; }\n"
            "repeat 100 as i { n = new Node; n.value = i; n.next = head; head = n; junk = new byte[1k] }\n"
            "sum = 0\n"
            "while head != null { sum = sum + head.value; head = head.next }",
            20));
  // Each run counts 1, and ends with i at 99.
  ExpectOnThreads<Mutator>(workload, {.heap_bytes = 8 * kMiB, .young_bytes = kMiB}, 20 * (1 + 99 + 4950));
}

TEST_F(ScenarioWorkloadTest, EachThreadKeepsItsOwnStaticsFromRunToRun) {
  const Workload workload(
      JobOf("class Counter { static int runs = 100; }\nCounter.runs = Counter.runs + 1\nprint Counter.runs\njunk = new "
            "byte[200k]",
            10));
  ExpectOnThreads<GeneralMutator>(workload, {.heap_bytes = 16 * kMiB, .young_bytes = kMiB, .access = Access::kHandle},
                                  10 + 1055);
}

TEST_F(ScenarioWorkloadTest, NumbersThatDependOnTheCollectorStayOutOfTheChecksum) {
  const Workload workload(JobOf("w = weak new Object\njunk = new byte[300k]\nprint get w == null", 10));
  ExpectOnThreads<Mutator>(workload, {.heap_bytes = 16 * kMiB, .young_bytes = kMiB}, 10);
}

}  // namespace
}  // namespace heaphammer::scenario
