#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include "allocators/platform/range.h"

namespace heaphammer::record {

// The slot of the live block at each address. It shadows the program's heap word for word, so it has the program's own
// locality; a hash table of blocks misses the cache on nearly every call, and cannot keep up.
class AddressMap {
 public:
  // Both return the slot that was there.
  std::optional<std::uint32_t> Put(std::uint64_t address, std::uint32_t slot) { return Exchange(address, slot + 1); }
  std::optional<std::uint32_t> Take(std::uint64_t address) { return Exchange(address, 0); }

  std::size_t regions() const { return regions_.size(); }

 private:
  static constexpr std::uint64_t kRegionBytes = 32 * kKiB;
  static constexpr std::size_t kRegionsBeforePruning = 256;

  using Region = std::array<std::uint32_t, kRegionBytes / kWordBytes>;  // Each slot plus one, or 0.
  struct Recent {
    std::uint64_t number = UINT64_MAX;
    Region* region = nullptr;
  };

  std::optional<std::uint32_t> Exchange(std::uint64_t address, std::uint32_t entry) {
    const std::uint64_t number = address / kRegionBytes;
    Recent& recent = recent_[number % recent_.size()];
    if (recent.number != number) recent = {number, &Find(number)};
    const std::uint32_t former = std::exchange((*recent.region)[address % kRegionBytes / kWordBytes], entry);
    return former == 0 ? std::nullopt : std::optional(former - 1);
  }

  [[gnu::noinline]] Region& Find(std::uint64_t number) {
    if (regions_.size() >= prune_at_) {
      std::erase_if(regions_, [](const auto& entry) { return entry.second == Region{}; });
      recent_.fill({});
      prune_at_ = std::max(kRegionsBeforePruning, 2 * regions_.size());
    }
    return regions_[number];
  }

  std::unordered_map<std::uint64_t, Region> regions_;
  std::array<Recent, 2048> recent_;
  std::size_t prune_at_ = kRegionsBeforePruning;
};

}  // namespace heaphammer::record
