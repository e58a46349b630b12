#include "harness/check/machine/client.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "harness/check/machine/hooks.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {
namespace {

using Block = Ledger::Block;

// The client writes this much of the front of a block, and its last word. Instrumented writes by the plugin are
// caught anywhere in a block.
constexpr std::uint32_t kUsedBytes = 256;

constexpr std::uint64_t kWorkPerOp = 1 << 20;
constexpr std::uint64_t kWorkPerDrain = 1 << 22;

// As an address or an index, it leads nowhere.
std::uint64_t StampOf(const Block& block) { return 0xc11e'c11e'c11e'c11e ^ block.number % 0x1000 << 4; }

// Where a block's owner and the thread that releases it synchronise, as a program that passed it on would.
Address MailboxOf(const Block& block) { return BaseOf(Area::kLedger) + std::uint64_t{block.number} * 8; }

std::string Describe(const Block& block) {
  return fmt::format("{} bytes at {}", block.bytes, machine.NameOf(block.address));
}

template <class Visit>
void ForEachUsedWord(const Block& block, Visit visit) {
  auto* const words = At<std::uint64_t>(block.address);
  for (std::uint32_t index = 0; index < std::min(block.bytes, kUsedBytes) / 8; ++index) visit(words[index]);
  visit(words[block.bytes / 8 - 1]);
}

void NoteUse(const Block& block) {
  if (!machine.races.enabled()) return;
  machine.Access(block.address, std::min(block.bytes, kUsedBytes), true, 0);
  if (block.bytes > kUsedBytes) machine.Access(block.address + block.bytes - 8, 8, true, 0);
}

bool IsIntact(const Block& block) {
  std::uint64_t changes = 0;
  ForEachUsedWord(block, [&, stamp = StampOf(block)](const std::uint64_t& word) { changes |= word ^ stamp; });
  return changes == 0;
}

void Verify(const Block& block) {
  if (!IsIntact(block))
    machine.Fail(Fault::kCorruption, fmt::format("the {} changed while a client held them", Describe(block)));
}

template <class Visit>
void ForEachHeldBlock(Visit visit) {
  Ledger& ledger = Ledger::Get();
  for (unsigned owner = 0; owner < kMaxThreads; ++owner) {
    const Ledger::Thread& thread = ledger.threads[owner];
    for (std::uint32_t index = thread.first; index != thread.end; ++index) visit(owner, ledger.BlockAt(owner, index));
  }
}

void VetBlock(Address address, std::uint64_t bytes) {
  const auto got = [&] {
    return fmt::format("{} got {} bytes at {}", ThreadName(machine.self().thread), bytes, machine.NameOf(address));
  };
  const std::uint64_t offset = address - machine.space.region();
  const std::uint64_t region_bytes = machine.space.region_bytes();
  if (offset >= region_bytes || bytes > region_bytes - offset) {
    machine.Fail(Fault::kOutOfRegion, fmt::format("{}, not within the region of {} bytes", got(), region_bytes));
  }
  if (address % 8 != 0) machine.Fail(Fault::kMisaligned, got() + ", which is not a multiple of 8");
  if (!Ledger::AnyHeld(address, bytes)) return;
  ForEachHeldBlock([&](unsigned owner, const Block& held) {
    if (held.address >= address + bytes || address >= held.address + held.bytes) return;
    machine.Fail(Fault::kOverlap, fmt::format("{} while {} holds {}", got(), ThreadName(owner), Describe(held)));
  });
}

// Cuts short a long run of calls that are each dear, such as failing scans of a large table.
class Allowance {
 public:
  explicit Allowance(std::uint64_t work) : end_(machine.work() + work) {}
  bool CoversAnotherCall() { return machine.work() < (end_ += kWorkPerCall); }

 private:
  static constexpr std::uint64_t kWorkPerCall = 64;
  std::uint64_t end_;
};

Ledger::Thread& Self() { return Ledger::Get().threads[machine.self().thread]; }

// Has the serial fiber play each client thread in turn, and then the main thread.
template <class Action>
void AsEachThread(Action action) {
  for (machine.self().thread = 0; machine.self().thread < kMaxThreads; ++machine.self().thread) action();
}

std::string ExplainLoadError(std::string error) {
  constexpr std::string_view kMissingHook = "undefined symbol: __wrap_";
  const std::size_t at = error.find(kMissingHook);
  if (at == std::string::npos) return "cannot be loaded: " + error;
  error.erase(0, at + kMissingHook.size());
  const std::unique_ptr<char, decltype(&free)> readable(abi::__cxa_demangle(error.c_str(), nullptr, nullptr, nullptr),
                                                        free);
  return fmt::format("uses {}, which it does not define and the scheduler cannot model",
                     readable != nullptr ? readable.get() : error);
}

}  // namespace

void Client::Load(const Image& image) {
  InitialiseHooks();
  void* const library = dlopen(image.path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::invalid_argument(ExplainLoadError(dlerror()));
  plugin_ = Plugin::From(library);
  if (!IsIn(Area::kImage, reinterpret_cast<Address>(plugin_.create))) {
    throw std::invalid_argument("cannot be loaded at the address that it was linked for");
  }
  if (image.backend.empty()) return;
  reinterpret_cast<void (*)(const char*, bool)>(dlsym(library, "hh_select"))(image.backend.c_str(), image.releasing);
  if (!image.releasing) plugin_.release = nullptr;
}

void Client::KeepLoadedState() {
  // The plugin is linked without RELRO, so it has one writable segment.
  const auto& header = *At<Elf64_Ehdr>(kImageBase);
  for (const Elf64_Phdr& segment : std::span(At<Elf64_Phdr>(kImageBase + header.e_phoff), header.e_phnum)) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
      machine.space.Keep(segment.p_vaddr, segment.p_vaddr + segment.p_memsz);
    }
  }
}

// The scheduling point between two calls. A fiber needs none before its first.
[[gnu::always_inline]] inline void Client::Pause() {
  Fiber& self = machine.self();
  self.target_bytes = 0;
  if (self.calls > 0) machine.ArriveAt(kCallSite);
  self.previous_site = kCallSite;
}

template <class Function>
void Client::Call(const char* name, Function function, std::uint64_t bytes, Address block) {
  machine.Trace({.kind = Event::Kind::kCall, .name = name, .address = block, .before = bytes});
  Address result = 0;
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
  } else {
    result = AddressOf(function());
  }
  machine.EndCall();
  machine.Trace(
      {.kind = Event::Kind::kReturn, .name = name, .bytes = !std::is_void_v<decltype(function())>, .after = result});
}

void Client::Create() {
  Ledger& ledger = Ledger::Get();
  Call(
      "create",
      [&] { return ledger.allocator = plugin_.create(At(machine.space.region()), machine.space.region_bytes()); },
      machine.space.region_bytes());
  // Null refuses the region, as null from hh_attach refuses the thread.
  ledger.created = ledger.allocator != nullptr;
}

void* Client::Attach() {
  Ledger::Thread& self = Self();
  if (self.attached) return self.handle;
  void* const allocator = Ledger::Get().allocator;
  self.handle = allocator;
  if (plugin_.attach != nullptr) {
    Pause();
    Call("attach", [&] { return self.handle = plugin_.attach(allocator); });
  }
  self.attached = self.handle != nullptr;
  return self.handle;
}

void Client::Detach() {
  if (!std::exchange(Self().attached, false) || plugin_.detach == nullptr) return;
  Pause();
  Call("detach", [&] { plugin_.detach(Self().handle); });
}

void Client::Exit() {
  Detach();
  if (!HasThreadState()) return;
  Pause();
  Call("thread exits", ExitThread);
}

void Client::Destroy() {
  CheckHeldBlocks();
  Ledger& ledger = Ledger::Get();
  ForEachHeldBlock([](unsigned /*owner*/, const Block& block) { Ledger::Toggle(block); });
  for (Ledger::Thread& thread : ledger.threads) thread.first = thread.end;
  if (plugin_.destroy != nullptr) Call("destroy", [&] { plugin_.destroy(ledger.allocator); });
}

[[gnu::always_inline]] inline bool Client::Allocate(std::uint64_t bytes) {
  void* const handle = Attach();
  const bool is_full = Self().held() == Ledger::kMaxHeld;
  if (handle == nullptr || (is_full && can_release())) return false;
  Pause();
  void* result = nullptr;
  machine.self().must_progress = true;
  Call("allocate", [&] { return result = plugin_.allocate(handle, bytes); }, bytes);
  if (result == nullptr) return false;

  VetBlock(AddressOf(result), bytes);
  if (is_full) return false;  // The call has been made and its block vetted, but there is no room to keep it.
  Ledger& ledger = Ledger::Get();
  const Block block = {AddressOf(result), static_cast<std::uint32_t>(bytes), ledger.served++};
  Ledger::Toggle(block);
  ledger.BlockAt(machine.self().thread, Self().end++) = block;
  NoteUse(block);
  ForEachUsedWord(block, [stamp = StampOf(block)](std::uint64_t& word) { word = stamp; });
  if (can_release() && machine.is_concurrent()) machine.Release(MailboxOf(block));
  return true;
}

bool Client::Release(unsigned owner, Op::Pick pick) {
  Ledger& ledger = Ledger::Get();
  Ledger::Thread& holder = ledger.threads[owner];
  if (!can_release() || holder.held() == 0) return false;
  void* const handle = Attach();
  Pause();
  if (handle == nullptr || holder.held() == 0) return false;
  if (pick == Op::Pick::kScattered) {
    const auto index = static_cast<std::uint32_t>(Mix(ledger.served + holder.end) % holder.held());
    std::swap(ledger.BlockAt(owner, holder.first + index), ledger.BlockAt(owner, holder.end - 1));
  }
  const Block block = ledger.BlockAt(owner, pick == Op::Pick::kOldest ? holder.first++ : --holder.end);
  if (owner != machine.self().thread && machine.is_concurrent()) machine.Acquire(MailboxOf(block));
  Verify(block);
  NoteUse(block);
  Ledger::Toggle(block);
  machine.self().must_progress = true;
  Call("release", [&] { plugin_.release(handle, At(block.address), block.bytes); }, block.bytes, block.address);
  return true;
}

bool Client::HeldBlocksAreIntact() {
  bool intact = true;
  ForEachHeldBlock([&](unsigned /*owner*/, const Block& block) { intact &= IsIntact(block); });
  return intact;
}

void Client::CheckHeldBlocks() {
  ForEachHeldBlock([](unsigned /*owner*/, const Block& block) { Verify(block); });
}

// Returns whether repeating it could do more.
[[gnu::always_inline]] inline bool Client::PerformOnce(const Op& op) {
  switch (op.kind) {
    case Op::Kind::kAllocate:
      Allocate(op.bytes);
      return true;
    case Op::Kind::kFill:
      return Allocate(op.bytes);
    case Op::Kind::kRelease:
      return Release(op.owner, op.pick);
    case Op::Kind::kChurn: {
      const bool allocated = Allocate(op.bytes);
      return Release(op.owner, op.pick) || allocated;
    }
    case Op::Kind::kAttach:
      Attach();
      return false;
    case Op::Kind::kDetach:
      Attach();
      Detach();
      return true;
    case Op::Kind::kExit:
      if (op.bytes != 0) Allocate(op.bytes);
      Exit();
      return true;
    case Op::Kind::kRecreate:
      if (machine.is_concurrent()) return false;
      AsEachThread([&] { Detach(); });
      Destroy();
      Create();
      return false;
  }
  return false;
}

[[gnu::always_inline]] inline void Client::Perform(const Op& op) {
  Allowance allowance(kWorkPerOp);
  for (std::uint32_t done = 0; done < op.count && Ledger::Get().created && allowance.CoversAnotherCall(); ++done) {
    if (observer_) observer_(op);
    if (!PerformOnce(op)) return;
  }
}

void Client::PerformAll(std::span<const Op> ops) {
  for (const Op& op : ops) {
    machine.self().thread = op.thread;
    Perform(op);
  }
}

void Client::PerformOwn(std::span<const Op> ops) {
  for (const Op& op : ops) {
    if (op.thread == machine.self().thread) Perform(op);
  }
}

std::uint32_t Client::End(const Program& program) {
  PerformAll(program.after);
  if (program.ending == Program::Ending::kNothing || !Ledger::Get().created) {
    CheckHeldBlocks();
    return 0;
  }
  std::uint32_t drained = 0;
  if (program.ending == Program::Ending::kDrain) {
    AsEachThread([&] {
      while (Release(machine.self().thread, Op::Pick::kOldest)) {
      }
    });
    AsEachThread([&] { Exit(); });
    machine.Trace({.kind = Event::Kind::kRemark, .name = "all is released; a new thread allocates until it gets null"});
    machine.self().thread = 0;
    for (Allowance allowance(kWorkPerDrain); Allocate(program.drain_bytes); ++drained) {
      if (!allowance.CoversAnotherCall()) return kUndrained;
    }
  }
  AsEachThread([&] { Exit(); });
  Destroy();
  return drained;
}

}  // namespace heaphammer::check
