// The trials in which one thread goes through the interface.
#include <algorithm>
#include <bit>
#include <utility>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/trials.h"
#include "harness/check/contract/call_generator.h"
#include "harness/check/contract/edge_cases.h"

namespace heaphammer::check {
namespace {

constexpr Coverage kDenseCoverage = {.edge_bytes = 2 * kKiB, .probes = 32};

constexpr std::uint64_t kEveryByteUpTo = 4 * kKiB;
constexpr std::uint64_t kEveryWordUpTo = 72 * kKiB;
constexpr std::uint64_t kStepsPerDoubling = 64;
// More blocks than a counter of 16 bits can count, and enough bytes to fill several of any malloc's slabs.
constexpr std::uint64_t kMostLiveBlocks = 70'000;
constexpr std::uint64_t kMostLiveBytes = 3 * kMiB;

// Asks for each size at which a class can end, and for one byte more. The block before is still held, as a neighbour.
void SweepSizes(Caller& caller, std::uint64_t most_bytes) {
  MallocBlock previous;
  const auto ask = [&](std::uint64_t bytes) {
    const MallocCall call = {.size = bytes, .asks_usable_size = caller.functions.Has(EntryPoint::kUsableSize)};
    const MallocBlock block = caller.contract().Allocate(call);
    const MallocBlock twin = caller.contract().Allocate({.size = bytes});
    caller.Release(std::exchange(previous, block));
    caller.Release(twin);
  };
  std::uint64_t bytes = 1;
  for (; bytes < kEveryByteUpTo; ++bytes) ask(bytes);
  for (; bytes <= most_bytes;
       bytes += bytes < kEveryWordUpTo ? kWordBytes : std::bit_floor(bytes) / kStepsPerDoubling) {
    ask(bytes);
    ask(bytes + 1);
  }
  caller.Release(previous);
}

// Holds many blocks of one size, replaces some of them, and frees them all in a random order.
void FillSlabs(Caller& caller, std::vector<MallocBlock>& blocks, std::uint64_t bytes) {
  blocks.resize(std::clamp<std::uint64_t>(kMostLiveBytes / bytes, 8, kMostLiveBlocks));
  for (MallocBlock& block : blocks) block = caller.Allocate(bytes);
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    if (caller.random.OneIn(4)) blocks[index] = caller.Replace(blocks[index], bytes);
    std::swap(blocks[index], blocks[caller.random.Below(index + 1)]);
  }
  for (const MallocBlock& block : blocks) caller.Release(block);
}

}  // namespace

void TryEdges(Subject& subject) {
  const Caller caller(subject, 0, kDenseCoverage);
  const auto function = static_cast<EntryPoint>(subject.trial.variant);
  if (function == EntryPoint::kFree) caller.contract().PassNull();
  for (const MallocCall& call : EdgeCases(caller.functions, subject.trial.bytes, subject.trial.seed)) {
    if (call.function == function) TryEdgeCase(caller.contract(), call);
  }
}

void TrySizes(Subject& subject) {
  Caller caller(subject, 0);
  SweepSizes(caller, subject.trial.bytes);
  // Strict alignments would cost a page for each small block.
  caller.functions = caller.functions.Without(kTakesAlignment | SetOf(EntryPoint::kValloc, EntryPoint::kPvalloc));
  std::vector<MallocBlock> blocks;
  for (std::uint64_t scale = 32; scale <= subject.trial.bytes; scale *= 2) {
    FillSlabs(caller, blocks, caller.random.Between(scale == 32 ? 1 : scale / 2, scale));
  }
}

}  // namespace heaphammer::check
