// Runs under the shim. Given a size, it asks malloc for that. Otherwise it is the shim's plugin too, and prints how
// many nanoseconds longer a call takes through the shim than straight to that plugin.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "allocators/platform/clock.h"

namespace {

constexpr int kPairs = 20'000;
constexpr int kBatches = 20;
constexpr std::size_t kBytes = 32;

void* released = nullptr;  // A list, linked through the blocks.

// Of the fastest batch.
double CallNs(auto allocate_and_release) {
  std::uint64_t least_ns = UINT64_MAX;
  for (int batch = 0; batch < kBatches; ++batch) {
    const std::uint64_t start_ns = heaphammer::NowNs();
    for (int pair = 0; pair < kPairs; ++pair) allocate_and_release();
    least_ns = std::min(least_ns, heaphammer::NowNs() - start_ns);
  }
  return static_cast<double>(least_ns) / (2 * kPairs);
}

}  // namespace

extern "C" {

void* hh_create(void* base, std::size_t /*bytes*/) { return released = base; }

void* hh_allocate(void* /*thread*/, std::size_t /*bytes*/) {
  return released != nullptr ? std::exchange(released, *static_cast<void**>(released)) : nullptr;
}

void hh_release(void* /*thread*/, void* block, std::size_t /*bytes*/) {
  *static_cast<void**>(block) = std::exchange(released, block);
}
}

int main(int count, char** arguments) {
  // Through volatile pointers, so that the compiler makes every call.
  auto* volatile shim_allocate = &malloc;
  auto* volatile shim_release = &free;
  auto* volatile allocate = &hh_allocate;
  auto* volatile release = &hh_release;
  if (count > 1) return shim_allocate(std::strtoull(arguments[1], nullptr, 10)) != nullptr ? 0 : 1;
  if (released == nullptr) return 1;  // The shim has not called hh_create.

  const double through_ns = CallNs([&] { shim_release(shim_allocate(kBytes)); });
  const double straight_ns = CallNs([&] { release(nullptr, allocate(nullptr, kBytes), kBytes); });
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // The plugin's one block is too small for a buffer.
  std::printf("%f\n", std::max(0.0, through_ns - straight_ns));
}
