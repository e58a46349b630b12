#include "harness/check/contract/malloc_contract.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <new>

#include "allocators/platform/range.h"

namespace heaphammer::check {
namespace {

using enum EntryPoint;

// What errno holds on entry to a call. No call of a malloc has a reason to set this value.
constexpr int kErrnoBefore = EDOM;
// What posix_memalign finds in its first argument. It is not the address of any block.
constexpr std::uintptr_t kPointerBefore = 0x5a5;

template <class Result, class... Arguments>
Result CallAs(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

bool HasValidAlignment(const MallocCall& call) {
  return !IsIn(call.function, kTakesAlignment) ||
         (std::has_single_bit(call.count_or_alignment) &&
          (call.function != kPosixMemalign || call.count_or_alignment >= sizeof(void*)));
}

std::uint64_t RequiredAlignment(const MallocCall& call) {
  // C17 has aligned_alloc refuse an invalid alignment, but glibc long rounded it up, so a block is accepted too.
  if (IsIn(call.function, kTakesAlignment)) return HasValidAlignment(call) ? call.count_or_alignment : 1;
  if (IsIn(call.function, SetOf(kValloc, kPvalloc))) return kPageBytes;
  // A block need only suit the types that fit in it.
  return std::clamp<std::uint64_t>(std::bit_floor(call.bytes()), 1, alignof(std::max_align_t));
}

}  // namespace

std::string Describe(Deviation deviation, const MallocCall& call) {
  constexpr std::array<const char*, kDeviationCount> kTexts = {
      " fails without setting errno to ENOMEM, which C17 allows and POSIX does not",
      " changes errno, which C17 allows and glibc's manual does not",
      " returns a pointer without the alignment, which no access can show since the size is 0"};
  return Describe(call) + kTexts.at(static_cast<std::size_t>(deviation));
}

MallocBlock MallocContract::Allocate(const MallocCall& call) const {
  const Outcome outcome = Perform(call, nullptr);
  if (call.function == kPosixMemalign) JudgePosixMemalign(call, outcome);
  if (outcome.status != 0) return {};
  if (outcome.pointer == nullptr) {
    JudgeNull(call, outcome);
    return {};
  }
  const MallocBlock block = Accept(call, outcome.pointer);
  if (call.function == kCalloc) {
    if (const auto offset = contents_.FindMismatch(block.address, 0, call.bytes(), Pattern::Zeros())) {
      Fail(Fault::kContract, call, "returns a block whose byte {} is not zero", *offset);
    }
  }
  Fill(block);
  return block;
}

MallocBlock MallocContract::Reallocate(const MallocBlock& block, const MallocCall& call) const {
  if (block.empty()) return Allocate(call);
  Verify(block);
  // The bytes that a shrinking call must keep have other samples than the whole block has.
  const std::uint64_t kept_bytes = std::min(block.call.bytes(), call.bytes());
  if (kept_bytes < block.call.bytes()) contents_.Fill(block.address, 0, kept_bytes, Pattern::Of(block));
  environment_.Unhold(block);
  const Outcome outcome = Perform(call, block.address);
  if (outcome.pointer == nullptr) {
    if (call.bytes() == 0) return {};
    JudgeNull(call, outcome);
    environment_.Hold(block);
    if (const auto offset = FindChange(block)) {
      Fail(Fault::kContract, call, "fails, but changes byte {} of the old block of {} bytes", *offset,
           block.call.bytes());
    }
    return block;
  }
  const MallocBlock resized = Accept(call, outcome.pointer);
  if (const auto offset = contents_.FindMismatch(resized.address, 0, kept_bytes, Pattern::Of(block))) {
    Fail(Fault::kContract, call, "loses byte {} of the old block of {} bytes", *offset, block.call.bytes());
  }
  Fill(resized);
  return resized;
}

void MallocContract::Free(const MallocBlock& block) const {
  if (block.empty()) return;
  Verify(block);
  environment_.Unhold(block);
  const MallocCall call = {block.call.release, block.call.bytes(),
                           IsIn(block.call.function, kTakesAlignment) ? block.call.count_or_alignment : 0};
  if (Perform(call, block.address).error != kErrnoBefore && call.function == kFree) {
    environment_.Note(Deviation::kErrnoChangedByFree, call);
  }
}

void MallocContract::Verify(const MallocBlock& block) const {
  if (block.empty()) return;
  if (const auto offset = FindChange(block)) {
    Fail(Fault::kCorruption, block.call, "returned a block at {:#x} whose byte {} changed while it was held",
         reinterpret_cast<std::uintptr_t>(block.address), *offset);
  }
  if (!block.call.asks_usable_size) return;
  if (const std::uint64_t bytes = Perform({kUsableSize}, block.address).usable_bytes; bytes != block.usable_bytes) {
    Fail(Fault::kContract, block.call, "returned a block whose malloc_usable_size went from {} to {} while it was held",
         block.usable_bytes, bytes);
  }
}

void MallocContract::PassNull() const {
  for (const EntryPoint function : {kFree, kUsableSize, kDelete, kDeleteArray}) {
    if (!functions_.Has(function)) continue;
    if (const std::uint64_t bytes = Perform({function}, nullptr).usable_bytes; bytes != 0) {
      Fail(Fault::kContract, {function}, "returns {} for a null pointer, and not 0", bytes);
    }
  }
}

MallocContract::Outcome MallocContract::Perform(const MallocCall& call, void* block) const {
  Outcome outcome;
  environment_.BeforeCall(call, block);
  environment_.Errno() = kErrnoBefore;
  try {
    Dispatch(call, block, outcome);
  } catch (const std::bad_alloc&) {
    outcome.threw = true;
  }
  outcome.error = environment_.Errno();
  environment_.AfterCall(call, outcome.status == 0 ? outcome.pointer : nullptr);
  if (outcome.threw && !IsIn(call.function, kThrowingOperators)) Fail(Fault::kContract, call, "throws std::bad_alloc");
  return outcome;
}

void MallocContract::Dispatch(const MallocCall& call, void* block, Outcome& outcome) const {
  void* const function = functions_.AddressOf(call.function);
  const std::size_t size = call.size;
  const std::size_t count = call.count_or_alignment;
  const std::size_t alignment = call.count_or_alignment;
  switch (call.function) {
    case kMalloc:
    case kValloc:
    case kPvalloc:
    case kNew:
    case kNewArray:
      outcome.pointer = CallAs<void*>(function, size);
      return;
    case kCalloc:
    case kAlignedAlloc:
    case kMemalign:
      outcome.pointer = CallAs<void*>(function, call.count_or_alignment, size);
      return;
    case kRealloc:
      outcome.pointer = CallAs<void*>(function, block, size);
      return;
    case kReallocArray:
      outcome.pointer = CallAs<void*>(function, block, count, size);
      return;
    case kPosixMemalign:
      outcome.pointer = reinterpret_cast<void*>(kPointerBefore);
      outcome.status = CallAs<int>(function, &outcome.pointer, alignment, size);
      return;
    case kNewNothrow:
      outcome.pointer = CallAs<void*>(function, size, &std::nothrow);
      return;
    case kNewAligned:
      outcome.pointer = CallAs<void*>(function, size, alignment);
      return;
    case kNewAlignedNothrow:
      outcome.pointer = CallAs<void*>(function, size, alignment, &std::nothrow);
      return;
    case kUsableSize:
      outcome.usable_bytes = CallAs<std::size_t>(function, block);
      return;
    case kFree:
    case kDelete:
    case kDeleteArray:
      return CallAs<void>(function, block);
    case kFreeSized:
    case kDeleteSized:
    case kDeleteArraySized:
      return CallAs<void>(function, block, size);
    case kFreeAlignedSized:
      return CallAs<void>(function, block, alignment, size);
    case kDeleteAligned:
      return CallAs<void>(function, block, alignment);
    case kDeleteSizedAligned:
      return CallAs<void>(function, block, size, alignment);
  }
}

void MallocContract::JudgePosixMemalign(const MallocCall& call, const Outcome& outcome) const {
  const bool stored = reinterpret_cast<std::uintptr_t>(outcome.pointer) != kPointerBefore;
  if (outcome.status < 0) Fail(Fault::kContract, call, "returns a negative number, and not an error number");
  if (!HasValidAlignment(call) && call.size != 0 && outcome.status != EINVAL) {
    Fail(Fault::kContract, call, "returns {}, and not EINVAL, for an invalid alignment", outcome.status);
  }
  if (outcome.status == 0) {
    if (!stored || (outcome.pointer == nullptr && call.size != 0)) {
      Fail(Fault::kContract, call, "returns 0, but stores no block");
    }
    return;
  }
  if (stored && outcome.pointer != nullptr) Fail(Fault::kContract, call, "fails, but stores a pointer");
  // Any error may answer a size of 0, and EINVAL may answer an alignment that is too large to be supported.
  const bool may_be_invalid = !HasValidAlignment(call) || call.count_or_alignment > kPageBytes;
  if (call.size != 0 && outcome.status != ENOMEM && (outcome.status != EINVAL || !may_be_invalid)) {
    Fail(Fault::kContract, call, "fails with error {}, and not ENOMEM", outcome.status);
  }
}

void MallocContract::JudgeNull(const MallocCall& call, const Outcome& outcome) const {
  if (IsIn(call.function, kThrowingOperators) && !outcome.threw) {
    Fail(Fault::kContract, call, "returns null, where it must throw std::bad_alloc");
  }
  if (IsOperator(call.function) || call.bytes() == 0 || outcome.error == ENOMEM) return;
  if (IsIn(call.function, kTakesAlignment) && (outcome.error == EINVAL || !HasValidAlignment(call))) return;
  environment_.Note(Deviation::kErrnoNotSet, call);
}

// Judges a pointer that is not null, and enters its block in the ledger.
MallocBlock MallocContract::Accept(const MallocCall& call, void* pointer) const {
  if (call.bytes() >= kAddressSpaceBytes) {
    Fail(Fault::kContract, call, "returns a block, though none can be that large");
  }
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (const std::uint64_t alignment = RequiredAlignment(call);
      AlignDown(address, alignment) != address && !environment_.ToleratesMisalignment()) {
    // C17 leaves a size of 0 to the implementation. POSIX does not, but it has only posix_memalign.
    if (call.size != 0 || call.function == kPosixMemalign) {
      Fail(Fault::kMisaligned, call, "returns {:#x}, which is not {}-aligned", address, alignment);
    }
    environment_.Note(Deviation::kMisalignedEmptyBlock, call);
  }
  MallocBlock block = {static_cast<std::byte*>(pointer),
                       call.function == kPvalloc ? AlignUp(call.size, kPageBytes) : call.bytes(), call};
  if (call.asks_usable_size) {
    const std::uint64_t usable_bytes = Perform({kUsableSize}, pointer).usable_bytes;
    if (usable_bytes < block.usable_bytes || usable_bytes >= kAddressSpaceBytes) {
      Fail(Fault::kContract, call, "returns a block whose malloc_usable_size is {}", usable_bytes);
    }
    block.usable_bytes = usable_bytes;
  }
  environment_.Hold(block);
  return block;
}

// The requested bytes are sampled apart from the spare ones, since only they must survive a reallocation.
void MallocContract::Fill(const MallocBlock& block) const {
  const Pattern pattern = Pattern::Of(block);
  contents_.Fill(block.address, 0, block.call.bytes(), pattern);
  contents_.Fill(block.address, block.call.bytes(), block.usable_bytes, pattern);
}

std::optional<std::uint64_t> MallocContract::FindChange(const MallocBlock& block) const {
  const Pattern pattern = Pattern::Of(block);
  if (const auto offset = contents_.FindMismatch(block.address, 0, block.call.bytes(), pattern)) return offset;
  return contents_.FindMismatch(block.address, block.call.bytes(), block.usable_bytes, pattern);
}

void MallocContract::Fail(Fault fault, const MallocCall& call, std::string_view format, std::uint64_t first,
                          std::uint64_t second) const {
  // The environment may never come back to this frame, so the message must not be on the heap by then.
  std::array<char, 256> message;
  const std::size_t length =
      (Describe(call) + " " + fmt::format(fmt::runtime(format), first, second)).copy(message.data(), message.size());
  environment_.Fail(fault, call.function, {message.data(), length});
  __builtin_unreachable();  // The compiler does not trust [[noreturn]] on a virtual function.
}

}  // namespace heaphammer::check
