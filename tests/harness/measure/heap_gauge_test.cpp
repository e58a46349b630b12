#include "harness/measure/child/heap_gauge.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "allocators/heap/mutator.h"

namespace heaphammer {
namespace {

// A header of 12 bytes, 5 of fields, and 7 of padding.
struct Padded {
  static constexpr Field<Padded, "next"> kNext{};
  static constexpr Field<std::uint8_t, "tag"> kTag{};
  static constexpr Class kClass{"Padded", kNext, kTag};
};

TEST(HeapGauge, AccountsForEveryByte) {
  Heap heap({.heap_bytes = 8 * kMiB, .backend = "cas-bump", .young_bytes = 2 * kMiB});
  HeapGauge gauge(heap);
  Mutator m(heap);
  Local<Padded> list(m);
  for (int made = 0; made < 100; ++made) {
    const Ref<Padded> node = m.New<Padded>();
    m.Set(node, Padded::kNext, list);
    list = node;
  }
  const Local<Array<std::uint8_t>> array(m, m.NewArray<std::uint8_t>(1001));
  m.NewArray<std::uint8_t>(4000 - 16);
  const Reading reading = gauge.Read();
  constexpr std::uint64_t kLiveBytes = 100 * 24 + 16 + 1008;
  EXPECT_THAT(*reading.breakdown,
              testing::FieldsAre(100 * 5 + 1001, 100 * 12 + 16, 100 * 7 + 7, 4000, 0, 8 * kMiB - kLiveBytes - 4000));
  EXPECT_EQ(reading.live_bytes, kLiveBytes);
  EXPECT_EQ(reading.held_bytes, kLiveBytes + 4000);

  // The next reading has the peak within the scavenge, when survivors were in two places, and the one after does not.
  m.Collect(CollectionKind::kMinor);
  EXPECT_GE(gauge.Read().held_bytes, 2 * kLiveBytes + 4000);
  const Reading after = gauge.Read();
  EXPECT_EQ(after.held_bytes, kLiveBytes + *after.breakdown->dead_bytes);
}

// Faults stand for time here: going through a bitmap of the whole heap takes one for each 256 KiB of that.
TEST(HeapGauge, AReadingTouchesMemoryForTheLiveObjectsAndNotForTheHeapsSize) {
  const auto count_faults = [] {
    rusage usage = {};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  for (const char* backend : {"tlab", "lab-freelist"}) {
    Heap heap({.heap_bytes = 2 * kGiB, .backend = backend});
    HeapGauge gauge(heap);
    Mutator m(heap);
    const Local<Padded> kept(m, m.New<Padded>());
    const auto before = count_faults();
    EXPECT_EQ(gauge.Read().live_bytes, 24U);
    EXPECT_LT(count_faults() - before, 1000) << backend;
  }
}

TEST(HeapGauge, ATailWithAnotherBufferAfterItIsWasteAndDead) {
  Heap heap({.heap_bytes = 8 * kMiB, .buffers = {.buffer_bytes = 4096}, .young_bytes = 2 * kMiB});
  HeapGauge gauge(heap);
  Mutator first(heap);
  const Local<Padded> kept(first, first.New<Padded>());
  const Blocking waiting(first);
  Mutator second(heap);
  const Local<Padded> also_kept(second, second.New<Padded>());
  // A buffer comes on top of the object that asked for it.
  EXPECT_EQ(gauge.Read().breakdown->dead_bytes, 4096U);
  EXPECT_EQ(heap.Stats().allocation.buffer_waste_bytes, 4096U);
}

TEST(HeapGauge, FindsTheHolesThatASweepLeaves) {
  Heap heap({.heap_bytes = 8 * kMiB, .backend = "lab-freelist", .young_bytes = 2 * kMiB, .pretenure_bytes = 4096});
  HeapGauge gauge(heap);
  Mutator m(heap);
  LocalArray kept(m, 32);
  for (std::size_t index = 0; index < 32; ++index) {
    m.NewArray<std::uint8_t>(8 * kKiB - 16);
    kept.Set(index, m.NewArray<std::uint8_t>(8 * kKiB - 16));
  }
  m.Collect(CollectionKind::kFull);
  const Reading reading = gauge.Read();
  EXPECT_EQ(reading.breakdown->idle_bytes, 32 * 8 * kKiB);
  EXPECT_EQ(reading.holes->count_by_log2.at(13), 32U);
  EXPECT_EQ(reading.holes->free_bytes, 6 * kMiB - 32 * 8 * kKiB);
  EXPECT_EQ(reading.holes->largest_free_bytes, 6 * kMiB - 64 * 8 * kKiB);
  for (std::size_t slice = 0; slice < 64; ++slice) {
    EXPECT_EQ(reading.holes->map_permille.at(slice), slice % 2 == 0 ? 1000U : 0U);
  }
}

}  // namespace
}  // namespace heaphammer
