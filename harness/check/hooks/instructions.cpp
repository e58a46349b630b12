// The hooks of hook_abi.h, which stand for the subject's own instructions.
#include <cstring>

#include "harness/check/hooks/hook.h"
#include "harness/check/machine/atomics.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

template <class T>
using Apply = T (*)(T old, T operand);

template <class T>
[[gnu::always_inline]] inline T Modify(T* word, T operand, Apply<T> apply, AtomicMode mode) {
  const auto apply_to_words = [](Word old, Word by, void* function) -> Word {
    return reinterpret_cast<Apply<T>>(function)(static_cast<T>(old), static_cast<T>(by));
  };
  return static_cast<T>(Execute(word, {.kind = Instruction::Kind::kModify,
                                       .order = mode.order(),
                                       .name = kModifyNames[mode.name],
                                       .operand = operand,
                                       .apply = apply_to_words,
                                       .context = reinterpret_cast<void*>(apply)})
                            .seen);
}

template <class T>
[[gnu::always_inline]] inline bool CompareAndSwap(T* word, T* expected, T desired, AtomicMode mode) {
  const AtomicResult result = Execute(word, {.kind = Instruction::Kind::kCas,
                                             .order = mode.order(),
                                             .name = "CAS",
                                             .operand = desired,
                                             .expected = *expected,
                                             .failure_order = static_cast<std::memory_order>(mode.failure_order),
                                             .is_weak = mode.is_weak != 0});
  *expected = static_cast<T>(result.seen);
  return result.wrote;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type.
#define HEAPHAMMER_ATOMIC_HOOKS(bytes, T)                                                        \
  HEAPHAMMER_HOOK(load##bytes)(T * word, AtomicMode mode) {                                      \
    return static_cast<T>(Execute(word, {Instruction::Kind::kLoad, mode.order(), "load"}).seen); \
  }                                                                                              \
  HEAPHAMMER_HOOK(store##bytes)(T * word, T value, AtomicMode mode) {                            \
    Execute(word, {Instruction::Kind::kStore, mode.order(), "store", value});                    \
  }                                                                                              \
  HEAPHAMMER_HOOK(modify##bytes)(T * word, T operand, Apply<T> apply, AtomicMode mode) {         \
    return Modify(word, operand, apply, mode);                                                   \
  }                                                                                              \
  HEAPHAMMER_HOOK(cas##bytes)(T * word, T * expected, T desired, AtomicMode mode) {              \
    return CompareAndSwap(word, expected, desired, mode);                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEAPHAMMER_ATOMIC_HOOKS(1, std::uint8_t)
HEAPHAMMER_ATOMIC_HOOKS(2, std::uint16_t)
HEAPHAMMER_ATOMIC_HOOKS(4, std::uint32_t)
HEAPHAMMER_ATOMIC_HOOKS(8, std::uint64_t)
HEAPHAMMER_ATOMIC_HOOKS(16, Word)

HEAPHAMMER_HOOK(arrive)(void* word, std::uint32_t bytes, Site site) { ArriveAtAtomic(site, word, bytes); }

#define HEAPHAMMER_PLAIN_HOOKS(bytes)                                                                            \
  HEAPHAMMER_HOOK(read##bytes)(void* address, Site site) { AccessWord(AddressOf(address), bytes, false, site); } \
  HEAPHAMMER_HOOK(write##bytes)(void* address, Site site) { AccessWord(AddressOf(address), bytes, true, site); }

HEAPHAMMER_PLAIN_HOOKS(1)
HEAPHAMMER_PLAIN_HOOKS(2)
HEAPHAMMER_PLAIN_HOOKS(4)
HEAPHAMMER_PLAIN_HOOKS(8)

HEAPHAMMER_HOOK(read)(void* address, std::uint64_t bytes, Site site) { Read(address, bytes, site); }
HEAPHAMMER_HOOK(write)(void* address, std::uint64_t bytes, Site site) { Write(address, bytes, site); }

// Still a plain access, but code that shares a volatile expects other threads to come between its uses.
HEAPHAMMER_HOOK(volatile)(void* place, std::uint64_t bytes, Site site, std::uint32_t is_write) {
  const Address address = AddressOf(place);
  const bool is_on_own_stack =
      IsIn(Area::kStacks, address) && Scheduler::OwnerOfStack(address) == scheduler.self().index;
  const bool is_shared = IsInSpace(address) && !machine.IsSuppressed(site) && !is_on_own_stack;
  if (is_shared) scheduler.Arrive(site);
  Access(address, bytes, is_write != 0, site);
  if (!is_shared) return;
  Word value = 0;
  std::memcpy(&value, place, std::min(bytes, sizeof value));
  machine.RecordStep(address, value, value);
}

// A library function that is not instrumented may write a small object here. That is undone, but not checked.
HEAPHAMMER_HOOK(touch)(void* pointer) {
  constexpr std::size_t kObjectBytes = 512;
  for (Address line = AddressOf(pointer); line < AddressOf(pointer) + kObjectBytes && IsWritable(line);
       line += kCacheLineBytes) {
    memory.Save(line, 1);
  }
}

HEAPHAMMER_HOOK(fence)(Site site, AtomicMode mode) { Fence(site, mode.order()); }

// Most of a long run of pauses are skipped, as they add no interleavings.
HEAPHAMMER_HOOK(pause)(Site site) {
  if (scheduler.self().pauses++ % 8 == 0) Idle(site, "pause");
}

HEAPHAMMER_HOOK(rdtsc)() { return Process::Get().ReadClock(); }

// The command adds what it is, from the table of sites.
HEAPHAMMER_HOOK(unmodelled)(Site site) { FailUnmodelled(site, ""); }

}  // namespace heaphammer::check
