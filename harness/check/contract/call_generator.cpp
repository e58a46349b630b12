#include "harness/check/contract/call_generator.h"

#include <algorithm>
#include <bit>

#include "allocators/platform/range.h"

namespace heaphammer::check {
namespace {

using enum EntryPoint;

EntryPoint DrawFrom(Random& random, EntryPointSet set) { return static_cast<EntryPoint>(random.BitOf(set)); }

// Most alignments are small, as in programs. The others reach a page, or twice the size if that is more.
std::uint64_t DrawAlignment(Random& random, std::uint64_t bytes) {
  const std::uint64_t most = random.OneIn(2) ? 128 : std::clamp<std::uint64_t>(2 * bytes, kPageBytes, kHugePageBytes);
  return std::uint64_t{1} << random.Between(3, std::bit_width(most) - 1);
}

MallocCall DrawArguments(Random& random, const MallocFunctions& functions, EntryPoint function, std::uint64_t bytes) {
  MallocCall call = {function, bytes};
  if (IsIn(function, kTakesAlignment)) call.count_or_alignment = DrawAlignment(random, bytes);
  if (IsIn(function, kTakesCount)) {
    call.size = std::uint64_t{1} << random.Below(std::min(std::countr_zero(bytes), 6) + 1);
    call.count_or_alignment = bytes / call.size;
    if (random.OneIn(2)) std::swap(call.size, call.count_or_alignment);
  }
  return DrawBlockUse(random, functions, call);
}

}  // namespace

std::uint64_t DrawSize(Random& random, std::uint64_t most_bytes) {
  const std::uint64_t scale = std::uint64_t{1} << random.Between(3, std::bit_width(most_bytes | 8) - 1);
  std::uint64_t bytes = random.Between(1, 2 * scale);
  // Size classes commonly end at eighths of a power of two, less a header of up to two words.
  if (random.OneIn(3)) bytes = Excess(AlignUp(bytes, scale / 8) + random.Below(2), kWordBytes * random.Below(3));
  return bytes == 0 || bytes > most_bytes ? random.Between(1, most_bytes) : bytes;
}

MallocCall DrawCall(Random& random, const MallocFunctions& functions, std::uint64_t bytes) {
  EntryPoint function = kMalloc;
  if (random.OneIn(2)) {
    function = functions.Has(kCalloc) && random.OneIn(4) ? kCalloc : DrawFrom(random, AllocatorsOf(functions));
  }
  return DrawArguments(random, functions, function, bytes);
}

MallocCall DrawReallocation(Random& random, const MallocFunctions& functions, std::uint64_t bytes) {
  const bool is_plain = functions.Has(kRealloc) && !random.OneIn(4);
  return DrawArguments(random, functions, is_plain ? kRealloc : DrawFrom(random, functions.defined() & kReallocators),
                       bytes);
}

EntryPointSet AllocatorsOf(const MallocFunctions& functions) {
  EntryPointSet allocators = 0;
  for (EntryPointSet rest = functions.defined(); rest != 0; rest &= rest - 1) {
    const auto function = static_cast<EntryPoint>(std::countr_zero(rest));
    if ((ReleasersOf(function) & functions.defined()) != 0) allocators |= SetOf(function);
  }
  return allocators;
}

MallocCall DrawBlockUse(Random& random, const MallocFunctions& functions, MallocCall call) {
  call.release = DrawFrom(random, ReleasersOf(call.function) & functions.defined());
  if (call.release == kFreeAlignedSized && !std::has_single_bit(call.count_or_alignment)) call.release = kFree;
  // An aligned block is often the inner part of a larger one, which makes its usable size the hardest to get right.
  const bool asks = IsIn(call.function, kTakesAlignment) ? !random.OneIn(4) : random.OneIn(4);
  call.asks_usable_size = asks && functions.Has(kUsableSize) && !IsOperator(call.function);
  return call;
}

}  // namespace heaphammer::check
