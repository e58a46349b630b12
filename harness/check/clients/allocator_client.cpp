#include "harness/check/clients/allocator_client.h"

#include <fmt/core.h>

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kWorkPerDrain = 1 << 22;

// Cuts short a long run of costly calls, such as failing scans of a large table.
class WorkLimit {
 public:
  explicit WorkLimit(std::uint64_t work) : end_(machine.work() + work) {}
  bool CoversAnotherCall() { return machine.work() < (end_ += kWorkPerCall); }

 private:
  static constexpr std::uint64_t kWorkPerCall = 64;
  std::uint64_t end_;
};

// Has the main fiber act as each client thread in turn, and then as the main thread again.
template <class Action>
void AsEachThread(Action action) {
  for (unsigned thread = 0; thread < kClientThreads; ++thread) {
    scheduler.ActAs(thread);
    action();
  }
  scheduler.ActAs(kMainThread);
}

// The address on which ThreadSanitizer sees a block change hands. All of an owner's blocks share one, which can hide a
// race from it but cannot make it report a false one.
Address MailboxOf(unsigned owner) { return AddressOf(&Ledger::Get().threads[owner]); }

}  // namespace

std::string AllocatorClient::DescribeGot(Address address, std::uint64_t bytes) {
  return fmt::format("{} got {} bytes at {}", ThreadName(scheduler.self().thread), bytes, NameOf(address));
}

void AllocatorClient::Hold(Address address, std::uint64_t bytes) {
  if (!held::Any(address, bytes)) return held::Add(address, bytes);
  std::string holder = "a block there is held";
  // Which call gets a block of the ledger for the second time is chance, so all such overlaps count as one finding. An
  // edge case's blocks are not in the ledger, and there the call is the cause.
  Site site = kNoSite;
  Ledger::ForEachBlock([&](unsigned owner, const MallocBlock& other) {
    const Address begin = AddressOf(other.address);
    if (begin >= address + bytes || address >= begin + other.extent()) return;
    site = kCallSite;
    holder = fmt::format("{} holds {} bytes at {}", ThreadName(owner), other.usable_bytes, NameOf(begin));
  });
  scheduler.Fail({Fault::kOverlap, fmt::format("{} while {}", DescribeGot(address, bytes), holder), site});
}

void AllocatorClient::BeginFiber() {
  arrived_after_[scheduler.self().index] = 0;
  Page& page = memory.PageOf(BaseOf(Area::kLedger));
  for (std::size_t at = 0; at < sizeof(Ledger::Summary); at += kCacheLineBytes) {
    memory.SaveLine(page, BaseOf(Area::kLedger) + at);
  }
}

bool AllocatorClient::Start() {
  if (!CurrentThread().is_live) BeginThread();
  return (Self().handle = Attach()) != nullptr;
}

void AllocatorClient::DetachIfAttached() {
  if (Self().handle == nullptr) return;
  Detach();
  Self().handle = nullptr;
}

void AllocatorClient::Exit(void (*late)(void*)) {
  DetachIfAttached();
  if (!CurrentThread().is_live) return;
  if (late == nullptr && !IsThreadEndVisible()) return EndThread();
  ArriveBetweenCalls();
  BeginCall("thread exit");
  EndThread(late, this);
  scheduler.self().call = "thread exit";
  EndCall();
}

void AllocatorClient::DestroyAll() {
  Ledger::ForEachBlock(
      [](unsigned /*owner*/, const MallocBlock& block) { held::Remove(AddressOf(block.address), block.extent()); });
  for (Ledger::Thread& thread : Ledger::Get().threads) thread.first = thread.end;
  Ledger::Get().held_bytes = 0;
  Destroy();
}

[[gnu::always_inline]] void AllocatorClient::AddToLedger(const MallocBlock& block) {
  Ledger::Summary& ledger = Ledger::Get();
  ++ledger.served;
  ledger.held_bytes += block.usable_bytes;
  Ledger::Entry& entry = Edit(Ledger::EntryAt(scheduler.self().thread, Self().end++));
  entry.block.address = block.address;
  entry.block.usable_bytes = block.usable_bytes;
  entry.block.call = block.call;
  entry.published = {};
  if (!machine.is_concurrent()) return;
  memory_model.Release(scheduler.self().index, [&](const Clock& clock) {
    std::copy_n(clock.begin(), kClientThreads, entry.published.begin());
  });
  if (sanitizer_judge.is_on()) SanitizerJudge::Release(MailboxOf(scheduler.self().thread));
}

[[gnu::always_inline]] MallocBlock AllocatorClient::TakeFromLedger(const Op& op) {
  Ledger::Summary& ledger = Ledger::Get();
  Ledger::Thread& holder = ledger.threads[op.owner];
  if (holder.held() == 0 || !EnsureAttached()) return {};
  ArriveBetweenCalls();
  if (holder.held() == 0) return {};
  if (op.pick == Op::Pick::kScattered) {
    const auto index = static_cast<std::uint32_t>(Mix(ledger.served + holder.end) % holder.held());
    std::swap(Edit(Ledger::EntryAt(op.owner, holder.first + index)), Edit(Ledger::EntryAt(op.owner, holder.end - 1)));
  }
  const Ledger::Entry& entry = Ledger::EntryAt(op.owner, op.pick == Op::Pick::kOldest ? holder.first++ : --holder.end);
  ledger.held_bytes -= entry.block.usable_bytes;
  if (op.owner != scheduler.self().thread && machine.is_concurrent()) {
    Clock published = {};
    std::ranges::copy(entry.published, published.begin());
    memory_model.Acquire(scheduler.self().index, published);
    if (sanitizer_judge.is_on()) SanitizerJudge::Acquire(MailboxOf(op.owner));
  }
  return entry.block;
}

[[gnu::always_inline]] bool AllocatorClient::Allocate(const Op& op) {
  const bool is_full = Self().held() == Ledger::kMaxHeld;
  if (!EnsureAttached() || (is_full && can_release())) return false;
  const MallocBlock block = Obtain(op);
  if (block.empty()) return false;
  // With no room to keep it, the call has still been made and its block checked.
  is_full ? held::Remove(AddressOf(block.address), block.extent()) : AddToLedger(block);
  return !is_full;
}

[[gnu::always_inline]] inline bool AllocatorClient::Release(const Op& op) {
  if (!can_release()) return false;
  const MallocBlock block = TakeFromLedger(op);
  if (!block.empty()) GiveBack(block);
  return !block.empty();
}

// Returns whether repeating it could do more.
[[gnu::always_inline]] inline bool AllocatorClient::PerformOnce(const Op& op) {
  switch (op.kind) {
    case Op::Kind::kAllocate:
    case Op::Kind::kFill:
    case Op::Kind::kRelease:
    case Op::Kind::kChurn: {
      const bool allocated = op.kind != Op::Kind::kRelease && Allocate(op);
      const bool released = op.kind >= Op::Kind::kRelease && Release(op);
      return op.kind == Op::Kind::kAllocate || allocated || released;
    }
    case Op::Kind::kAttach:
      EnsureAttached();
      return false;
    case Op::Kind::kDetach:
      EnsureAttached();
      DetachIfAttached();
      return true;
    case Op::Kind::kExit:
      if (op.bytes != 0) Allocate(op);
      Exit();
      return true;
    case Op::Kind::kRecreate:
      if (machine.is_concurrent() || machine.image().kind != SubjectKind::kPlugin) return false;
      AsEachThread([&] { DetachIfAttached(); });
      DestroyAll();
      Ledger::Get().is_created = Create();
      return false;
    default:
      return PerformOther(op);
  }
}

[[gnu::always_inline]] inline void AllocatorClient::Perform(const Op& op) {
  WorkLimit limit(work_per_op_);
  for (std::uint32_t done = 0; done < op.count && Ledger::Get().is_created && limit.CoversAnotherCall(); ++done) {
    if (observer_) observer_(op);
    if (!PerformOnce(op)) return;
  }
}

void AllocatorClient::PerformAll(std::span<const Op> ops) {
  for (const Op& op : ops) {
    scheduler.ActAs(op.thread);
    Perform(op);
  }
  scheduler.ActAs(kMainThread);
}

void AllocatorClient::Prepare(const Program& program) {
  BeginFiber();
  Ledger::Get().is_created = Create();
  PerformAll(program.before);
}

ThreadSet AllocatorClient::AssignThreads(const Program& program) {
  ThreadSet threads = 0;
  for (std::vector<Op>& ops : own_ops_) ops.clear();
  for (const Op& op : program.concurrent) {
    own_ops_[op.thread].push_back(op);
    threads |= 1U << op.thread;
  }
  return threads;
}

void AllocatorClient::RunThread() {
  BeginFiber();
  for (const Op& op : own_ops_[scheduler.self().thread]) Perform(op);
}

bool AllocatorClient::HasEnding(const Program& program) const {
  // In a child of fork, the other threads have stopped wherever they were.
  return (!program.after.empty() || program.ending != Program::Ending::kNothing) && !Process::Get().is_child;
}

void AllocatorClient::Drain(std::uint64_t bytes) {
  AsEachThread([&] {
    while (Release({.owner = scheduler.self().thread, .pick = Op::Pick::kOldest})) {
    }
  });
  AsEachThread([&] { Exit(); });
  event_log.Remark("all is released; a new thread allocates until it gets null");
  scheduler.ActAs(0);
  for (WorkLimit limit(kWorkPerDrain); Allocate({.bytes = bytes}); ++drained_) {
    if (limit.CoversAnotherCall()) continue;
    drained_ = kUndrained;
    return;
  }
}

void AllocatorClient::End(const Program& program) {
  BeginFiber();
  drained_ = 0;
  PerformAll(program.after);
  if (program.ending == Program::Ending::kNothing || !Ledger::Get().is_created) return;
  EndOther(program);
  if (program.ending == Program::Ending::kDrain) Drain(program.drain_bytes);
  AsEachThread([&] { Exit(); });
  if (machine.image().kind == SubjectKind::kPlugin) DestroyAll();
}

}  // namespace heaphammer::check
