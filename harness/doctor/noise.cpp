#include "harness/doctor/noise.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <random>

#include "allocators/platform/clock.h"
#include "allocators/platform/threads.h"
#include "harness/measure/machine.h"

namespace heaphammer::doctor {
namespace {

constexpr std::uint64_t kSamplingNs = 1'000'000'000;
constexpr int kDrawsInPiece = 500'000;  // Some milliseconds, so that a piece spans the scheduler's turns.
constexpr double kQuietSpread = 0.10;
constexpr double kQuietShare = 0.95;

std::vector<std::uint64_t> TimePieces() {
  std::vector<std::uint64_t> piece_ns;
  std::minstd_rand work;
  [[maybe_unused]] volatile std::uint64_t sink = 0;
  for (const std::uint64_t end = NowNs() + kSamplingNs; piece_ns.empty() || NowNs() < end;) {
    const std::uint64_t start = NowNs();
    for (int draw = 0; draw < kDrawsInPiece; ++draw) sink = work();
    piece_ns.push_back(NowNs() - start);
  }
  return piece_ns;
}

}  // namespace

NoiseSample SampleNoise(int threads) {
  NoiseSample sample;
  std::mutex mutex;
  const std::uint64_t cpu_before_ns = ProcessCpuNs();
  RunOnThreads(threads, [&](int /*thread*/) {
    const std::vector<std::uint64_t> piece_ns = TimePieces();
    const std::lock_guard lock(mutex);
    sample.piece_ns.insert(sample.piece_ns.end(), piece_ns.begin(), piece_ns.end());
  });
  sample.cpu_ns = ProcessCpuNs() - cpu_before_ns;
  return sample;
}

Diagnosis DiagnoseNoise(NoiseSample sample) {
  std::ranges::sort(sample.piece_ns);
  const auto decile = [&](std::size_t n) {
    return static_cast<double>(sample.piece_ns[sample.piece_ns.size() * n / 10]);
  };
  const double spread = (decile(9) - decile(1)) / decile(5);
  const double wall_ns = std::accumulate(sample.piece_ns.begin(), sample.piece_ns.end(), 0.0);
  const double share = std::min(1.0, static_cast<double>(sample.cpu_ns) / wall_ns);
  const std::string found =
      fmt::format("equal work varied by {:.1f}%, and threads ran {:.0f}% of the time", 100 * spread, 100 * share);
  if (share < kQuietShare) return {"noise", Health::kWarning, found + ": other work or a quota is taking the cores"};
  if (spread > kQuietSpread) return {"noise", Health::kWarning, found + ": small differences will need more --repeats"};
  return {"noise", Health::kOk, found};
}

}  // namespace heaphammer::doctor
