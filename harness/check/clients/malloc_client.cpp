#include "harness/check/clients/malloc_client.h"

#include <fmt/core.h>

#include <cstring>

#include "allocators/platform/assert.h"
#include "harness/check/clients/growth.h"
#include "harness/check/contract/call_generator.h"
#include "harness/check/contract/edge_cases.h"
#include "harness/check/machine/mappings.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kFirstBytes = 288;

// Only the front of a larger block is guarded against overlaps and writes.
constexpr std::uint64_t kMostGuardedBytes = 64 * kMiB;
// A malloc may grant more than this, and take seconds to fill its tables.
constexpr std::uint64_t kLargestBytes = 8 * kGiB;
// A client that holds this much asks for no more, unless for a size that cannot exist.
constexpr std::uint64_t kMostHeldBytes = 256 * kMiB;

std::vector<MallocCall> QuickEdgeCases(const MallocFunctions& functions) {
  std::vector<MallocCall> calls = EdgeCases(functions);
  std::erase_if(
      calls, [](const MallocCall& call) { return call.bytes() > kLargestBytes && call.bytes() < kAddressSpaceBytes; });
  return calls;
}

void* DoNothing(void* argument) { return argument; }

}  // namespace

MallocClient::MallocClient(const Subject& subject)
    : AllocatorClient(subject, /*work_per_op=*/1 << 16),
      functions_(MallocFunctions::Find("", [&](const std::string& name) { return subject.EntryPoint(name); })),
      contract_(functions_, *this),
      edge_cases_(QuickEdgeCases(functions_)),
      start_thread_(subject.EntryPoint<std::remove_pointer_t<decltype(start_thread_)>>(kThreadEntryPoint)) {}

std::vector<std::string> MallocClient::Notes() const {
  std::vector<std::string> notes;
  notes.reserve(deviations_.size());
  for (const auto& [deviation, call] : deviations_) notes.push_back(Describe(deviation, call));
  return notes;
}

// By the time that a real program has two threads, its main thread has called pthread_create. If the malloc is the
// process's own, that has allocated. Under a prefix, even the very first calls may overlap.
void MallocClient::Load() {
  AllocatorClient::Load();
  if (machine.image().is_process_malloc) MakeFirstCall();
  if (start_thread_ != nullptr) AnnounceThread();
}

void MallocClient::AnnounceThread() {
  Address handle = 0;
  start_thread_(&handle, nullptr, DoNothing, nullptr);
}

void MallocClient::MakeFirstCall() { contract_.Free(contract_.Allocate({.size = kFirstBytes})); }

void MallocClient::Prepare(const Program& program) {
  avoids_ = program.avoids;
  if (!machine.image().is_process_malloc && !program.starts_cold) MakeFirstCall();
  AllocatorClient::Prepare(program);
}

void* MallocClient::Attach() {
  Process::Thread& thread = CurrentThread();
  if (start_thread_ == nullptr || thread.is_known) return this;
  Edit(thread).is_known = true;
  ArriveBetweenCalls();
  BeginCall("pthread_create");
  AnnounceThread();
  EndCall();
  return this;
}

// Some operators may abort when memory runs out.
MallocFunctions MallocClient::UsableFunctions() const {
  const EntryPointSet unusable = avoids_.functions | (Process::Get().has_refused ? kThrowingOperators : 0);
  return functions_.Without(unusable & ~SetOf(EntryPoint::kMalloc, EntryPoint::kFree));
}

MallocBlock MallocClient::Obtain(const Op& op) {
  if (op.bytes < kAddressSpaceBytes && (op.bytes > kLargestBytes || Ledger::Get().held_bytes > kMostHeldBytes))
    return {};
  if (op.variant == 0 || op.bytes > kMostGuardedBytes) return contract_.Allocate({.size = op.bytes});
  Random random(op.variant);
  const MallocFunctions usable = UsableFunctions();
  MallocCall call = DrawCall(random, usable, op.bytes);
  // A malloc pads an aligned request, so this one lands in the same size class as the program's other blocks.
  const std::uint64_t alignment = std::bit_floor(op.bytes) >> random.Between(1, 4);
  if (random.OneIn(4) && alignment > 2 * kWordBytes && usable.Has(EntryPoint::kPosixMemalign)) {
    call = {EntryPoint::kPosixMemalign, op.bytes - alignment, alignment, EntryPoint::kFree,
            usable.Has(EntryPoint::kUsableSize)};
  }
  return contract_.Allocate(call);
}

bool MallocClient::Reallocate(const Op& op) {
  if (op.bytes > kMostGuardedBytes || Self().held() == Ledger::kMaxHeld) return false;
  MallocBlock block = TakeFromLedger(op);
  if (block.empty()) return false;
  Random random(op.variant);
  if (const MallocFunctions usable = UsableFunctions(); CanReallocate(usable, block.call)) {
    block = contract_.Reallocate(block, DrawReallocation(random, usable, op.bytes));
  }
  if (!block.empty()) AddToLedger(block);
  return true;
}

void MallocClient::Fork(bool goes_on_as_child) {
  if (!machine.is_concurrent() || !EnsureAttached()) return;
  ArriveBetweenCalls();
  BeginCall("fork");
  ForkProcess(goes_on_as_child);
  EndCall();
}

bool MallocClient::PerformOther(const Op& op) {
  Process& process = Process::Get();
  switch (op.kind) {
    case Op::Kind::kReallocate:
      return Reallocate(op);
    case Op::Kind::kEdgeCase:
      if (!EnsureAttached() || process.has_refused) return false;
      op.edge_case < edge_cases_.size() ? TryEdgeCase(contract_, edge_cases_[op.edge_case]) : contract_.PassNull();
      return false;
    case Op::Kind::kLateExit:
      if (!Allocate(op)) return false;
      late_ops_[scheduler.self().thread] = op;
      Exit([](void* self) {
        auto& client = *static_cast<MallocClient*>(static_cast<AllocatorClient*>(self));
        client.GiveBack(client.Obtain(client.late_ops_[scheduler.self().thread]));
      });
      return true;
    case Op::Kind::kWait:
      process.PassTime(std::uint64_t{op.wait_ms} * 1'000'000);
      if (event_log.is_on) event_log.Append({Event::Kind::kRemark}, fmt::format("{} ms pass", op.wait_ms));
      return true;
    case Op::Kind::kRefusePages:
      Edit(process.refusals) = op.refusals;
      Edit(process.has_refused) = true;
      if (event_log.is_on) {
        event_log.Append({Event::Kind::kRemark},
                         fmt::format("the kernel will refuse {} requests for pages", op.refusals));
      }
      return false;
    case Op::Kind::kForkAsParent:
    case Op::Kind::kFork:
      Fork(/*goes_on_as_child=*/op.kind == Op::Kind::kFork);
      return false;
    default:
      Die("an operation that a malloc's client does not know");
  }
}

void MallocClient::EndOther(const Program& program) {
  if (program.ending != Program::Ending::kRepeat || program.after.empty()) return;
  Edit(Process::Get().is_short_of_memory) = true;
  const Unlogged unlogged;
  event_log.Remark("these calls are repeated over and over");
  Unlogged::Begin();
  std::uint64_t bytes_per_round = 0;
  for (const Op& op : program.after) bytes_per_round += op.bytes * op.count;
  if (const std::optional<std::string> leak = FindGrowth([&] { PerformAll(program.after); }, bytes_per_round)) {
    scheduler.Fail({.fault = Fault::kLeak, .message = "under a steady live set, " + *leak, .call = "malloc"});
  }
}

void MallocClient::BeforeCall(const MallocCall& call, const void* block) {
  ArriveBetweenCalls();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a whole literal.
  BeginCall(NameOf(call.function).data(), /*must_progress=*/true, [&] {
    std::string text = Describe(call);
    const std::size_t pointer = text.find("(p");
    return pointer == std::string::npos ? text : text.replace(pointer + 1, 1, NameOf(AddressOf(block)));
  });
}

void MallocClient::AfterCall(const MallocCall& call, const void* result) {
  EndCall(ReleasersOf(call.function) != 0, result);
}

void MallocClient::Hold(const MallocBlock& block) {
  const Address address = AddressOf(block.address);
  if (!IsInSpace(address) || block.extent() > kSpaceEnd - address ||
      (block.usable_bytes != 0 && !mappings::AreAllMapped(address, address + block.extent()))) {
    scheduler.Fail({Fault::kOutOfRegion, DescribeGot(address, block.usable_bytes) + ", which are not all mapped"});
  }
  AllocatorClient::Hold(address, std::min(block.extent(), kMostGuardedBytes));
}

void MallocClient::Unhold(const MallocBlock& block) {
  held::Remove(AddressOf(block.address), std::min(block.extent(), kMostGuardedBytes));
}

void MallocClient::Read(const std::byte* address, std::byte* into, std::size_t bytes) {
  check::Read(address, bytes, kCallSite);
  std::memcpy(into, address, bytes);
}

void MallocClient::Write(std::byte* address, const std::byte* from, std::size_t bytes) {
  check::Write(address, bytes, kCallSite);
  std::memcpy(address, from, bytes);
}

void MallocClient::Fail(Fault fault, EntryPoint function, std::string_view message) {
  scheduler.Fail({.fault = fault, .message = std::string(message), .call = std::string(NameOf(function))});
}

}  // namespace heaphammer::check
