// The calls at the edges of the malloc interface, which random draws would seldom or never make.
#pragma once

#include <vector>

#include "harness/check/contract/malloc_contract.h"

namespace heaphammer::check {

// Returns legal and supported calls: the smallest sizes, sizes around each power of two up to `most_bytes`, every
// alignment up to `most_bytes`, invalid alignments, sizes beyond 32 bits, sizes that cannot exist and products that
// overflow. The ordinary ones come first. `seed` varies only how the blocks are used and freed.
std::vector<MallocCall> EdgeCases(const MallocFunctions& functions, std::uint64_t most_bytes = std::uint64_t{8} << 20,
                                  std::uint64_t seed = 0);

// Makes `call` a few times, so that its blocks lie side by side and reuse memory that was written. A reallocator is
// also tried on smaller and larger blocks. Frees every block before it returns, and does not allocate for itself.
void TryEdgeCase(const MallocContract& contract, const MallocCall& call);

}  // namespace heaphammer::check
