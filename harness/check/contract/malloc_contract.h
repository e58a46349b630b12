// The malloc interface as C17, POSIX, C++20 and glibc's manual state it. Where they differ, the most lenient decides.
//
//   Every allocation    The block overlaps no other, and keeps its contents while it is held. A size of 0 gives null or
//                       an address of its own. A size that no address space can hold is refused.
//   malloc, new         The block is aligned for any type that fits in it: to 16 bytes from a size of 16, to 8 from a
//                       size of 8, and so on. The same holds for calloc, realloc and reallocarray.
//   calloc              The block is zero, also when its memory is reused. A product that overflows is refused, as it
//                       is by reallocarray.
//   realloc             The contents are kept up to the smaller size. A failure leaves the old block as it was. A size
//                       of 0 may give null or a block.
//   aligned_alloc       The block has the alignment, as with memalign and aligned new. An invalid alignment, or a size
//                       that is no multiple of it, may be served or refused.
//   posix_memalign      It returns EINVAL for an invalid alignment, and ENOMEM for a lack of memory; above a page,
//                       either will do. A failure leaves the pointer as it was, or null.
//   valloc, pvalloc     The block starts on a page. pvalloc's block is whole pages.
//   malloc_usable_size  It is at least the request, does not change, and is 0 for null. All those bytes can be used.
//   free, delete        Each form gets only blocks from a function that it matches, with their size and alignment. The
//                       plain forms accept null.
//   new                 It never returns null, unless it is a nothrow form. Only those forms are asked for a size that
//                       must fail.
//
// A breach is an overlap, a corruption or a misaligned block where one of those fits, and otherwise Fault::kContract.
#pragma once

#include "harness/check/contract/block_contents.h"

namespace heaphammer::check {

// Makes one thread's calls of a malloc and judges what they do. A breach goes to MallocEnvironment::Fail. Any request
// may be refused. The class has no state of its own, and it neither allocates nor formats unless it fails.
class MallocContract {
 public:
  // `functions` and `environment` must outlive the contract.
  MallocContract(const MallocFunctions& functions, MallocEnvironment& environment, Coverage coverage = {})
      : functions_(functions), environment_(environment), contents_(environment, coverage) {}

  const MallocFunctions& functions() const { return functions_; }

  // `call` must be legal and supported. A reallocator gets a null pointer. Returns an empty block if the call gives
  // null.
  MallocBlock Allocate(const MallocCall& call) const;

  // `call` must be of a reallocator, and `block` must not come from an operator. Returns the block that the client
  // holds afterwards, which is the old one if the call fails.
  //
  // When a size of 0 gives null, the result is empty. C17 leaves open whether the old block was freed, so a search for
  // leaks must not reallocate to 0.
  MallocBlock Reallocate(const MallocBlock& block, const MallocCall& call) const;

  // Verifies the block and frees it as its call says. An empty block is ignored.
  void Free(const MallocBlock& block) const;

  // Fails if the block has changed since the client wrote it, or its usable size since the client asked. An empty block
  // is ignored.
  void Verify(const MallocBlock& block) const;

  // Passes a null pointer to free, malloc_usable_size and the operators delete.
  void PassNull() const;

 private:
  struct Outcome {
    void* pointer = nullptr;
    std::uint64_t usable_bytes = 0;  // From malloc_usable_size.
    int status = 0;                  // From posix_memalign.
    int error = 0;                   // What errno was afterwards.
    bool threw = false;
  };

  Outcome Perform(const MallocCall& call, void* block) const;
  void Dispatch(const MallocCall& call, void* block, Outcome& outcome) const;
  void JudgePosixMemalign(const MallocCall& call, const Outcome& outcome) const;
  void JudgeNull(const MallocCall& call, const Outcome& outcome) const;
  MallocBlock Accept(const MallocCall& call, void* pointer) const;
  void Fill(const MallocBlock& block) const;
  std::optional<std::uint64_t> FindChange(const MallocBlock& block) const;

  // The message is the call, followed by `format` with the numbers in it.
  [[noreturn]] void Fail(Fault fault, const MallocCall& call, std::string_view format, std::uint64_t first = 0,
                         std::uint64_t second = 0) const;

  const MallocFunctions& functions_;
  MallocEnvironment& environment_;
  BlockContents contents_;
};

}  // namespace heaphammer::check
