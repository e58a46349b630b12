// What the malloc contract needs from the checker that runs it.
#pragma once

#include <cerrno>
#include <cstddef>

#include "harness/check/contract/malloc_call.h"
#include "harness/check/model/finding.h"

namespace heaphammer::check {

// A block that a client holds. It may be copied to another thread, which then holds it instead.
struct MallocBlock {
  bool empty() const { return address == nullptr; }
  // The bytes that no other block may overlap. A block of size 0 still has an address of its own.
  std::uint64_t extent() const { return usable_bytes == 0 ? 1 : usable_bytes; }

  std::byte* address = nullptr;
  std::uint64_t usable_bytes = 0;  // The bytes that the client may touch, which are at least those that it asked for.
  MallocCall call{};               // The call that made the block.
};

// Behaviour that one of the texts allows or leaves open, and another does not. It is worth a note, and is no fault.
enum class Deviation : std::uint8_t { kErrnoNotSet, kErrnoChangedByFree, kMisalignedEmptyBlock };

inline constexpr std::size_t kDeviationCount = static_cast<std::size_t>(Deviation::kMisalignedEmptyBlock) + 1;

// Gives text such as "calloc(2, SIZE_MAX) fails without setting errno to ENOMEM, which ...".
std::string Describe(Deviation deviation, const MallocCall& call);

// One client thread's surroundings. Every method is called on that thread.
class MallocEnvironment {
 public:
  // These enclose each call of the malloc, and nothing else. `block` is the pointer that the call takes, and `result`
  // the one that it gives; either is null if there is none.
  virtual void BeforeCall(const MallocCall& call, const void* block) = 0;
  virtual void AfterCall(const MallocCall& call, const void* result) = 0;

  // The ledger of held blocks. Hold fails unless the block's extent is memory that no held block overlaps. A block is
  // held before its first access, and is let go before the call that frees or reallocates it.
  virtual void Hold(const MallocBlock& block) = 0;
  virtual void Unhold(const MallocBlock& block) = 0;

  // Every access to a block's bytes goes through these. Neither the address nor the length need be aligned.
  virtual void Read(const std::byte* address, std::byte* into, std::size_t bytes) = 0;
  virtual void Write(std::byte* address, const std::byte* from, std::size_t bytes) = 0;

  // The errno that the malloc sets on this thread. It is used only between BeforeCall and AfterCall.
  virtual int& Errno() { return errno; }

  // Whether a misaligned block is let pass, because that fault is known.
  virtual bool ToleratesMisalignment() const { return false; }

  virtual void Note(Deviation deviation, const MallocCall& call) = 0;

  // `function` is the entry point at fault. `message` lies on the caller's stack. The contract holds no resource at
  // this point, so its frames may be abandoned or unwound.
  [[noreturn]] virtual void Fail(Fault fault, EntryPoint function, std::string_view message) = 0;

 protected:
  ~MallocEnvironment() = default;
};

}  // namespace heaphammer::check
