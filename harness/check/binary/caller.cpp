#include "harness/check/binary/caller.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "harness/check/contract/call_generator.h"

namespace heaphammer::check {
namespace {

// Calls that clear or copy a whole block are drawn so seldom that they write at most this much on average.
constexpr std::uint64_t kWrittenBytesPerCall = 32 * kKiB;
// The kernel is asked whether a larger block exists, since the ledger would take long over one that does not.
constexpr std::uint64_t kLargestTrustedBytes = 64 * kMiB;

thread_local const MallocCall* current_call = nullptr;

bool IsMapped(const MallocBlock& block) {
  const std::uint64_t slack = reinterpret_cast<std::uintptr_t>(block.address) % kPageBytes;
  return msync(block.address - slack, block.extent() + slack, MS_ASYNC) == 0 || errno != ENOMEM;
}

}  // namespace

Caller::Caller(Subject& subject, std::uint64_t seed, Coverage coverage)
    : random(Mix(subject.trial.seed) + seed),
      functions(subject.functions),
      subject_(subject),
      contract_(functions, *this, coverage),
      plugin_contents_(*this, coverage) {
  if (subject.plugin) handle_ = subject.plugin->Attach(subject.allocator);
}

Caller::~Caller() {
  if (handle_ != nullptr && subject_.plugin->detach != nullptr) subject_.plugin->detach(handle_);
}

const MallocCall* Caller::CurrentCall() { return current_call; }

bool Caller::MayWriteAll(std::uint64_t bytes) { return random.Below(bytes) < kWrittenBytesPerCall; }

MallocBlock Caller::Allocate(std::uint64_t bytes) {
  if (subject_.plugin) return AllocateFromPlugin(AlignUp(bytes, kWordBytes));
  MallocCall call = DrawCall(random, functions, bytes);
  if (call.function == EntryPoint::kCalloc && !MayWriteAll(bytes)) call = {EntryPoint::kMalloc, bytes};
  if (IsIn(call.function, kTakesAlignment)) call.count_or_alignment = std::min(call.count_or_alignment, most_alignment);
  return contract_.Allocate(call);
}

MallocBlock Caller::Replace(const MallocBlock& block, std::uint64_t bytes) {
  if (CanReallocate(functions, block.call) && random.OneIn(4) && MayWriteAll(std::min(bytes, block.usable_bytes))) {
    return contract_.Reallocate(block, DrawReallocation(random, functions, bytes));
  }
  Release(block);
  return Allocate(bytes);
}

void Caller::Release(const MallocBlock& block) { subject_.plugin ? ReleaseToPlugin(block) : contract_.Free(block); }

MallocBlock Caller::AllocateFromPlugin(std::uint64_t bytes) {
  if (handle_ == nullptr) return {};
  const MallocCall call = {EntryPoint::kMalloc, bytes};
  BeforeCall(call, nullptr);
  const MallocBlock block = {static_cast<std::byte*>(subject_.plugin->allocate(handle_, bytes)), bytes, call};
  AfterCall(call, block.address);
  if (block.empty()) return {};
  Hold(block);
  if (AlignUp(block.address, kWordBytes) != block.address) FailFor(block, Fault::kMisaligned, "is not 8-aligned");
  plugin_contents_.Fill(block.address, 0, bytes, Pattern::Of(block));
  return block;
}

void Caller::ReleaseToPlugin(const MallocBlock& block) {
  if (block.empty()) return;
  if (plugin_contents_.FindMismatch(block.address, 0, block.usable_bytes, Pattern::Of(block))) {
    FailFor(block, Fault::kCorruption, "changed while it was held");
  }
  if (subject_.plugin->release == nullptr || handle_ == nullptr) return;
  Unhold(block);
  const MallocCall call = {EntryPoint::kFree, block.usable_bytes};
  BeforeCall(call, block.address);
  subject_.plugin->release(handle_, block.address, block.usable_bytes);
  AfterCall(call, nullptr);
}

void Caller::BeforeCall(const MallocCall& call, const void* /*block*/) {
  ++crossings;
  current_call = &call;
  if (observer != nullptr) observer->BeforeCall();
}

void Caller::AfterCall(const MallocCall& /*call*/, const void* /*result*/) {
  current_call = nullptr;
  ++crossings;
  if (observer != nullptr) observer->AfterCall();
  subject_.Heartbeat();
}

void Caller::Hold(const MallocBlock& block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block.address);
  const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(subject_.region.begin);
  if (block.extent() > Excess(subject_.region.size(), offset) ||
      (block.extent() > kLargestTrustedBytes && !IsMapped(block))) {
    FailFor(block, Fault::kOutOfRegion, subject_.plugin ? "is not within the region" : "is not all mapped");
  }
  if (subject_.ledger && !subject_.ledger->Hold(address, block.extent())) {
    FailFor(block, Fault::kOverlap, "overlaps one that is held");
  }
  subject_.served.fetch_add(1, std::memory_order_relaxed);
}

void Caller::Unhold(const MallocBlock& block) {
  if (subject_.ledger) subject_.ledger->Unhold(reinterpret_cast<std::uintptr_t>(block.address), block.extent());
}

void Caller::Read(const std::byte* address, std::byte* into, std::size_t bytes) { std::memcpy(into, address, bytes); }

void Caller::Write(std::byte* address, const std::byte* from, std::size_t bytes) { std::memcpy(address, from, bytes); }

void Caller::Note(Deviation deviation, const MallocCall& call) { subject_.Note(deviation, call); }

void Caller::Fail(Fault fault, EntryPoint function, std::string_view message) {
  subject_.Fail(fault, function, std::string(message));
}

void Caller::FailFor(const MallocBlock& block, Fault fault, std::string_view what) {
  subject_.Fail(fault, block.call.function,
                fmt::format("the block of {} bytes at {} from {} {}", block.usable_bytes,
                            static_cast<void*>(block.address), subject_.Describe(block.call), what));
}

}  // namespace heaphammer::check
