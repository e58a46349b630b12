// Which blocks the clients hold. It lives in the address space, so it is undone along with the plugin's memory.
#pragma once

#include <array>

#include "harness/check/machine/address_space.h"

namespace heaphammer::check {

class Ledger {
 public:
  struct Block {
    Address address;
    std::uint32_t bytes;
    std::uint32_t number;
  };

  struct Thread {
    std::uint32_t held() const { return end - first; }

    void* handle;
    bool attached;
    std::uint32_t first;  // Its blocks, oldest first, in a ring.
    std::uint32_t end;
  };

  static constexpr std::uint32_t kMaxHeld = kUntilDone / 2;

  static Ledger& Get() { return *At<Ledger>(BaseOf(Area::kLedger)); }

  Block& BlockAt(unsigned thread, std::uint32_t index) { return blocks_[index % kMaxHeld][thread]; }

  // The ranges begin in the region's area.
  static bool AnyHeld(Address address, std::size_t bytes) {
    bool any = false;
    ForEachWord(address, std::min(bytes, kMaxRegionBytes),
                [&](const std::uint64_t& word, std::uint64_t mask) { any |= (word & mask) != 0; });
    return any;
  }
  static void Toggle(const Block& block) {
    ForEachWord(block.address, block.bytes, [](std::uint64_t& word, std::uint64_t mask) { word ^= mask; });
  }

  void* allocator;
  bool created;
  std::uint32_t served;
  std::array<Thread, kMaxThreads> threads;

 private:
  // The map has a bit for each 8 bytes of the region's area.
  template <class Visit>
  static void ForEachWord(Address address, std::size_t bytes, Visit visit) {
    auto* const map = At<std::uint64_t>(BaseOf(Area::kLedger) + kAreaBytes / 2);
    const std::uint64_t first = (address - BaseOf(Area::kRegion)) / 8;
    const std::uint64_t last = (address + bytes - 1 - BaseOf(Area::kRegion)) / 8;
    std::uint64_t mask = ~std::uint64_t{0} << first % 64;
    for (std::uint64_t word = first / 64; word < last / 64; ++word, mask = ~std::uint64_t{0}) visit(map[word], mask);
    visit(map[last / 64], mask & ~std::uint64_t{0} >> (63 - last % 64));
  }

  std::array<std::array<Block, kMaxThreads>, kMaxHeld> blocks_;
};

}  // namespace heaphammer::check
