#include "harness/check/machine/private_heap.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/check/machine/memory.h"

namespace heaphammer::check {
namespace {

// Poisoning all of a large table at each hh_destroy would cost more than the rest of the execution.
constexpr std::size_t kMostPoisonedBytes = 8192;

struct BlockHeader {
  std::uint64_t gap_before;
  BlockHeader* previous;
  std::uint32_t bytes;
  PrivateHeap::Use use;
  bool freed;
  std::uint64_t gap_after;
};

struct alignas(32) HeapState {
  Address top;
  Address zeroed_top;
  BlockHeader* newest;
};

HeapState& Heap() { return *At<HeapState>(BaseOf(Area::kHeap)); }
BlockHeader& HeaderOf(Address block) { return At<BlockHeader>(block)[-1]; }

}  // namespace

void PrivateHeap::Initialise() {
  Edit(Heap()) = {BaseOf(Area::kHeap) + kCacheLineBytes, BaseOf(Area::kZeroedHeap), nullptr};
}

Address PrivateHeap::Allocate(std::size_t bytes, std::size_t alignment, Use use) {
  if (bytes >= kAreaBytes || alignment >= kAreaBytes) return 0;
  HeapState& heap = Edit(Heap());
  Address& top = use == Use::kZeroed ? heap.zeroed_top : heap.top;
  const Address block = AlignUp(top + sizeof(BlockHeader), std::max<std::size_t>(alignment, 16));
  const Address end = AlignUp(block + bytes, 8);
  if (!IsIn(use == Use::kZeroed ? Area::kZeroedHeap : Area::kHeap, end + 8)) return 0;
  Edit(HeaderOf(block)) = {kGap, heap.newest, static_cast<std::uint32_t>(bytes), use, false, kGap};
  heap.newest = &HeaderOf(block);
  Edit(WordAt(end)) = kGap;
  top = end + 8;
  return block;
}

bool PrivateHeap::IsLive(Address block) {
  return Contains(block) && block % 16 == 0 && HeaderOf(block).gap_before == kGap &&
         HeaderOf(block).gap_after == kGap && !HeaderOf(block).freed;
}

std::size_t PrivateHeap::SizeOf(Address block) { return HeaderOf(block).bytes; }

void PrivateHeap::Free(Address block) {
  Edit(HeaderOf(block).freed) = true;
  Poison(block, SizeOf(block));
}

void PrivateHeap::Poison(Address begin, std::size_t bytes) {
  bytes = AlignUp(std::min(bytes, kMostPoisonedBytes), kWordBytes);
  memory.Save(begin, bytes);
  std::fill_n(&WordAt(begin), bytes / kWordBytes, kFreed);
}

std::optional<PrivateHeap::Found> PrivateHeap::Find(Address address) {
  if (!Contains(address)) return std::nullopt;
  const BlockHeader* found = Heap().newest;
  while (found != nullptr && address - AddressOf(found + 1) >= found->bytes + 8U) found = found->previous;
  if (found == nullptr) return std::nullopt;
  unsigned number = 0;
  for (const BlockHeader* header = found; header != nullptr; header = header->previous) {
    if (header->use != Use::kChecker) ++number;
  }
  return Found{fmt::format("new#{}", number), AddressOf(found + 1)};
}

}  // namespace heaphammer::check
