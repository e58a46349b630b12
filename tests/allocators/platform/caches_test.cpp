#include "allocators/platform/caches.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "allocators/platform/range.h"

namespace heaphammer {
namespace {

TEST(Caches, TheLargestIsReadWithTheCoresThatShareIt) {
  const std::filesystem::path root = testing::TempDir() + "caches-" + std::to_string(getpid());
  EXPECT_EQ(ReadLastLevelCache(root).bytes, LastLevelCache().bytes);
  const auto describe = [&](const char* index, const char* size, const char* mask) {
    const std::filesystem::path cache = root / "sys/devices/system/cpu/cpu0/cache" / index;
    std::filesystem::create_directories(cache);
    std::ofstream(cache / "size") << size << '\n';
    std::ofstream(cache / "shared_cpu_map") << mask << '\n';
  };
  describe("index0", "48K", "00000001,00000001");
  describe("index1", "98304K", "000000ff,f000000f");
  describe("index2", "1024K", "00000001,00000001");
  const LastLevelCache cache = ReadLastLevelCache(root);
  EXPECT_EQ(cache.bytes, 96 * kMiB);
  EXPECT_EQ(cache.sharing_cores, 16);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace heaphammer
