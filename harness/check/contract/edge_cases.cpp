#include "harness/check/contract/edge_cases.h"

#include <algorithm>
#include <bit>

#include "allocators/platform/range.h"
#include "harness/check/contract/call_generator.h"

namespace heaphammer::check {
namespace {

using enum EntryPoint;

constexpr std::uint64_t kSizeMax = ~std::uint64_t{0};
constexpr std::uint64_t kEverySizeUpTo = 64;
// A reallocation of a larger block might copy all of it.
constexpr std::uint64_t kLargestCopiedBytes = 16 * kMiB;

constexpr std::uint64_t PowerOfTwo(unsigned exponent) { return std::uint64_t{1} << exponent; }

class CaseList {
 public:
  CaseList(const MallocFunctions& functions, std::uint64_t seed) : functions_(functions), random_(seed) {}

  // Adds a call of each of `wanted` that the malloc defines, if the call is legal.
  void Add(EntryPointSet wanted, std::uint64_t size, std::uint64_t count_or_alignment = 0) {
    for (EntryPointSet rest = wanted & AllocatorsOf(functions_); rest != 0; rest &= rest - 1) {
      const auto function = static_cast<EntryPoint>(std::countr_zero(rest));
      const MallocCall call = DrawBlockUse(random_, functions_, {function, size, count_or_alignment});
      if (IsLegal(call)) calls.push_back(call);
    }
  }

  // Adds a request for `bytes` through each of `wanted`, whichever arguments it takes.
  void AddSize(EntryPointSet wanted, std::uint64_t bytes) {
    Add(wanted & ~(kTakesCount | kTakesAlignment), bytes);
    Add(wanted & kTakesCount, bytes, 1);
    Add(wanted & kTakesAlignment, bytes, kCacheLineBytes);
  }

  std::vector<MallocCall> calls;

 private:
  const MallocFunctions& functions_;
  Random random_;
};

constexpr EntryPointSet kEveryFunction = ~EntryPointSet{0};
constexpr EntryPointSet kCommonFunctions = SetOf(kMalloc, kCalloc, kRealloc, kNew);

void AddSizes(CaseList& list, std::uint64_t most_bytes) {
  for (std::uint64_t bytes = 1; bytes <= kEverySizeUpTo; ++bytes) {
    list.AddSize(bytes == 1 || bytes % 24 == 0 ? kEveryFunction : kCommonFunctions, bytes);
  }
  for (std::uint64_t power = 2 * kEverySizeUpTo; power <= most_bytes; power *= 2) {
    for (const std::uint64_t bytes : {power, power + 1}) list.AddSize(kEveryFunction, bytes);
    for (const std::uint64_t bytes : {power - 16, power - 15, power - 8, power - 7, power - 1, power / 2 * 3 + 1}) {
      list.AddSize(kCommonFunctions, bytes);
    }
  }
  list.AddSize(kEveryFunction, 0);
  list.Add(kTakesCount, 8, 0);
  list.Add(kTakesCount, 0, kSizeMax);
}

void AddAlignments(CaseList& list, std::uint64_t most_bytes) {
  for (std::uint64_t alignment = 1; alignment <= most_bytes; alignment *= 2) {
    for (const std::uint64_t bytes : {alignment, alignment + 1, 3 * alignment, std::uint64_t{1}, std::uint64_t{0}}) {
      list.Add(kTakesAlignment & ~kThrowingOperators, bytes, alignment);
    }
    // A malloc may have a largest alignment, and then the throwing operator would fail.
    if (alignment <= kPageBytes) list.Add(SetOf(kNewAligned), alignment, alignment);
  }
  for (const std::uint64_t alignment : {0, 3, 12, 24, 48, 4097, 3 << 12}) {
    list.Add(kTakesAlignment, std::max<std::uint64_t>(2 * alignment, 8), alignment);
  }
}

void AddHugeRequests(CaseList& list) {
  // These can be served, and show a size that was cut to 32 bits. calloc is left out, since it may write every byte.
  for (const unsigned exponent : {31, 32}) {
    list.AddSize(SetOf(kMalloc, kRealloc, kPosixMemalign), PowerOfTwo(exponent) + 24);
  }
  // These wrap round when a header is added, or when they are rounded up to a page, a segment or an alignment.
  for (const std::uint64_t below : {0, 7, 15, 31, 63, 127, 4095, 4096, 8191, 65535, (2 << 20) - 1, (32 << 20) - 1}) {
    list.AddSize(kEveryFunction, kSizeMax - below);
    list.Add(kTakesAlignment, kSizeMax - below, kHugePageBytes);
  }
  for (const std::uint64_t bytes : {PowerOfTwo(48) + 24, PowerOfTwo(62), PowerOfTwo(63) - 1, PowerOfTwo(63) + 24}) {
    list.AddSize(kEveryFunction, bytes);
  }
  list.Add(kTakesAlignment, PowerOfTwo(63), PowerOfTwo(63));
  // Each product wraps round to a size that could be served.
  for (const auto& [count, size] : {std::pair(PowerOfTwo(32), PowerOfTwo(32)),
                                    {PowerOfTwo(63) + 8, 2},
                                    {PowerOfTwo(60) + 1, 16},
                                    {kSizeMax / 24 + 2, 24},
                                    {kSizeMax / PowerOfTwo(20) + 2, PowerOfTwo(20)},
                                    {kSizeMax, kSizeMax}}) {
    list.Add(kTakesCount, size, count);
    list.Add(kTakesCount, count, size);
  }
}

void TryReallocation(const MallocContract& contract, const MallocCall& call) {
  const std::uint64_t like = call.bytes() <= kLargestCopiedBytes ? call.bytes() : 256 * kKiB;
  for (const std::uint64_t old_bytes : {std::uint64_t{21}, like / 2 + 1, Excess(like, 1), 2 * like + 3, 5 * like}) {
    const MallocCall old_call = {kMalloc, old_bytes};
    const MallocBlock old_block = contract.Allocate(old_call);
    // The neighbour stands in the way of growth in place.
    const MallocBlock neighbour = contract.Allocate(old_call);
    const MallocBlock block = contract.Reallocate(old_block, call);
    // This overlaps the block if the call freed what it should have kept.
    const MallocBlock successor = contract.Allocate(old_call);
    for (const MallocBlock& held : {block, neighbour, successor}) contract.Free(held);
  }
}

}  // namespace

std::vector<MallocCall> EdgeCases(const MallocFunctions& functions, std::uint64_t most_bytes, std::uint64_t seed) {
  CaseList list(functions, seed);
  AddSizes(list, most_bytes);
  AddAlignments(list, most_bytes);
  AddHugeRequests(list);
  return std::move(list.calls);
}

void TryEdgeCase(const MallocContract& contract, const MallocCall& call) {
  std::array<MallocBlock, 3> blocks;
  for (MallocBlock& block : blocks) block = contract.Allocate(call);
  // The middle block is replaced while its neighbours are held, and then all of them are.
  contract.Free(blocks[1]);
  blocks[1] = contract.Allocate(call);
  for (const MallocBlock& block : blocks) contract.Free(block);
  contract.Free(contract.Allocate(call));
  if (IsIn(call.function, kReallocators)) TryReallocation(contract, call);
}

}  // namespace heaphammer::check
