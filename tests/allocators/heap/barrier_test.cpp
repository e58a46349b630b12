#include <rapidcheck/gtest.h>

#include "allocators/heap/heap_view.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

using Links = Array<Link>;

// Calls `look` with the address of the object that a Local holds.
void WithAddressOf(Heap& heap, const auto& array, const std::function<void(std::byte*)>& look) {
  heap.Inspect([&](const HeapView& view) { look(view.model().AddressOf(*static_cast<const WordIndex*>(array.id()))); });
}

bool NeedsBarrier(Heap& heap, const auto& array) {
  bool needed = false;
  WithAddressOf(heap, array, [&](std::byte* address) { needed = GeneralModel::NeedsBarrier(address); });
  return needed;
}

void StoreNew(Mutator& m, const auto& array, std::uint32_t index, int value) {
  const Ref<Link> link = m.New<Link>();
  m.Set(link, Link::kValue, value);
  m.Set(array, index, link);
}

TEST(Barrier, AnArrayNeedsItWhileItIsOldAndHasACleanCard) {
  Rig rig(std::string(kSmallFixed) + "-XX:MaxTenuringThreshold=1");
  const Local array(rig.m, rig.m.NewArray<Link>(1000));
  EXPECT_FALSE(NeedsBarrier(rig.heap, array));
  rig.Full();
  EXPECT_TRUE(NeedsBarrier(rig.heap, array));
  EXPECT_EQ(rig.m.ClassOf(array).name, "Object[]");

  for (std::uint32_t index = 0; index < 500; ++index) StoreNew(rig.m, array, index, 1);
  rig.Minor();
  EXPECT_TRUE(NeedsBarrier(rig.heap, array));

  for (std::uint32_t index = 0; index < 1000; ++index) StoreNew(rig.m, array, index, 2);
  rig.Minor();
  EXPECT_FALSE(NeedsBarrier(rig.heap, array));
  EXPECT_TRUE(rig.m.Cast<Links>(array));

  rig.Minor();  // It promotes the elements, which leaves the cards clean.
  EXPECT_TRUE(NeedsBarrier(rig.heap, array));
}

TEST(Barrier, AnArrayThatIsMadeOldNeedsItFromTheStart) {
  Rig rig(std::string(kSmallFixed) + "-XX:PretenureSizeThreshold=1k");
  const Local array(rig.m, rig.m.NewArray<Link>(1000));
  const Local untyped(rig.m, rig.m.NewArray(FieldType::kReference, 1000));
  EXPECT_TRUE(NeedsBarrier(rig.heap, array));
  EXPECT_TRUE(NeedsBarrier(rig.heap, untyped));
}

TEST(Barrier, TheVerifierCatchesAnArrayThatWronglyTakesOrSkipsIt) {
  Rig rig(kSmallFixed);
  const Local array(rig.m, rig.m.NewArray<Link>(1000));
  const auto problem_if = [&](bool needed) {
    WithAddressOf(rig.heap, array, [&](std::byte* address) { GeneralModel::SetNeedsBarrier(address, needed); });
    return rig.heap.Verify().value_or("");
  };
  EXPECT_NE(problem_if(true).find("is young, but takes the barrier"), std::string::npos);
  EXPECT_EQ(problem_if(false), "");
  rig.Full();
  EXPECT_NE(problem_if(false).find("has a clean card"), std::string::npos);
  EXPECT_EQ(problem_if(true), "");
}

RC_GTEST_PROP(Barrier, NoStoreIntoAnArrayIsLostHoweverDenseTheStoresAre, (bool swept)) {
  Rig rig("-Xmx4m -Xmn1m -XX:MaxTenuringThreshold=" + std::to_string(*rc::gen::inRange(0, 4)),
          swept ? "lab-freelist" : "tlab");
  const Local offset(rig.m, rig.Block(*rc::gen::inRange<std::size_t>(16, 600)));
  std::vector<int> model(*rc::gen::inRange<std::size_t>(1, 1500));
  const Local array(rig.m, rig.m.NewArray<Link>(model.size()));
  for (int round = 1; round <= 12; ++round) {
    const auto stride = *rc::gen::element<std::uint32_t>(1, 100, 400, 5000);
    for (auto index = *rc::gen::inRange<std::uint32_t>(0, stride); index < model.size(); index += stride)
      StoreNew(rig.m, array, index, model[index] = round);
    *rc::gen::inRange(0, 6) == 0 ? rig.Full() : rig.Minor();
    RC_ASSERT(rig.heap.Verify().value_or("") == "");
  }
  for (std::size_t index = 0; index < model.size(); ++index)
    RC_ASSERT(SumOf(rig.m, rig.m.Get(array, index)) == model[index]);
}

}  // namespace
}  // namespace heaphammer
