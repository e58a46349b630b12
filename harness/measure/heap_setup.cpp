#include "harness/measure/heap_setup.h"

#include <limits>

#include "allocators/heap/flags.h"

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

}  // namespace heaphammer
