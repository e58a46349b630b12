#include "workloads/scenario/workload.h"

#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "allocators/collectors/collectors_decorator.h"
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

TEST_F(ScenarioWorkloadTest, OnlyNumbersThatDependOnTheCollectorStayOutOfTheChecksum) {
  const std::string prelude =
      "class Box { long n; long safe; static long total; }\nnative kept = 0\n"
      "method gone(r) { if get r == null { return 1 }; return 0 }; method same(n) { return n }\n"
      "method bump() { Box.total = Box.total + 1 }\n"
      "box = new Box; xs = new long[1]; w = weak new Object; junk = new byte[300k]; box.safe = 1000; print box.safe\n";
  for (const char* use : {
           "print get w == null",
           "h = hash box",
           "n = 5; if get w == null { n = 6 }",
           "if get w != null { } else { print 7 }",
           "n = 0; while get w != null { n++; junk = new byte[100k] }",
           "n = 0; repeat gone(w) { n++ }",
           "print same(gone(w))",
           "box.n = gone(w); print box.n",
           "xs[0] = gone(w); print xs[0]",
           "kept = gone(w); print kept",
           "if gone(w) { bump() }; print Box.total",
           "print 1 == 2 || get w == null",
           "n = 0; if get w == null { return }; n = 9; print 3",
           "q = new queue; p = phantom (new Object) in q; junk = new byte[300k]; print poll q == p",
       }) {
    SCOPED_TRACE(use);
    ExpectOnThreads<Mutator>(Workload(JobOf(prelude + use, 10)), {.heap_bytes = 16 * kMiB, .young_bytes = kMiB},
                             10 * 1001);
  }
}

// After each scavenge, it damages the objects that roots point to.
class FaultyCollectors final : public CollectorsDecorator {
 public:
  using Damage = void (*)(const ClassInfo& info, std::byte* object);

  FaultyCollectors(std::unique_ptr<Collectors> own, const CollectorSetup& setup, Damage damage)
      : CollectorsDecorator(std::move(own)), setup_(setup), damage_(damage) {}

  ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) override {
    const ScavengeResult result = CollectorsDecorator::Scavenge(roots, orders);
    for (const Roots* const group : {&roots.stacks, &roots.strong}) {
      for (const std::span<WordIndex> block : *group) {
        for (const WordIndex root : block) {
          std::byte* const object = setup_.generations.base().AddressOf(root);
          if (root != 0) damage_(setup_.classes.Get(DefaultModel::ClassOf(object)), object);
        }
      }
    }
    return result;
  }

 private:
  const CollectorSetup setup_;
  const Damage damage_;
};

TEST_F(ScenarioWorkloadTest, TheChecksumOfAScenarioWithReferencesCatchesAFaultyCollector) {
  const Workload workload(
      JobOf("class Box { long n = 42; }\nbox = new Box; w = weak box; junk = new byte[300k]\n"
            "hit = get w != null; print box.n",
            10));
  const auto checksum_with = [&](FaultyCollectors::Damage damage) {
    HeapOptions options = {.heap_bytes = 16 * kMiB, .young_bytes = kMiB};
    options.stress.replace_collectors = [&](std::unique_ptr<Collectors> own, const CollectorSetup& setup) {
      return std::make_unique<FaultyCollectors>(std::move(own), setup, damage);
    };
    Heap heap(options);
    Mutator mutator(heap);
    return workload.Run(mutator, 0);
  };
  EXPECT_EQ(workload.Expected(0), 430U);
  EXPECT_EQ(checksum_with([](const ClassInfo&, std::byte*) {}), 430U);
  EXPECT_NE(checksum_with([](const ClassInfo& info, std::byte* object) {
              if (info.name == "Box") object[info.field_offsets[0]] = {};
            }),
            430U)
      << "a field is lost";
  EXPECT_NE(checksum_with([](const ClassInfo& info, std::byte* object) {
              if (info.strength == Strength::kWeak) std::memset(object + info.field_offsets[0], 0, sizeof(WordIndex));
            }),
            430U)
      << "a weak reference to a strongly held object is cleared";
  EXPECT_NE(checksum_with([](const ClassInfo&, std::byte* object) {
              DefaultModel::MarkOf(object) = MarkWord(DefaultModel::MarkOf(object)).Unbiased().bits();
            }),
            430U)
      << "a hash is lost";
}

TEST_F(ScenarioWorkloadTest, RefusesThreadBlocks) {
  EXPECT_THAT([&] { Workload(JobOf("thread t { }", 1)); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("--threads")));
}

}  // namespace
}  // namespace heaphammer::scenario
