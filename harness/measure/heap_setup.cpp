#include "harness/measure/heap_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "allocators/heap/flags.h"
#include "allocators/platform/cores.h"
#include "allocators/platform/range.h"
#include "allocators/platform/units.h"

namespace heaphammer {
namespace {

HeapOptions WithFlags(std::size_t heap_bytes, std::span<const std::string> flags) {
  HeapOptions options = {.heap_bytes = heap_bytes};
  for (const std::string& flag : flags) ApplyFlag(options, flag);
  return options;
}

}  // namespace

HeapOptions HeapOptionsFor(const Case& test, const Contender& contender) {
  HeapOptions options = WithFlags(test.heap_bytes, test.flags);
  if (FindBackend(contender.base()) != nullptr) options.backend = contender.base();
  options.access = contender.access;
  options.policy = contender.policy;
  options.force_general_model = options.force_general_model || contender.general_model;
  Validate(options);
  return options;
}

std::optional<std::uint64_t> HeapBytesSetBy(std::span<const std::string> flags) {
  constexpr std::size_t kUnset = std::numeric_limits<std::size_t>::max();
  const std::size_t bytes = WithFlags(kUnset, flags).heap_bytes;
  return bytes != kUnset ? std::optional(bytes) : std::nullopt;
}

std::uint64_t LargestDefaultHeapBytes(std::uint64_t memory_limit_bytes) {
  return std::max<std::uint64_t>(memory_limit_bytes / 4 * 3 / kHugePageBytes, 1) * kHugePageBytes;
}

std::uint64_t FitDefaultHeap(std::uint64_t wanted_bytes) {
  static const std::optional<std::uint64_t> kLimitBytes = MemoryLimitBytes("/");
  if (!kLimitBytes || wanted_bytes <= LargestDefaultHeapBytes(*kLimitBytes)) return wanted_bytes;
  const std::uint64_t bytes = LargestDefaultHeapBytes(*kLimitBytes);
  if (static bool has_said = false; !std::exchange(has_said, true)) {
    fmt::print(stderr, "heaphammer: a control group limits memory to {}, so no default heap is over {}\n",
               FormatSize(*kLimitBytes), FormatSize(bytes));
  }
  return bytes;
}

}  // namespace heaphammer
