#include "workloads/counted_memory.h"

#include <gtest/gtest.h>

#include "tests/workloads/ledger.h"

namespace heaphammer {
namespace {

struct Link {
  static constexpr Field<std::int32_t, "tag"> kTag{};
  static constexpr Field<Link, "next"> kNext{};
  static constexpr Class kClass{"Link", kTag, kNext};
};

class CountedMemoryTest : public testing::Test {
 protected:
  Ledger ledger_;
  CountedMemory<BookedAllocator> memory_{{ledger_}};
};

TEST_F(CountedMemoryTest, AnObjectLastsUntilThePollAfterItsLastHolderLetsGo) {
  {
    const auto table = memory_.Root(memory_.NewArray<Link>(2));
    Link* const link = memory_.New<Link>();
    memory_.Set(table, 0, link);
    memory_.Set(table, 1, link);
    memory_.Set(table, 0, static_cast<Link*>(nullptr));
    memory_.Poll();
    EXPECT_EQ(ledger_.live.size(), 2U);
  }
  EXPECT_EQ(ledger_.live.size(), 2U);
  memory_.Poll();
  EXPECT_TRUE(ledger_.live.empty());
  EXPECT_EQ(memory_.balance_bytes(), 0U);
}

TEST_F(CountedMemoryTest, ACycleLeaksWithAllThatItHolds) {
  {
    const auto first = memory_.Root(memory_.New<Link>());
    Link* const second = memory_.New<Link>();
    memory_.Set(first, Link::kNext, second);
    memory_.Set(second, Link::kNext, first.get());
  }
  memory_.Poll();
  EXPECT_EQ(memory_.balance_bytes(), 2 * (8 + 16U));
}

TEST(CountedMemory, ReleasesAChainLongerThanAnyStack) {
  CountedMemory<MallocAllocator> memory({});
  {
    const auto head = memory.Root(memory.New<Link>());
    for (int length = 0; length < 300'000; ++length) {
      Link* const link = memory.New<Link>();
      memory.Set(link, Link::kNext, memory.Get(head, Link::kNext));
      memory.Set(head, Link::kNext, link);
    }
    EXPECT_EQ(memory.balance_bytes(), 300'001 * (8 + 16U));
  }
  memory.Poll();
  EXPECT_EQ(memory.balance_bytes(), 0U);
}

}  // namespace
}  // namespace heaphammer
