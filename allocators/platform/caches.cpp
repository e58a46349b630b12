#include "allocators/platform/caches.h"

#include <bit>
#include <cstdint>
#include <fstream>
#include <string>

#include "allocators/platform/range.h"

namespace heaphammer {

// sysfs gives a size as "32768K", and the cores as a mask in 32-bit hexadecimal words with commas between.
LastLevelCache ReadLastLevelCache(const std::filesystem::path& root) {
  LastLevelCache largest = {0, 0};
  for (int index = 0;; ++index) {
    const std::filesystem::path cache = root / "sys/devices/system/cpu/cpu0/cache" / ("index" + std::to_string(index));
    std::size_t kib = 0;
    if (!(std::ifstream(cache / "size") >> kib)) break;
    std::size_t cores = 0;
    std::ifstream mask(cache / "shared_cpu_map");
    for (std::uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) cores += std::popcount(word);
    if (kib * kKiB > largest.bytes && cores > 0) largest = {kib * kKiB, cores};
  }
  return largest.bytes > 0 ? largest : LastLevelCache{};
}

}  // namespace heaphammer
