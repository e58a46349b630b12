#include "harness/gate/starvation.h"

#include <algorithm>
#include <cstdint>

#include "allocators/platform/clock.h"
#include "harness/measure/machine.h"

#include <thread>
#include <vector>

namespace heaphammer {
namespace {

// Several time slices, since the scheduler lets a new thread have its first at once.
constexpr std::uint64_t kProbeNs = 20'000'000;

}  // namespace

double StarvedShareOfBusyThreads(int threads) {
  const std::uint64_t start_cpu_ns = ProcessCpuNs();
  const std::uint64_t start_ns = NowNs();
  const auto spin = [start_ns] {
    while (NowNs() < start_ns + kProbeNs) {
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(spin);
    spin();
  }
  const auto used_ns = static_cast<double>(ProcessCpuNs() - start_cpu_ns);
  return std::max(1 - used_ns / static_cast<double>(kProbeNs * threads), 0.0);
}

}  // namespace heaphammer
