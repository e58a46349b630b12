// Hooks for what ThreadSanitizer's instrumentation reports: atomic operations, fences and plain accesses.
#include <fmt/core.h>

#include <cstring>

#include "harness/check/machine/hooks.h"

namespace heaphammer::check {
namespace {

using Order = std::memory_order;

template <class T>
[[gnu::always_inline]] inline T ArriveToRead(const void* code, T* word) {
  machine.Arrive(code, AddressOf(word), sizeof(T));
  machine.self().idles = 0;
  if (AddressOf(word) % sizeof(T) != 0) {
    machine.FailAt(AddressOf(code), "misaligned atomic", Fault::kCrash,
                   fmt::format("an atomic operation on {} bytes at {}, which is not aligned for it", sizeof(T),
                               machine.NameOf(AddressOf(word))));
  }
  return *word;
}

template <class T>
[[gnu::always_inline]] inline void Perform(Event::Kind kind, const char* name, T* word, T before, T after,
                                           Order order) {
  const Event event = {kind, name, AddressOf(word), sizeof(T), before, after, order};
  machine.Vet(event.address, sizeof(T), event.writes() && before != after, machine.self().code);
  if (event.writes()) *word = after;
  machine.Did(event);
  if (!machine.races.enabled()) return;
  using enum RaceDetector::Atomic;
  machine.CheckAtomic(event.address, sizeof(T),
                      kind == Event::Kind::kStore ? kStore
                      : event.writes()            ? kModify
                                                  : kLoad,
                      order);
}

template <class T>
T Load(const void* code, T* word, Order order) {
  const T value = ArriveToRead(code, word);
  Perform(Event::Kind::kLoad, "load", word, value, value, order);
  return value;
}

template <class T>
void Store(const void* code, T* word, T value, Order order) {
  Perform(Event::Kind::kStore, "store", word, ArriveToRead(code, word), value, order);
}

template <class T, class Change>
T Modify(const void* code, const char* name, T* word, Order order, Change change) {
  const T before = ArriveToRead(code, word);
  Perform(Event::Kind::kModify, name, word, before, static_cast<T>(change(before)), order);
  return before;
}

template <class T>
T CompareAndSwap(const void* code, T* word, T expected, T desired, Order success, Order failure) {
  const T before = ArriveToRead(code, word);
  if (before == expected) {
    Perform(Event::Kind::kModify, "CAS", word, before, desired, success);
  } else {
    Perform(Event::Kind::kFailedCas, "CAS", word, before, expected, failure);
  }
  return before;
}

void Read(const void* code, const void* address, std::size_t bytes) {
  machine.accesses += 1 + bytes / kCacheLineBytes;
  if (bytes != 0) machine.Access(AddressOf(address), bytes, false, AddressOf(code));
}

void Write(const void* code, const void* address, std::size_t bytes) {
  machine.accesses += 1 + bytes / kCacheLineBytes;
  if (bytes != 0) machine.Access(AddressOf(address), bytes, true, AddressOf(code));
}

// Still a plain access, but code that shares a volatile expects other threads to come between its uses.
void AccessVolatile(const void* code, const void* address, std::size_t bytes, bool is_write) {
  if (!IsIn(Area::kStacks, AddressOf(address))) {
    machine.Arrive(code);
    Word value = 0;
    std::memcpy(&value, address, bytes);
    machine.Did({Event::Kind::kOther, is_write ? "volatile write" : "volatile read", AddressOf(address), bytes, value});
  }
  machine.Access(AddressOf(address), bytes, is_write, AddressOf(code));
}

void* Move(const void* code, void* to, const void* from, std::size_t bytes) {
  Read(code, from, bytes);
  Write(code, to, bytes);
  return std::memmove(to, from, bytes);
}

void* Set(const void* code, void* to, int byte, std::size_t bytes) {
  Write(code, to, bytes);
  return std::memset(to, byte, bytes);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define HEAPHAMMER_MODIFY_HOOK(bits, T, name, result)                                                     \
  HEAPHAMMER_HOOK(__tsan_atomic##bits##_##name)(T * word, T value, Order order) {                         \
    return Modify(HEAPHAMMER_CALLER, #name, word, order, [=]([[maybe_unused]] T old) { return result; }); \
  }

#define HEAPHAMMER_ATOMIC_HOOKS(bits, T)                                                                              \
  HEAPHAMMER_HOOK(__tsan_atomic##bits##_load)(T * word, Order order) { return Load(HEAPHAMMER_CALLER, word, order); } \
  HEAPHAMMER_HOOK(__tsan_atomic##bits##_store)(T * word, T value, Order order) {                                      \
    Store(HEAPHAMMER_CALLER, word, value, order);                                                                     \
  }                                                                                                                   \
  HEAPHAMMER_HOOK(__tsan_atomic##bits##_compare_exchange_val)(T * word, T old, T value, Order success,                \
                                                              Order failure) {                                        \
    return CompareAndSwap(HEAPHAMMER_CALLER, word, old, value, success, failure);                                     \
  }                                                                                                                   \
  HEAPHAMMER_MODIFY_HOOK(bits, T, exchange, value)                                                                    \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_add, old + value)                                                             \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_sub, old - value)                                                             \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_and, (old & value))                                                           \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_or, old | value)                                                              \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_xor, old ^ value)                                                             \
  HEAPHAMMER_MODIFY_HOOK(bits, T, fetch_nand, ~(old & value))
// NOLINTEND(bugprone-macro-parentheses)

HEAPHAMMER_ATOMIC_HOOKS(8, std::uint8_t)
HEAPHAMMER_ATOMIC_HOOKS(16, std::uint16_t)
HEAPHAMMER_ATOMIC_HOOKS(32, std::uint32_t)
HEAPHAMMER_ATOMIC_HOOKS(64, std::uint64_t)
HEAPHAMMER_ATOMIC_HOOKS(128, Word)

#define HEAPHAMMER_PLAIN_HOOKS(prefix, bytes)                                                        \
  HEAPHAMMER_HOOK(prefix##read##bytes)(void* address) { Read(HEAPHAMMER_CALLER, address, bytes); }   \
  HEAPHAMMER_HOOK(prefix##write##bytes)(void* address) { Write(HEAPHAMMER_CALLER, address, bytes); } \
  HEAPHAMMER_HOOK(prefix##volatile_read##bytes)(void* address) {                                     \
    AccessVolatile(HEAPHAMMER_CALLER, address, bytes, false);                                        \
  }                                                                                                  \
  HEAPHAMMER_HOOK(prefix##volatile_write##bytes)(void* address) {                                    \
    AccessVolatile(HEAPHAMMER_CALLER, address, bytes, true);                                         \
  }

HEAPHAMMER_PLAIN_HOOKS(__tsan_, 1)
HEAPHAMMER_PLAIN_HOOKS(__tsan_, 2)
HEAPHAMMER_PLAIN_HOOKS(__tsan_, 4)
HEAPHAMMER_PLAIN_HOOKS(__tsan_, 8)
HEAPHAMMER_PLAIN_HOOKS(__tsan_, 16)
HEAPHAMMER_PLAIN_HOOKS(__tsan_unaligned_, 2)
HEAPHAMMER_PLAIN_HOOKS(__tsan_unaligned_, 4)
HEAPHAMMER_PLAIN_HOOKS(__tsan_unaligned_, 8)
HEAPHAMMER_PLAIN_HOOKS(__tsan_unaligned_, 16)

HEAPHAMMER_HOOK(__tsan_vptr_read)(void** vptr) { Read(HEAPHAMMER_CALLER, static_cast<void*>(vptr), sizeof *vptr); }
HEAPHAMMER_HOOK(__tsan_vptr_update)(void** vptr, void* value) {
  if (*vptr != value) Write(HEAPHAMMER_CALLER, static_cast<void*>(vptr), sizeof *vptr);
}

#define HEAPHAMMER_MEMORY_HOOKS(prefix)                                    \
  HEAPHAMMER_HOOK(prefix##cpy)(void* to, void* from, std::size_t bytes) {  \
    return Move(HEAPHAMMER_CALLER, to, from, bytes);                       \
  }                                                                        \
  HEAPHAMMER_HOOK(prefix##move)(void* to, void* from, std::size_t bytes) { \
    return Move(HEAPHAMMER_CALLER, to, from, bytes);                       \
  }                                                                        \
  HEAPHAMMER_HOOK(prefix##set)(void* to, int byte, std::size_t bytes) {    \
    return Set(HEAPHAMMER_CALLER, to, byte, bytes);                        \
  }

HEAPHAMMER_MEMORY_HOOKS(mem)
HEAPHAMMER_MEMORY_HOOKS(__tsan_mem)

// Not a scheduling point: among sequentially consistent interleavings, a fence changes only what is ordered.
HEAPHAMMER_HOOK(__tsan_atomic_thread_fence)(Order order) {
  machine.Trace({.kind = Event::Kind::kFence, .name = "fence", .order = order}, AddressOf(HEAPHAMMER_CALLER));
  if (machine.races.enabled()) machine.races.Fence(order);
}
HEAPHAMMER_HOOK(__tsan_atomic_signal_fence)(Order /*order*/) {}
HEAPHAMMER_HOOK(__tsan_init)() {}
HEAPHAMMER_HOOK(__tsan_acquire)(void* address) { machine.Acquire(AddressOf(address)); }
HEAPHAMMER_HOOK(__tsan_release)(void* address) { machine.Release(AddressOf(address)); }
HEAPHAMMER_HOOK(__atomic_is_lock_free)(std::size_t bytes, void* /*address*/) { return bytes <= sizeof(Word); }

// These bracket each function marked no_sanitize("thread"). The scheduling point lets its reads see what other threads
// have written meanwhile.
HEAPHAMMER_HOOK(heaphammer_unchecked_begin)() {
  machine.Arrive(HEAPHAMMER_CALLER);
  ++machine.self().unchecked;
}
HEAPHAMMER_HOOK(heaphammer_unchecked_end)() { --machine.self().unchecked; }

}  // namespace heaphammer::check
