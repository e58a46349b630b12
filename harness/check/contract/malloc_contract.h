// The malloc interface as C17, POSIX, C++20 and glibc's manual state it. docs/check-binaries.md lists the rules.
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
