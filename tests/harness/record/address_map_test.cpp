#include "harness/record/address_map.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <random>

namespace heaphammer::record {
namespace {

RC_GTEST_PROP(AddressMapTest, AgreesWithAPlainMap, (unsigned seed)) {
  std::mt19937_64 random(seed);
  AddressMap map;
  std::map<std::uint64_t, std::optional<std::uint32_t>> model;
  for (std::uint32_t slot = 0; slot < 1000; ++slot) {
    const std::uint64_t address = (random() % 400 << 22) + random() % 2 * kWordBytes;
    if (random() % 2 == 0) {
      RC_ASSERT(map.Put(address, slot) == std::exchange(model[address], slot));
    } else {
      RC_ASSERT(map.Take(address) == std::exchange(model[address], std::nullopt));
    }
  }
}

TEST(AddressMapTest, ForgetsRegionsThatHoldNoBlock) {
  AddressMap map;
  for (std::uint64_t address = 0; address < 2 * kGiB; address += kMiB) {
    map.Put(address, 0);
    map.Take(address);
  }
  EXPECT_LE(map.regions(), 256);
}

}  // namespace
}  // namespace heaphammer::record
