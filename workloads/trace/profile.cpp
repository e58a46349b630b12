#include "workloads/trace/profile.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace heaphammer::trace {

void Histogram::Add(std::uint64_t value, std::uint64_t block_bytes) {
  Bin& bin = bins[value == 0 ? 0 : std::bit_width(value - 1)];
  ++bin.blocks;
  bin.bytes += block_bytes;
}

Profile ProfileOf(const Trace& trace) {
  struct Block {
    std::uint64_t birth;
    std::uint64_t bytes;
    std::uint32_t thread;
  };
  std::vector<Block> blocks;
  Profile profile;
  Histogram::Bin& live = profile.never_freed;

  const auto end_block = [&](const Event& event) {
    const Block& block = blocks[event.slot];
    profile.lifetimes.Add(profile.blocks() - block.birth, block.bytes);
    if (block.thread != event.thread) ++profile.cross_thread_blocks;
    --live.blocks;
    live.bytes -= block.bytes;
  };
  const auto make_block = [&](const Event& event) {
    if (event.slot == blocks.size()) blocks.emplace_back();
    blocks[event.slot] = {profile.blocks(), event.bytes, event.thread};
    profile.sizes.Add(event.bytes, event.bytes);
    profile.allocated_bytes += event.bytes;
    profile.peak_live_blocks = std::max(profile.peak_live_blocks, ++live.blocks);
    profile.peak_live_bytes = std::max(profile.peak_live_bytes, live.bytes += event.bytes);
  };

  EventReader reader(trace);
  for (Event event; reader.Next(event);) {
    profile.threads = std::max<std::uint64_t>(profile.threads, event.thread + 1);
    if (event.kind == EventKind::kFree) {
      end_block(event);
      ++profile.frees;
    } else if (event.kind == EventKind::kReallocate) {
      end_block(event);
      make_block(event);
      ++profile.reallocations;
    } else if (event.kind != EventKind::kEndThread) {
      make_block(event);
      ++profile.allocations;
      if (event.kind == EventKind::kAllocateZeroed) ++profile.zeroed_allocations;
      if (event.kind == EventKind::kAllocateAligned) ++profile.aligned_allocations;
    }
  }
  return profile;
}

}  // namespace heaphammer::trace
