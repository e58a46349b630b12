#include "allocators/platform/reservation.h"

#include <gtest/gtest.h>

#include <system_error>

namespace heaphammer {
namespace {

// No program has the lowest pages mapped.
std::byte* const kUnmapped = reinterpret_cast<std::byte*>(kPageBytes);

TEST(Reservations, AGuardPageThatTheKernelRefusesIsAnError) {
  EXPECT_THROW(Forbid({kUnmapped, kUnmapped + kPageBytes}), std::system_error);
}

TEST(Reservations, AHugePageMovesOrIsSaidNotToAndBothAddressesStayUsable) {
  const Reservation memory(2 * kHugePageBytes, Pages::kHuge);
  std::byte* const from = memory.range().begin;
  std::byte* const to = from + kHugePageBytes;
  *from = std::byte{7};
  const bool moved = MoveHugePage(from, to);
  EXPECT_EQ(*to, std::byte(moved ? 7 : 0));
  EXPECT_EQ(*from, std::byte(moved ? 0 : 7));

  EXPECT_FALSE(MoveHugePage(kUnmapped, to));
  *to = std::byte{8};  // Some kernels have unmapped it by the time that they fail.
}

}  // namespace
}  // namespace heaphammer
