#include <sys/mman.h>

#include <random>
#include <thread>

#include "allocators/backends/plugin_backend.h"
#include "allocators/heap/heap_view.h"
#include "allocators/heap/spaces/footprint.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

std::size_t ResidentBytes(const Space& space) {
  std::vector<unsigned char> flags(space.reserved().size() / kPageBytes);
  EXPECT_EQ(mincore(space.reserved().begin, space.reserved().size(), flags.data()), 0);
  return kPageBytes *
         static_cast<std::size_t>(std::ranges::count_if(flags, [](unsigned char flag) { return flag & 1; }));
}

std::size_t ResidentBytes(Heap& heap) {
  std::size_t bytes = 0;
  heap.Inspect([&](const HeapView& view) {
    for (const Space& space : view.generations().spaces()) bytes += ResidentBytes(space);
  });
  return bytes;
}

TEST(AdaptiveSizing, EdenGrowsWithWhatSurvivesAndShrinksBack) {
  Rig rig("-Xms256m -Xmx256m");
  const std::size_t small_bytes = rig.heap.Stats().usage.eden.capacity_bytes;
  const Local table(rig.m, rig.m.NewArray<Bytes>(64));
  for (int index = 0; index < 64; ++index) rig.m.Set(table, index, rig.Block(64 * kKiB));
  rig.Minor();
  EXPECT_GT(rig.heap.Stats().usage.eden.capacity_bytes, 100 * kMiB);
  for (int count = 0; count < 3; ++count) rig.Minor();
  EXPECT_EQ(rig.heap.Stats().usage.eden.capacity_bytes, small_bytes);
  for (const Collection& collection : rig.history.collections) {
    const HeapUsage& usage = collection.after;
    EXPECT_EQ(
        usage.eden.capacity_bytes + usage.from.capacity_bytes + usage.to.capacity_bytes + usage.old.capacity_bytes,
        256 * kMiB);
  }
}

// Fills a table of 64 KiB blocks anew, so that its former blocks die.
void Refill(Rig<>& rig, const Local<Array<Bytes>>& table) {
  for (std::uint32_t index = 0; index < rig.m.Length(table); ++index) rig.m.Set(table, index, rig.Block(64 * kKiB));
}

TEST(AdaptiveSizing, SurvivorsThatSoonDieAreNotPromotedButLastingOnesAre) {
  Rig rig("-Xmx128m");
  // Over the age rule's target of a sixteenth of Eden.
  const std::size_t blocks = rig.heap.Stats().usage.eden.capacity_bytes / 16 / (64 * kKiB) + 1;
  const Local table(rig.m, rig.m.NewArray<Bytes>(blocks));
  const auto threshold_after_minor = [&] {
    rig.Minor();
    return rig.history.collections.back().tenuring.threshold;
  };
  for (int round = 0; round < 3; ++round) {
    Refill(rig, table);
    rig.Minor();
  }
  Refill(rig, table);
  EXPECT_EQ(threshold_after_minor(), 15);
  EXPECT_EQ(threshold_after_minor(), 2);  // They lasted this time, and are due.
  rig.Minor();
  EXPECT_EQ(rig.heap.Stats().usage.from.used_bytes, 0);
}

TEST(AdaptiveSizing, PagesThatPassBetweenSpacesTakeNoLiveObjectAlong) {
  Rig rig("-Xmx48m");
  const Local table(rig.m, rig.m.NewArray<Bytes>(400));
  for (std::uint32_t turn = 0; turn < 4000; ++turn) {
    const std::uint32_t index = turn * 37 % (turn / 500 % 2 == 0 ? 400 : 40);
    if (const Ref<Bytes> former = rig.m.Get(table, index)) {
      const auto bytes = rig.m.Elements(former);
      ASSERT_TRUE(bytes.front() == index % 255 + 1 && bytes.back() == bytes.front()) << turn;
    }
    const Ref<Bytes> block = rig.Block(64 * kKiB);
    rig.m.Elements(block).front() = rig.m.Elements(block).back() = index % 255 + 1;
    rig.m.Set(table, index, block);
  }
  EXPECT_LE(ResidentBytes(rig.heap), 48 * kMiB + Generations::kSpaces * kHugePageBytes);
}

TEST(AdaptiveSizing, ATightHeapKeepsWithinItsSizeAndScavengesOnceLittleSurvives) {
  Rig rig("-Xmx32m");
  const Local table(rig.m, rig.m.NewArray<Bytes>(320));
  for (int round = 0; round < 10; ++round) Refill(rig, table);
  EXPECT_LE(ResidentBytes(rig.heap), 32 * kMiB + Generations::kSpaces * kHugePageBytes);
  for (int count = 0; count < 1500; ++count) rig.Block(64 * kKiB);
  EXPECT_TRUE(rig.history.Kinds().ends_with("mmmmm")) << rig.history.Kinds();
}

// Old grows by all that moves out of Eden, so Eden's pages must go back while it moves, or the heap outgrows -Xmx.
TEST(AdaptiveSizing, ACompactionGivesPagesBackAsItGoesWhateverTheObjectsSize) {
  for (const std::size_t block_bytes : {16 * kKiB, kMiB}) {
    Rig rig("-Xms128m -Xmx128m");
    const Local table(rig.m, rig.m.NewArray<Bytes>(48 * kMiB / block_bytes));
    std::size_t given_back_bytes = 0;
    for (int round = 0; round < 12; ++round) {
      for (std::uint32_t index = 0; index < rig.m.Length(table); ++index)
        rig.m.Set(table, index, rig.Block(block_bytes));
    }
    for (const Collection& collection : rig.history.collections)
      given_back_bytes = std::max(given_back_bytes, collection.given_back_bytes);
    EXPECT_GE(given_back_bytes, 16 * kMiB) << block_bytes;
  }
}

TEST(AdaptiveSizing, AHeapTakesMemoryByItsLiveDataAndNotByItsLimit) {
  Rig rig("-Xmx8g");
  const Local table(rig.m, rig.m.NewArray<Bytes>(160));
  for (int round = 0; round < 40; ++round) Refill(rig, table);
  EXPECT_LE(ResidentBytes(rig.heap), (5 * 10 + 64) * kMiB);
}

// The test would end at its time limit if the timer never came.
TEST(AdaptiveSizing, AnIdleHeapKeepsOnlyThePagesOfItsLiveData) {
  Heap heap(OptionsFrom("-XX:UncommitDelay=1"));
  Mutator m(heap);
  Local<Link> list(m);
  Prepend(m, list, 1000);
  {
    const Local large(m, m.NewArray<std::uint8_t>(48 * kMiB));
    std::ranges::fill(m.Elements(large), 1);
    m.Collect(CollectionKind::kFull);
    // The heap waits for a multiple of its last pause. This one moves nothing, and so is short.
    m.Collect(CollectionKind::kFull);
  }
  {
    const Blocking idle(m);
    while (ResidentBytes(heap) > 2 * kHugePageBytes) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_EQ(SumOf(m, list), SumBelow(1000));
}

// A bump allocator for one thread, which keeps its free range at the start of its own region.
Plugin PluginWithStateInItsRegion() {
  Plugin plugin{};
  plugin.create = [](void* region, std::size_t bytes) -> void* {
    auto* const begin = static_cast<std::byte*>(region);
    return new (region) Range{begin + sizeof(Range), begin + bytes};
  };
  plugin.allocate = [](void* state, std::size_t bytes) -> void* {
    Range& free = *static_cast<Range*>(state);
    return bytes <= free.size() ? free.Cut(bytes) : nullptr;
  };
  return plugin;
}

TEST(AdaptiveSizing, AnIdleCollectionKeepsTheStateThatABackendHasInEden) {
  HeapOptions options = OptionsFrom("-XX:UncommitDelay=1");
  options.make_backend = PluginBackend::Maker(PluginWithStateInItsRegion(), kWordBytes);
  Rig rig(options);
  {
    const Local large(rig.m, rig.Block(48 * kMiB));
    rig.Full();
  }
  while (rig.history.collections.back().cause != CollectionCause::kIdle) {
    const Blocking idle(rig.m);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const std::size_t collections = rig.history.collections.size();
  EXPECT_TRUE(rig.m.IsYoung(rig.Block(kKiB)));
  EXPECT_EQ(rig.history.collections.size(), collections);
}

TEST(AdaptiveSizing, AnIdleCollectionGivesUpOnAMutatorThatDoesNotPoll) {
  Heap heap(OptionsFrom("-XX:UncommitDelay=1"));
  Mutator m(heap);
  m.NewArray<std::uint8_t>(48 * kMiB);
  m.Collect(CollectionKind::kFull);
  const std::uint64_t collections = heap.Stats().full_collections;
  // Another thread can attach meanwhile, which it could not during a stop.
  std::jthread([&] {
    for (int count = 0; count < 30; ++count) {
      const Mutator other(heap);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }).join();
  EXPECT_LE(heap.Stats().full_collections, collections + 1);
}

TEST(AdaptiveSizing, AnIdleCollectionsPauseIncludesTheWaitForTheMutators) {
  struct IdlePauses final : HeapListener {
    void OnCollection(const Collection& collection) override { idle = collection.cause == CollectionCause::kIdle; }
    void OnPause(const Pause& pause) override {
      if (idle) waits_ns.push_back(pause.time_to_safepoint_ns);
    }

    bool idle = false;
    std::vector<std::uint64_t> waits_ns;
  } pauses;
  Heap heap(OptionsFrom("-XX:UncommitDelay=1"));
  heap.AddListener(pauses);
  Mutator m(heap);
  // The mutator may happen to poll just as it is asked to stop, so one pause is not enough.
  for (std::size_t round = 0; round < 3; ++round) {
    m.NewArray<std::uint8_t>(48 * kMiB);
    m.Collect(CollectionKind::kFull);
    while (pauses.waits_ns.size() <= round) {
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
      m.Poll();
    }
  }
  EXPECT_GE(std::ranges::max(pauses.waits_ns), 100'000);
}

TEST(Prefaulter, TimesOnlyThePagesThatWereNotResident) {
  const Reservation memory(2 * kHugePageBytes, Pages::kHuge);
  std::byte* const first = memory.range().begin;
  *first = std::byte{7};
  Prefaulter prefaulter;
  prefaulter.Schedule({first, first + kHugePageBytes});
  for (int step = 0; step < 3; ++step) prefaulter.Step();
  EXPECT_TRUE(IsResident(first + kHugePageBytes));
  EXPECT_EQ(*first, std::byte{7});
  EXPECT_EQ(prefaulter.TakeFaults().bytes, kHugePageBytes);
  EXPECT_EQ(prefaulter.TakeFaults().bytes, 0);
}

TEST(Footprint, GivesBackWhatTheHeapHasDoneWithoutForASecond) {
  constexpr std::uint64_t kSecondNs = 1'000'000'000;
  Generations generations({64 * kMiB, 64 * kMiB, 2 * kMiB}, nullptr, 0);
  Footprint footprint(generations);
  Space& eden = generations.eden();
  const auto cycle = [&](std::size_t eden_bytes, std::uint64_t now_ns) {
    eden.SetCapacity(eden_bytes);
    footprint.OnPlan({.resident_limit_bytes = 128 * kMiB, .elastic = true, .forecast_bytes = 0}, now_ns);
    Unpoison(eden.wilderness());
    std::memset(eden.reserved().begin, 1, eden_bytes);
    eden.SetExtent(eden_bytes);
    footprint.BeforeScavenge();
    eden.SetExtent(0);
    return ResidentBytes(eden);
  };
  EXPECT_EQ(cycle(48 * kMiB, 0), 48 * kMiB);
  EXPECT_EQ(cycle(8 * kMiB, kSecondNs), 48 * kMiB);
  EXPECT_EQ(cycle(8 * kMiB, 3 * kSecondNs / 2), 48 * kMiB);
  EXPECT_LE(cycle(8 * kMiB, 2 * kSecondNs), 16 * kMiB);
}

TEST(AdaptiveSizing, TheGapsBetweenLanesAreNotCountedAsUsed) {
  Rig rig("-Xmx64m");
  const Blocking blocked(rig.m);
  Mutator other(rig.heap);
  const auto make_two = [&] {
    other.NewArray<std::uint8_t>(1008);
    const Blocking waiting(other);
    const Resumed running(rig.m);
    rig.Block(1024);
  };
  while (rig.history.collections.size() < 2) make_two();
  rig.heap.ResetStats();
  const std::size_t used_bytes = rig.heap.Stats().usage.eden.used_bytes;
  make_two();
  std::size_t extent_bytes = 0;
  rig.heap.Inspect([&](const HeapView& view) { extent_bytes = view.generations().eden().extent().size(); });
  EXPECT_GT(extent_bytes, kMiB);
  EXPECT_LE(used_bytes, 2048);
  EXPECT_EQ(rig.heap.Stats().usage.eden.used_bytes, used_bytes + 2048);
  EXPECT_EQ(rig.heap.Stats().eden_bytes, 2048);
}

TEST(AdaptiveSizing, OneObjectCanTakeNearlyTheWholeHeap) {
  Rig rig("-Xmx32m");
  for (int count = 0; count < 3; ++count) EXPECT_EQ(rig.m.SizeOf(rig.Block(31 * kMiB)), 31 * kMiB);
}

TEST(AdaptiveSizing, PretenuredObjectsCanFillTheWholeHeap) {
  for (const char* backend : {"tlab", "lab-freelist"}) {
    Rig rig("-Xmx32m -XX:PretenureSizeThreshold=1m", backend);
    const Local table(rig.m, rig.m.NewArray<Bytes>(31));
    for (int index = 0; index < 31; ++index) {
      ASSERT_NO_THROW(rig.m.Set(table, index, rig.Block(kMiB))) << backend << ", with " << index << " MiB alive";
    }
  }
}

std::ptrdiff_t FullCollections(const History& history) {
  return std::ranges::count(history.collections, CollectionKind::kFull, &Collection::kind);
}

// Eden must not keep the room that pretenured objects need, nor old keep it once they stop coming.
TEST(AdaptiveSizing, TheRoomGoesToTheSpaceInWhichTheProgramAllocates) {
  for (const std::string backend : {"tlab", "lab-freelist"}) {
    Rig rig("-Xmx48m -XX:PretenureSizeThreshold=32k", backend);
    const Local table(rig.m, rig.m.NewArray<Bytes>(512));
    Refill(rig, table);
    // Each phase allocates 128 MiB, which is 8 times the room.
    for (const std::size_t pretenured_eighths : {8U, 0U, 4U, 1U, 7U, 0U, 8U}) {
      rig.history.collections.clear();
      for (std::size_t turn = 0; turn < 2048; ++turn) {
        if (turn % 8 < pretenured_eighths) {
          rig.m.Set(table, turn * 37 % 512, rig.Block(64 * kKiB));
        } else {
          for (int count = 0; count < 4; ++count) rig.Block(16 * kKiB);
        }
      }
      EXPECT_LE(FullCollections(rig.history), 20) << backend << ' ' << pretenured_eighths;
      if (pretenured_eighths == 0 && backend == "tlab") {
        EXPECT_LE(rig.history.collections.size(), 80);
      }
    }
  }
}

TEST(AdaptiveSizing, HolesCountAsRoomForPretenuredObjectsOnlyIfTheyFit) {
  Rig rig("-Xmx48m -XX:PretenureSizeThreshold=32k", "lab-freelist");
  const Local table(rig.m, rig.m.NewArray<Bytes>(512));
  Refill(rig, table);
  for (int index = 0; index < 512; index += 2) rig.m.Set(table, index, nullptr);
  rig.Full();
  // Now 16 MiB are alive, between as many of holes, which are too small for what follows.
  rig.history.collections.clear();
  for (int count = 0; count < 512 * 17; ++count) rig.Block(count % 17 == 0 ? 128 * kKiB : 16 * kKiB);
  EXPECT_LE(FullCollections(rig.history), 30) << rig.history.Kinds();
}

TEST(AdaptiveSizing, PretenuredObjectsGetTheHandlesThatTheyNeed) {
  Rig<GeneralMutator> rig({.heap_bytes = 32 * kMiB, .pretenure_bytes = 100, .access = Access::kHandle});
  // With their handles, the live ones take about half of the heap, and all of them 4 times the other half.
  constexpr std::size_t kAlive = 100'000;
  const Local table(rig.m, rig.m.NewArray<Bytes>(kAlive));
  for (std::size_t turn = 0; turn < 5 * kAlive; ++turn) {
    ASSERT_NO_THROW(rig.m.Set(table, turn % kAlive, rig.Block(128))) << turn;
  }
  EXPECT_LE(FullCollections(rig.history), 12) << rig.history.Kinds();
}

// Replaces blocks of all sizes at random. The live ones always fit, with room to spare for the rounding to pages.
void ReplaceBlocksThatFit(const HeapOptions& options, std::mt19937_64& random) {
  Rig<GeneralMutator> rig(options);
  std::array<std::size_t, 24> sizes{};
  const Local table(rig.m, rig.m.NewArray<Bytes>(sizes.size()));
  std::size_t free_bytes = options.heap_bytes - 512 * kKiB;
  for (int turn = 0; turn < 200; ++turn) {
    const std::size_t index = random() % sizes.size();
    if (const Ref<Bytes> former = rig.m.Get(table, index)) {
      const auto bytes = rig.m.Elements(former);
      ASSERT_TRUE(bytes.front() == index + 1 && bytes.back() == index + 1) << "turn " << turn;
    }
    rig.m.Set(table, index, nullptr);
    free_bytes += sizes[index];
    const std::size_t most_bytes = options.heap_bytes >> random() % 8;
    sizes[index] = std::min(free_bytes, 1 + random() % most_bytes);
    if (sizes[index] == 0) continue;
    free_bytes -= sizes[index];
    ASSERT_NO_THROW(rig.m.Set(table, index, rig.m.NewUnzeroedArray<std::uint8_t>(sizes[index]))) << "turn " << turn;
    const auto bytes = rig.m.Elements(rig.m.Get(table, index));
    bytes.front() = bytes.back() = static_cast<std::uint8_t>(index + 1);
  }
}

TEST(AdaptiveSizing, NoAllocationFailsWhileTheLiveDataFits) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    ReplaceBlocksThatFit({.heap_bytes = 8 * kMiB,
                          .backend = seed % 2 == 0 ? "tlab" : "lab-freelist",
                          .pretenure_bytes = std::array{0 * kKiB, 64 * kKiB, kMiB}[seed / 2 % 3],
                          .access = seed < 6 ? Access::kDirect : Access::kHandle,
                          .force_general_model = true},
                         random);
  }
}

class EveryBackend : public testing::TestWithParam<const char*> {};

TEST_P(EveryBackend, AFullHeapThrowsStaysWithinItsSizeAndRecovers) {
  for (const char* flags : {"-Xmx64m", "-Xmx64m -Xmn16m"}) {
    Rig rig(flags, GetParam());
    const Local table(rig.m, rig.m.NewArray<Bytes>(5000));
    std::size_t count = 0;
    EXPECT_THROW(
        for (;; ++count) {
          rig.Block(3 * kKiB);
          rig.m.Set(table, count, rig.Block(16 * kKiB));
        },
        OutOfMemoryError);
    EXPECT_GT(count * 16 * kKiB, 61 * kMiB) << flags;
    EXPECT_LE(ResidentBytes(rig.heap), 64 * kMiB + Generations::kSpaces * kHugePageBytes) << flags;
    EXPECT_EQ(rig.heap.Verify(), std::nullopt);

    for (std::size_t index = 0; index < count; index += 2) rig.m.Set(table, index, nullptr);
    Local<Link> list(rig.m);
    Prepend(rig.m, list, 50'000);
    rig.Block(12 * kMiB);
    EXPECT_EQ(SumOf(rig.m, list), SumBelow(50'000));
  }
}

INSTANTIATE_TEST_SUITE_P(Heap, EveryBackend,
                         testing::Values("cas-bump", "tlab", "lab-freelist", "locked-bump", "free-list"));

TEST(Heap, AnImpossibleArrayIsRefused) {
  Rig rig("-Xmx2m");
  EXPECT_THROW(rig.m.NewArray<double>(0xffff'ffff), OutOfMemoryError);
  EXPECT_THROW(rig.m.NewArray<double>(SIZE_MAX / 4), std::length_error);
}

// Sanitizers would make these take minutes and shadow gigabytes.
#ifndef HEAPHAMMER_CHECKED

TEST(Heap, ReferencesReachTheTopOf32GiB) {
  for (const char* flags : {"-Xmx32g", "-Xmx32g -Xmn1m"}) {
    Rig rig(flags);
    Local<Link> list(rig.m);
    Prepend(rig.m, list, 1000);
    rig.Minor();
    rig.Minor();
    EXPECT_GT(*static_cast<const WordIndex*>(list.id()) * kWordBytes, 27 * kGiB);
    rig.Full();
    EXPECT_EQ(SumOf(rig.m, list), SumBelow(1000));
  }
}

TEST(Heap, TenMillionNodesInAListOrAnArrayOverflowNoStack) {
  constexpr int kCount = 10'000'000;
  for (const char* backend : {"tlab", "lab-freelist"}) {
    Rig rig("-Xmx640m", backend);
    Local<Link> list(rig.m);
    Prepend(rig.m, list, kCount);
    rig.Minor();
    rig.Full();
    EXPECT_EQ(SumOf(rig.m, list), SumBelow(kCount));

    list = nullptr;
    const Local table(rig.m, rig.m.NewArray<Link>(kCount));
    for (int index = 0; index < kCount; ++index) {
      const Ref<Link> link = rig.m.New<Link>();
      rig.m.Set(link, Link::kValue, index);
      rig.m.Set(table, index, link);
    }
    rig.Minor();
    rig.Full();
    std::int64_t sum = 0;
    for (int index = 0; index < kCount; ++index) sum += SumOf(rig.m, rig.m.Get(table, index));
    EXPECT_EQ(sum, SumBelow(kCount));
  }
}

#endif

}  // namespace
}  // namespace heaphammer
