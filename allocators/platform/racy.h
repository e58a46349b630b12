// Relaxed access to a flag that threads race on, for fast paths.
//
// Compilers reload everything after an atomic operation, however relaxed, but not after a volatile one; and GCC and
// Clang make an aligned volatile access one instruction, as Linux relies on. ThreadSanitizer gets the real atomics, so
// that it knows the race to be meant.
#pragma once

#include <atomic>
#include <type_traits>

#if defined(__SANITIZE_THREAD__)
#define HEAPHAMMER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HEAPHAMMER_THREAD_SANITIZER
#endif
#endif

namespace heaphammer {

#ifdef HEAPHAMMER_THREAD_SANITIZER

template <class Flag>
Flag LoadRacy(Flag& flag) {
  return std::atomic_ref(flag).load(std::memory_order_relaxed);
}
template <class Flag>
void StoreRacy(Flag& flag, std::type_identity_t<Flag> value) {
  std::atomic_ref(flag).store(value, std::memory_order_relaxed);
}

#else

template <class Flag>
Flag LoadRacy(Flag& flag) {
  return static_cast<volatile Flag&>(flag);
}
template <class Flag>
void StoreRacy(Flag& flag, std::type_identity_t<Flag> value) {
  static_cast<volatile Flag&>(flag) = value;
}

#endif

// Pairs with a release store, for what is then found through the value that it read. On x86-64 every load acquires, and
// a compiler cannot move a load before the one that gives its address. Elsewhere it is an acquire.
template <class Flag>
Flag LoadDependent(Flag& flag) {
#if defined(__x86_64__) && !defined(HEAPHAMMER_THREAD_SANITIZER)
  return LoadRacy(flag);
#else
  return std::atomic_ref(flag).load(std::memory_order_acquire);
#endif
}

}  // namespace heaphammer
