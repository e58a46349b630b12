// The processor's caches, as far as sizing needs them.
#pragma once

#include <cstddef>
#include <filesystem>

namespace heaphammer {

// The largest cache of the first core. The defaults are for a kernel that does not say.
struct LastLevelCache {
  std::size_t bytes = std::size_t{32} << 20;
  std::size_t sharing_cores = 8;  // Hardware threads count as cores.
};

// `root` is "/" outside tests. sysconf is no use here: on AMD it gives the sum over all chiplets of the host.
LastLevelCache ReadLastLevelCache(const std::filesystem::path& root);

}  // namespace heaphammer
