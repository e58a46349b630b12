// Draws ordinary calls of a malloc at random. Every call is legal and supported, and nothing here allocates.
#pragma once

#include "harness/check/contract/malloc_call.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// Returns a size from 1 to `most_bytes`. Every scale is about as likely, and the edges of size classes are favoured.
std::uint64_t DrawSize(Random& random, std::uint64_t most_bytes);

// Returns a call that asks for exactly `bytes`, which must be a size that can exist. About half are calls of malloc.
// `functions` must have malloc and free.
MallocCall DrawCall(Random& random, const MallocFunctions& functions, std::uint64_t bytes);

// Returns a call of realloc or reallocarray that asks for exactly `bytes`. `functions` must have one of them.
MallocCall DrawReallocation(Random& random, const MallocFunctions& functions, std::uint64_t bytes);

// Whether DrawReallocation has a call for a block that `call` made.
inline bool CanReallocate(const MallocFunctions& functions, const MallocCall& call) {
  return (functions.defined() & kReallocators) != 0 && !IsOperator(call.function);
}

// The functions that allocate, and whose blocks some other of `functions` can release.
EntryPointSet AllocatorsOf(const MallocFunctions& functions);

// Returns `call` with a way to release its block, and with or without a call of malloc_usable_size. Its function must
// be among AllocatorsOf(functions).
MallocCall DrawBlockUse(Random& random, const MallocFunctions& functions, MallocCall call);

}  // namespace heaphammer::check
