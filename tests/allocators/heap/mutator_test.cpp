#include "allocators/heap/mutator.h"

#include <rapidcheck/gtest.h>

#include <numeric>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

struct Named : Link {
  static constexpr Field<Bytes, "name"> kName{};
  static constexpr Field<double, "weight"> kWeight{};
  static constexpr auto kClass = Extend<Link>("Named", kName, kWeight);

  static void Construct(auto& m, const Local<Named>& self, const Local<Link>& next, std::size_t name_length) {
    m.Collect(CollectionKind::kMinor);
    m.Set(self, kName, m.template NewArray<std::uint8_t>(name_length));
    m.Set(self, kNext, next);
  }
};

TEST(Mutator, ANewObjectHasAHeaderAndAConstructorThatMayCollect) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  const Local next(m, m.New<Link>());
  EXPECT_EQ(m.MarkOf(next).bits(), 1);
  const Local named(m, m.New<Named>(next, 5));
  EXPECT_EQ(m.ClassOf(named).name, "Named");
  EXPECT_EQ(m.ClassOf(named).super, &m.ClassOf(next));
  EXPECT_EQ(m.SizeOf(named), 32);
  EXPECT_EQ(m.Length(m.Get(named, Named::kName)), 5);
  EXPECT_EQ(m.Get(named, Named::kNext), next.get());
  EXPECT_TRUE(m.Cast<Link>(named));
  EXPECT_FALSE(m.Cast<Named>(next));
}

RC_GTEST_PROP(Mutator, ObjectsAreZeroedInUsedMemory, (bool at_refill)) {
  const std::string backend(BuiltInBackends()[*rc::gen::inRange<std::size_t>(0, BuiltInBackends().size())].name);
  Rig rig(at_refill ? "-Xmx2m -Xmn192k -XX:+ZeroTLAB" : "-Xmx2m -Xmn192k -XX:-ZeroTLAB", backend);
  for (int count = 0; count < 40; ++count) {
    const auto words = rig.m.Elements(rig.m.NewArray<std::uint64_t>(*rc::gen::inRange(0, 3000)));
    RC_ASSERT(std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; }));
    std::ranges::fill(words, ~0ULL);
  }
}

struct EveryWidth {
  static constexpr Field<bool, "flag"> kFlag{};
  static constexpr Field<char16_t, "letter"> kLetter{};
  static constexpr Field<float, "share"> kShare{};
  static constexpr Field<std::int64_t, "count"> kCount{};
  static constexpr Field<Bytes, "data"> kData{};
  static constexpr Class kClass{"EveryWidth", kFlag, kLetter, kShare, kCount, kData};
};

// Instances are cleared as they are made and arrays by the window, so each must cope with what the other leaves.
RC_GTEST_PROP(Mutator, InstancesAndArraysStartAtZeroInAnyOrder, ()) {
  Rig rig("-Xmx2m -Xmn192k");
  Mutator& m = rig.m;
  for (int turn = 0; turn < 30; ++turn) {
    for (int count = *rc::gen::element(1, 10, 1500); count > 0; --count) {
      const Ref<EveryWidth> object = m.New<EveryWidth>();
      RC_ASSERT(!m.Get(object, EveryWidth::kFlag) && m.Get(object, EveryWidth::kLetter) == 0 &&
                m.Get(object, EveryWidth::kShare) == 0 && m.Get(object, EveryWidth::kCount) == 0 &&
                !m.Get(object, EveryWidth::kData));
      m.Set(object, EveryWidth::kFlag, true);
      m.Set(object, EveryWidth::kLetter, u'\uffff');
      m.Set(object, EveryWidth::kShare, -0.1F);
      m.Set(object, EveryWidth::kCount, -1);
      RC_ASSERT(m.Get(object, EveryWidth::kShare) == -0.1F);
    }
    const auto words = m.Elements(m.NewArray<std::uint64_t>(*rc::gen::element(0, 5, 700, 9000)));
    RC_ASSERT(std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; }));
    std::ranges::fill(words, ~0ULL);
    std::ranges::fill(m.Elements(m.NewUnzeroedArray<std::uint8_t>(*rc::gen::element(0, 3, 900, 70'000))), 0xff);
  }
}

TEST(Mutator, AnUnzeroedArrayIsAnOrdinaryOneOnceItIsFilled) {
  const auto sum_after_moves = [](auto rig) {
    const Local numbers(rig.m, rig.m.template NewUnzeroedArray<std::int32_t>(1001));
    std::ranges::fill(rig.m.Elements(numbers), 2);
    rig.Minor();
    rig.Full();
    EXPECT_EQ(rig.heap.Verify(), std::nullopt);
    const auto elements = rig.m.Elements(numbers);
    return std::reduce(elements.begin(), elements.end());
  };
  EXPECT_EQ(sum_after_moves(Rig<>(kSmallFixed)), 2002);
  EXPECT_EQ(sum_after_moves(Rig<GeneralMutator>("-Xmx8m -XX:-UseCompressedClassPointers")), 2002);
}

struct Newcomer : Link {
  static constexpr Field<Link, "other"> kOther{};
  static constexpr auto kClass = Extend<Link>("Newcomer", kOther);
};

TEST(Mutator, AClassThatOneHeapUsesFirstIsKnownToEarlierAndLaterOnesInTheirOwnLayouts) {
  const auto size_after_a_move = [](auto& rig) {
    const Local object(rig.m, rig.m.template New<Newcomer>());
    rig.m.Set(object, Newcomer::kOther, object);
    rig.Minor();
    EXPECT_EQ(rig.m.Get(object, Newcomer::kOther), object.get());
    EXPECT_EQ(rig.m.ClassOf(object).super->name, "Link");
    return rig.m.SizeOf(object);
  };
  Rig earlier("-Xmx2m");
  Rig<GeneralMutator> first("-Xmx2m -XX:-UseCompressedOops");
  EXPECT_EQ(size_after_a_move(first), 32);
  Rig later("-Xmx2m");
  EXPECT_EQ(size_after_a_move(earlier), 24);
  EXPECT_EQ(size_after_a_move(later), 24);
}

TEST(Mutator, ClassesCanBeDefinedAtRunTime) {
  Rig rig(kSmallFixed);
  const std::vector<FieldInfo> fields = {{"count", FieldType::kShort}, {"other", FieldType::kReference}};
  const ClassInfo& info = rig.heap.classes().Define("Pair", nullptr, fields);
  const Local pair(rig.m, rig.m.New(info));
  rig.m.Set(pair, info.Find<std::int16_t>("count"), 7);
  rig.m.Set(pair, info.Find<Object>("other"), rig.m.NewArray(FieldType::kInt, 3));
  rig.Minor();
  EXPECT_EQ(rig.m.Get(pair, info.Find<std::int16_t>("count")), 7);
  EXPECT_EQ(rig.m.ClassOf(rig.m.Get(pair, info.Find<Object>("other"))).name, "int[]");
  EXPECT_THROW(info.Find<double>("count"), std::invalid_argument);
}

TEST(Mutator, TheGeneralModelUsesTheWidthsAskedFor) {
  Rig<GeneralMutator> rig(
      "-Xmx8m -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -XX:ObjectAlignmentInBytes=32");
  EXPECT_EQ(rig.m.SizeOf(rig.m.NewArray<Link>(2)), 64);
  Local<Link> list(rig.m);
  Prepend(rig.m, list, 100'000);
  EXPECT_EQ(rig.m.SizeOf(list), 32);
  EXPECT_EQ(rig.m.ClassOf(list).field_offsets, (std::vector<std::uint32_t>{16, 24}));
  rig.Full();
  EXPECT_EQ(SumOf(rig.m, list), SumBelow(100'000));
}

TEST(Mutator, MustSuitItsHeapAndBeAloneOnItsThread) {
  Rig rig(kSmallFixed);
  EXPECT_THROW(Mutator{rig.heap}, std::logic_error);
  Heap wide(OptionsFrom("-Xmx2m -XX:-UseCompressedOops"));
  EXPECT_THROW(Mutator{wide}, std::logic_error);
  EXPECT_NO_THROW(GeneralMutator{wide});
}

TEST(Mutator, CompareExchangeStoresOnlyOverWhatWasExpectedAndMarksTheCard) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  const Local holder(m, m.New<Link>());
  rig.Full();
  const Ref<Link> young = m.New<Link>();
  m.Exchange(young, Link::kValue, 9);
  EXPECT_FALSE(m.CompareExchange(holder, Link::kNext, nullptr, young));
  EXPECT_EQ(m.CompareExchange(holder, Link::kNext, nullptr, holder), young);
  rig.Minor();
  EXPECT_EQ(m.GetShared(m.GetShared(holder, Link::kNext), Link::kValue), 9);
}

TEST(Handles, StayTheSameWhileTheirObjectsMoveAndAreReused) {
  HeapOptions options = OptionsFrom("-Xmx16m");
  options.access = Access::kHandle;
  Rig<GeneralMutator> rig(options);
  Local<Link> list(rig.m);
  Prepend(rig.m, list, 1000);
  const WordIndex handle = *static_cast<const WordIndex*>(list.id());
  for (int count = 0; count < 1'000'000; ++count) rig.m.New<Link>();
  rig.Full();
  EXPECT_FALSE(rig.m.IsYoung(list));
  EXPECT_EQ(*static_cast<const WordIndex*>(list.id()), handle);
  EXPECT_EQ(SumOf(rig.m, list), SumBelow(1000));
  const HeapStats stats = rig.heap.Stats();
  const HeapUsage& usage = stats.usage;
  EXPECT_GT(stats.handle_bytes, kMiB);
  EXPECT_LE(stats.handle_bytes + usage.eden.capacity_bytes + usage.to.capacity_bytes + usage.old.capacity_bytes,
            16 * kMiB);
}

TEST(Frames, KeepWhatTheyPointToAliveAndUseNoHeap) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  Frame<Named> frame(m);
  EXPECT_EQ(m.Get(frame, Named::kWeight), 0);
  EXPECT_FALSE(m.Get(frame, Named::kName));
  m.Set(frame, Named::kWeight, 2.5);
  m.Set(frame, Named::kValue, -1);
  m.Set(frame, Named::kName, m.NewArray<std::uint8_t>(8));
  rig.Minor();
  EXPECT_EQ(rig.heap.Stats().eden_bytes, 24);
  EXPECT_EQ(m.Length(m.Get(frame, Named::kName)), 8);
  EXPECT_FALSE(m.Get(frame, Named::kNext));
  EXPECT_EQ(m.Get(frame, Named::kWeight), 2.5);
  EXPECT_EQ(m.Get(frame, Named::kValue), -1);
  static_assert(!std::is_convertible_v<Frame<Named>, Ref<Object>> && !std::is_move_constructible_v<Frame<Named>>);
}

#ifdef HEAPHAMMER_CHECKED

class CheckedDeathTest : public testing::Test {
 protected:
  CheckedDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  Rig<> rig{"-Xmx2m"};
  Mutator& m = rig.m;
};

TEST_F(CheckedDeathTest, ARefHeldAcrossAnAllocationIsCaughtWithoutACollection) {
  const Ref<Link> stale = m.New<Link>();
  m.New<Link>();
  EXPECT_DEATH(m.Get(stale, Link::kValue), "keep it in a Local");
}

TEST_F(CheckedDeathTest, ABadIndexANullAndABlockedMutatorAreCaught) {
  EXPECT_DEATH(m.Get(m.NewArray<int>(3), 3), "out of range");
  EXPECT_DEATH(m.Get(Ref<Link>(), Link::kValue), "null reference");
  const Blocking blocked(m);
  EXPECT_DEATH(m.New<Link>(), "while blocked");
}

TEST_F(CheckedDeathTest, AFrameThatOutlivesItsScopeIsCaught) {
  const auto leak = [&] {
    const Local<Link> local(m);
    return std::make_unique<Frame<Link>>(m);
  };
  EXPECT_DEATH(leak(), "escaped the scope");
}

#if __has_feature(address_sanitizer)
TEST_F(CheckedDeathTest, DeadAndUnallocatedMemoryIsPoisoned) {
  const volatile std::uint8_t* const bytes = m.Elements(m.NewArray<std::uint8_t>(8)).data();
  EXPECT_EQ(bytes[7], 0);
  EXPECT_DEATH(static_cast<void>(bytes[8]), "use-after-poison");
  rig.Minor();
  EXPECT_DEATH(static_cast<void>(bytes[7]), "use-after-poison");
}
#endif

#endif

}  // namespace
}  // namespace heaphammer
