// The collectors alone: no heap, no policy and no mutator.
#include "allocators/collectors/collectors.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <random>

#include "allocators/collectors/starved_collectors.h"
#include "allocators/platform/poison.h"

namespace heaphammer {
namespace {

// Spaces in which a test places arrays of references by hand. Each array is told apart by its identity hash.
class BareSpaces {
 public:
  static constexpr SpaceSizes kSizes = {kMiB, 256 * kKiB, 64 * kKiB};
  static constexpr std::size_t kPairBytes = 24;  // An array of two.

  explicit BareSpaces(bool swept = false, int workers = 1)
      : generations(kSizes, swept ? FindBackend("lab-freelist")->make_swept_pool : nullptr, 0),
        executor_(MakeTbbExecutor(workers - 1)),
        gang_(Gang::Make(workers, *executor_)) {
    collectors = Collectors::Make(Widths::kDefault, {generations, classes_, *gang_, /*always_share=*/workers > 1});
  }
  BareSpaces(const BareSpaces&) = delete;
  BareSpaces& operator=(const BareSpaces&) = delete;
  ~BareSpaces() {
    for (const Space& space : generations.spaces()) Unpoison(space.reserved());
  }

  WordIndex Make(Space& space, std::uint32_t length = 2) {
    const std::size_t bytes = model_.ArrayBytes(length * sizeof(WordIndex));
    AllocationStats stats;
    std::byte* const array = space.pool().Take(bytes, bytes, stats).begin;
    Unpoison({array, array + bytes});
    std::memset(array, 0, bytes);
    model_.WriteHeader(array, MarkWord::Fresh().WithHash(++made_), ClassTable::kObjectArrayId, length);
    if (&space == &generations.old()) generations.starts().Record(model_.ReferenceTo(array), bytes, false);
    return model_.ReferenceTo(array);
  }

  void Store(WordIndex holder, std::uint32_t index, WordIndex target) {
    model_.StoreReference(SlotOf(holder, index), target);
    if (!IsYoung(holder) && IsYoung(target)) generations.cards().marker().Dirty(SlotOf(holder, index));
  }
  WordIndex Load(WordIndex holder, std::uint32_t index) const { return model_.Load(SlotOf(holder, index)); }

  bool IsYoung(WordIndex array) const { return array >= generations.young_start(); }
  MarkWord MarkOf(WordIndex array) const { return MarkWord(DefaultModel::MarkOf(model_.AddressOf(array)).load()); }
  std::uint32_t IdOf(WordIndex array) const { return array == 0 ? 0 : MarkOf(array).hash(); }
  std::uint32_t LengthOf(WordIndex array) const { return model_.LengthOf(model_.AddressOf(array)); }

  RootSet root_set() { return {.stacks = {roots}, .strong = {}, .weak = {weak}}; }
  ScavengeResult Scavenge(unsigned threshold) { return collectors->Scavenge(root_set(), {{}, threshold}); }
  MarkResult Mark() { return collectors->Mark(root_set(), {}); }
  void Compact(const CompactionOrders& orders = {}) { collectors->Compact(root_set(), orders); }

  // What the roots reach, in a form that no move changes. An object that exists twice is a failure.
  struct Graph {
    bool operator==(const Graph&) const = default;
    std::vector<std::uint32_t> roots;
    std::map<std::uint32_t, std::vector<std::uint32_t>> edges;
    std::size_t bytes = 0;
  };
  Graph Walk() const {
    Graph graph;
    std::map<std::uint32_t, WordIndex> places;
    for (const WordIndex root : roots) graph.roots.push_back(IdOf(root));
    for (std::vector<WordIndex> pending = roots; !pending.empty();) {
      const WordIndex array = pending.back();
      pending.pop_back();
      const auto [place, first_visit] = places.emplace(IdOf(array), array);
      EXPECT_EQ(place->second, array);
      if (array == 0 || !first_visit) continue;
      graph.bytes += model_.ArrayBytes(LengthOf(array) * sizeof(WordIndex));
      std::vector<std::uint32_t>& edges = graph.edges[IdOf(array)];
      for (std::uint32_t index = 0; index < LengthOf(array); ++index) {
        edges.push_back(IdOf(pending.emplace_back(Load(array, index))));
      }
    }
    return graph;
  }

  Generations generations;
  std::unique_ptr<Collectors> collectors;
  std::vector<WordIndex> roots;
  std::vector<WordIndex> weak;

 private:
  std::byte* SlotOf(WordIndex holder, std::uint32_t index) const {
    return model_.ElementsOf(model_.AddressOf(holder)).begin + index * sizeof(WordIndex);
  }

  const ClassTable classes_{LayoutRules{}};
  const DefaultModel model_{generations.base(), classes_, nullptr};
  const std::unique_ptr<Executor> executor_;
  const std::shared_ptr<Gang> gang_;
  std::uint32_t made_ = 0;
};

TEST(Scavenger, CopiesOnlyWhatIsReachableAndPromotesAtTheThreshold) {
  BareSpaces heap;
  Space& eden = heap.generations.eden();
  heap.roots = {heap.Make(eden)};
  heap.weak = {heap.roots[0], heap.Make(eden)};
  heap.Store(heap.roots[0], 1, heap.Make(eden));
  EXPECT_EQ(heap.Scavenge(1).ages[1], 2 * BareSpaces::kPairBytes);
  EXPECT_EQ(heap.MarkOf(heap.roots[0]).age(), 1);
  EXPECT_EQ(heap.weak, (std::vector<WordIndex>{heap.roots[0], 0}));
  EXPECT_EQ(eden.used_bytes() + heap.generations.to().used_bytes(), 0);

  EXPECT_EQ(heap.Scavenge(1).tenured_bytes, 2 * BareSpaces::kPairBytes);
  EXPECT_FALSE(heap.IsYoung(heap.Load(heap.roots[0], 1)));
}

TEST(Scavenger, TakesDirtyCardsAsRootsAndKeepsThemDirtyWhileTheyPointToTheYoung) {
  BareSpaces heap;
  const WordIndex holder = heap.Make(heap.generations.old(), 1000);  // No root leads to it.
  heap.Store(holder, 900, heap.Make(heap.generations.eden()));
  const std::uint32_t id = heap.IdOf(heap.Load(holder, 900));
  EXPECT_EQ(heap.Scavenge(15).dirty_cards, 1);
  EXPECT_EQ(heap.Scavenge(0).dirty_cards, 1);
  EXPECT_EQ(heap.Scavenge(0).dirty_cards, 0);
  EXPECT_EQ(heap.IdOf(heap.Load(holder, 900)), id);
}

TEST(Scavenger, SelfForwardsWhatFitsNowhereAndACompactionUndoesThat) {
  BareSpaces heap;
  heap.collectors = std::make_unique<StarvedCollectors>(std::move(heap.collectors), heap.generations, 1);
  const WordIndex large = heap.Make(heap.generations.eden(), 5000);
  heap.roots = {large};
  heap.Store(large, 0, heap.Make(heap.generations.eden()));
  const BareSpaces::Graph graph = heap.Walk();
  EXPECT_EQ(heap.Scavenge(15).self_forwarded_bytes, graph.bytes - BareSpaces::kPairBytes);
  EXPECT_EQ(heap.roots[0], large);
  EXPECT_TRUE(heap.MarkOf(large).self_forwarded());
  heap.Mark();
  heap.Compact();
  EXPECT_FALSE(heap.MarkOf(heap.roots[0]).self_forwarded());
  EXPECT_TRUE(heap.Walk() == graph);
}

TEST(Sweeper, JoinsDeadNeighboursIntoHolesLosesShortRunsAndReturnsTheLastToTheWilderness) {
  BareSpaces heap(/*swept=*/true);
  Space& old = heap.generations.old();
  constexpr std::uint32_t kLength = (kKiB - 16) / sizeof(WordIndex);
  // Capitals live. An s is a short array, and the others take 1 KiB.
  for (const char array : std::string_view("LddLsLd")) {
    const WordIndex made = heap.Make(old, array == 's' ? 2 : kLength);
    if (array == 'L') heap.roots.push_back(made);
  }
  const std::vector<WordIndex> places = heap.roots;
  EXPECT_EQ(heap.Mark().old_bytes, 3 * kKiB);
  EXPECT_EQ(heap.collectors->Sweep(), BareSpaces::kPairBytes);
  std::vector<std::size_t> holes;
  old.pool().ForEachHole([&](Range hole) { holes.push_back(hole.size()); });
  EXPECT_EQ(holes, std::vector{2 * kKiB});
  EXPECT_EQ(old.extent().size(), 5 * kKiB + BareSpaces::kPairBytes);
  EXPECT_EQ(heap.roots, places);
}

TEST(Compactor, KeepsTheDensePrefixAndTheOrderAndLeavesYoungWhatOldCannotTake) {
  BareSpaces heap;
  Space& old = heap.generations.old();
  heap.roots = {heap.Make(old)};
  heap.Make(old);
  for (Space* const space : {&old, &heap.generations.eden(), &heap.generations.eden()})
    heap.roots.push_back(heap.Make(*space));
  const WordIndex first = heap.roots[0];
  old.SetCapacity(3 * BareSpaces::kPairBytes);
  heap.Mark();
  heap.Compact();
  EXPECT_EQ(heap.roots, (std::vector<WordIndex>{first, first + 3, first + 6, heap.generations.young_start()}));
}

RC_GTEST_PROP(Collectors, InAnyOrderKeepTheGraphAndMarkExactlyIt, (std::uint32_t seed, bool swept, bool parallel)) {
  BareSpaces heap(swept, parallel ? 2 : 1);
  std::mt19937 random(seed);
  heap.roots.resize(8);
  const auto any_reachable = [&] {
    WordIndex array = heap.roots[random() % heap.roots.size()];
    for (WordIndex next = 0; array != 0 && random() % 4 != 0 && (next = heap.Load(array, random() % 2)) != 0;)
      array = next;
    return array;
  };
  for (int cycle = 0; cycle < 5; ++cycle) {
    for (int count = 0; count < 60; ++count) {
      Space& space = random() % 8 == 0 ? heap.generations.old() : heap.generations.eden();
      const WordIndex made = heap.Make(space, random() % 30 == 0 ? 300 : 2);
      heap.Store(made, 0, any_reachable());
      heap.Store(made, heap.LengthOf(made) - 1, any_reachable());
      const WordIndex holder = any_reachable();
      holder != 0 && random() % 2 == 0 ? heap.Store(holder, 1, made)
                                       : void(heap.roots[random() % heap.roots.size()] = made);
    }
    const BareSpaces::Graph graph = heap.Walk();
    if (random() % 2 == 0) {
      const MarkResult live = heap.Mark();
      RC_ASSERT(live.old_bytes + live.young_bytes == graph.bytes);
      if (swept && random() % 2 == 0) {
        heap.collectors->Sweep();
      } else if (random() % 2 == 0) {
        heap.Compact({.most_old_bytes = live.old_bytes});
        RC_ASSERT(heap.generations.old().used_bytes() == live.old_bytes);
      } else {
        heap.Compact();
        RC_ASSERT(heap.generations.old().used_bytes() == graph.bytes);
      }
    }
    RC_ASSERT(!heap.Scavenge(random() % 3).promotion_failed());
    RC_ASSERT(heap.Walk() == graph);
  }
}

}  // namespace
}  // namespace heaphammer
