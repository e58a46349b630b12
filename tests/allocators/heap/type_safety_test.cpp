// Mistakes that would corrupt the heap either do not compile, or are caught in every build.
#include <optional>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

struct Wide {
  static constexpr Field<std::int64_t, "value"> kValue{};
  static constexpr Field<Wide, "next"> kNext{};
  static constexpr Class kClass{"Wide", kValue, kNext};
};

struct Tagged : Link {
  static constexpr Field<Wide, "tag"> kTag{};
  static constexpr auto kClass = Extend<Link>("Tagged", kTag);
};
struct ForgetsExtend : Link {
  static constexpr Field<Wide, "tag"> kTag{};
  static constexpr Class kClass{"ForgetsExtend", kTag};
};
struct SkipsItsParent : Tagged {
  static constexpr auto kClass = Extend<Link>("SkipsItsParent");
};
struct ExtendsAFaultyClass : ForgetsExtend {
  static constexpr auto kClass = Extend<ForgetsExtend>("ExtendsAFaultyClass");
};
struct TwoParents : Link, Wide {
  static constexpr auto kClass = Extend<Link>("TwoParents");
};
struct Interface {};
struct Implementation : Interface {
  static constexpr Class kClass{"Implementation"};
};

template <class Holder, auto kField>
constexpr bool kReads = requires(Mutator m, Holder holder) { m.Get(holder, kField); };
template <class Holder, auto kField>
constexpr bool kWrites = requires(Mutator m, Holder holder) { m.Set(holder, kField, m.Get(holder, kField)); } ||
                         requires(Mutator m, Holder holder) { m.Set(holder, kField, nullptr); } ||
                         requires(Mutator m, Holder holder) { m.Exchange(holder, kField, nullptr); };
template <class T>
constexpr bool kCanBeMade = requires(Mutator m) { m.New<T>(); };

static_assert(kReads<Ref<Link>, Link::kNext> && kReads<Local<Tagged>, Link::kNext> && kReads<Frame<Link>, Link::kNext>);
static_assert(kWrites<Ref<Link>, Link::kNext> && kWrites<Frame<Tagged>, Tagged::kTag>);
static_assert(!kReads<Ref<Link>, Wide::kNext> && !kReads<Local<Link>, Wide::kNext> &&
              !kReads<Frame<Link>, Wide::kNext>);
static_assert(!kWrites<Ref<Link>, Wide::kNext> && !kWrites<Frame<Link>, Wide::kNext>);
static_assert(!kReads<Ref<Link>, Wide::kValue> && !kReads<Ref<Link>, Tagged::kTag> && !kReads<Ref<Link>, 0>);

static_assert(kCanBeMade<Tagged> && kCanBeMade<Implementation>);
static_assert(!kCanBeMade<ForgetsExtend> && !kCanBeMade<SkipsItsParent> && !kCanBeMade<ExtendsAFaultyClass>);
static_assert(std::is_convertible_v<Ref<Tagged>, Ref<Link>> &&
              std::is_convertible_v<Ref<Implementation>, Ref<Interface>>);
static_assert(!std::is_convertible_v<Ref<ForgetsExtend>, Ref<Link>>);
static_assert(!std::is_convertible_v<const Local<SkipsItsParent>&, Ref<Tagged>>);
static_assert(std::is_convertible_v<Ref<TwoParents>, Ref<Link>> && !std::is_convertible_v<Ref<TwoParents>, Ref<Wide>>);
static_assert(!std::is_convertible_v<Ref<Array<Tagged>>, Ref<Array<Link>>>);

template <class M>
void ExpectArraysKeepTheirTypes(const HeapOptions& options) {
  Rig<M> rig(options);
  M& m = rig.m;
  const Local<Object> links(m, m.template NewArray<Link>(1000));
  const Local<Object> objects(m, m.NewArray(FieldType::kReference, 1));
  const Local<Object> link(m, m.template New<Link>());
  // Young, and then old, when its class id has the barrier's bit.
  for (int pass = 0; pass < 2; ++pass, rig.Full()) {
    EXPECT_TRUE(m.template Cast<Array<Link>>(links));
    EXPECT_FALSE(m.template Cast<Array<Wide>>(links));
    EXPECT_FALSE(m.template Cast<Array<Tagged>>(links));
    EXPECT_FALSE(m.template Cast<Array<Object>>(links));
    EXPECT_FALSE(m.template Cast<Array<std::int32_t>>(links));
    EXPECT_TRUE(m.template Cast<Array<Object>>(objects));
    EXPECT_FALSE(m.template Cast<Array<Link>>(objects));
    EXPECT_FALSE(m.template Cast<Array<Object>>(link));
    EXPECT_EQ(&m.ClassOf(links), &m.ClassOf(objects));
  }
  EXPECT_EQ(rig.heap.Verify(), std::nullopt);
}

TEST(Casts, TellArraysOfReferencesApartByTheTypeThatTheyWereMadeAs) {
  ExpectArraysKeepTheirTypes<Mutator>({.heap_bytes = 2 * kMiB});
  ExpectArraysKeepTheirTypes<GeneralMutator>({.heap_bytes = 2 * kMiB, .access = Access::kHandle});
}

TEST(RootsDeathTest, EndingOutOfOrderStopsEveryBuild) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto end_the_older = []<class Root>(std::type_identity<Root>, auto... arguments) {
    Rig rig("-Xmx2m");
    std::optional<Root> older(std::in_place, rig.m, arguments...);
    const Local<Link> newer(rig.m);
    older.reset();
  };
  EXPECT_DEATH(end_the_older(std::type_identity<Local<Link>>()), "reverse order");
  EXPECT_DEATH(end_the_older(std::type_identity<LocalArray>(), std::size_t{3}), "reverse order");
}

}  // namespace
}  // namespace heaphammer
