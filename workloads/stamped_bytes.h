// Byte arrays that are marked at both ends, so that one which overlaps another changes a checksum.
#pragma once

#include <cstdint>

#include "workloads/memory.h"

namespace heaphammer {

using Bytes = Array<std::uint8_t>;

// `length` is at least 2.
template <Memory M>
RefIn<M, Bytes> NewStampedBytes(M& memory, std::uint32_t length, std::uint64_t stamp) {
  const auto bytes = memory.template NewArray<std::uint8_t>(length);
  memory.Set(bytes, 0U, static_cast<std::uint8_t>(stamp));
  memory.Set(bytes, length - 1, static_cast<std::uint8_t>(stamp >> 8));
  return bytes;
}

constexpr std::uint64_t WorthOfStamped(std::uint32_t length, std::uint64_t stamp) {
  return length + (stamp & 255) + (stamp >> 8 & 255);
}

// Drops the array, and returns its WorthOfStamped as read from it. Null is worth nothing.
template <Memory M>
std::uint64_t ConsumeStampedBytes(M& memory, RefIn<M, Bytes> bytes) {
  if (!bytes) return 0;
  const std::uint32_t length = memory.Length(bytes);
  const std::uint64_t worth = std::uint64_t{length} + memory.Get(bytes, 0U) + memory.Get(bytes, length - 1);
  memory.Drop(bytes);
  return worth;
}

// The same for a table of them, which may be null, and which it drops too.
template <Memory M>
std::uint64_t ConsumeStampedTable(M& memory, RefIn<M, Array<Bytes>> unrooted) {
  if (!unrooted) return 0;
  const auto table = memory.Root(unrooted);
  std::uint64_t sum = 0;
  for (std::uint32_t slot = 0, length = memory.Length(table); slot < length; ++slot) {
    sum += ConsumeStampedBytes(memory, memory.Get(table, slot));
    memory.Poll();
  }
  memory.Drop(table);
  return sum;
}

}  // namespace heaphammer
