// Keeps the contract of docs/plugins.md inside a program that knows nothing of it: loads the plugin, attaches and
// detaches threads, and keeps them out of the plugin during a fork.
//
// A thread cannot always enter the plugin: not before the plugin is loaded, not from within it, and not once it has
// detached. It then allocates from the C library, and leaves the blocks that it frees for another thread to release.
#pragma once

#include <atomic>
#include <cstdint>

#include "allocators/backends/plugin.h"
#include "harness/measure/command/notice.h"

namespace heaphammer::command {

// An attached thread. It is not in thread-local storage, because a thread that attaches as it dies never detaches.
struct alignas(kCacheLineBytes) AttachedThread {
  std::atomic<bool> is_inside = true;
  void* handle = nullptr;
  std::uint64_t calls = 0;  // That the supervisor has not been told of.
  AttachedThread* next = nullptr;
};

struct alignas(kCacheLineBytes) Host {
  Plugin plugin;
  Range region;
  std::atomic<bool> is_forking = false;
};

inline constinit Host host;
[[gnu::tls_model("initial-exec")]] inline constinit thread_local AttachedThread* this_attached = nullptr;

void Tell(const Notice& notice);
[[noreturn]] void GiveUp(const Notice& notice);

// Releases the block when a thread next attaches, detaches or forks.
void ReleaseLater(void* block);

// Whether this thread is running the plugin's code.
bool IsInPlugin();

// Has `destructor` run after this thread has detached.
void DestroyAfterDetach(void (*destructor)(void*), void* object);

[[gnu::cold]] void TellCalls(AttachedThread& thread);
[[gnu::cold]] AttachedThread* EnterSlowly();

inline void Leave(AttachedThread& thread) {
  // Release: a forking thread that sees this also sees what the plugin wrote.
  thread.is_inside.store(false, std::memory_order_release);
}

// This thread raises its flag and then reads the forking thread's, which does the reverse. That thread pays for the
// barrier on both sides, with membarrier.
inline bool TryEnter(AttachedThread& thread) {
  if (thread.is_inside.load(std::memory_order_relaxed)) return false;
  thread.is_inside.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!host.is_forking.load(std::memory_order_relaxed)) [[likely]] {
    return true;
  }
  Leave(thread);
  return false;
}

// Null if this thread cannot enter. Otherwise the caller makes one call to the plugin, and leaves.
inline AttachedThread* Enter() {
  // A process may end without warning, by _exit or exec, and lose this many calls from the count.
  constexpr std::uint64_t kCallsPerNotice = 1 << 18;
  AttachedThread* const thread = this_attached;
  if (thread == nullptr || !TryEnter(*thread)) [[unlikely]] {
    return EnterSlowly();
  }
  if (++thread->calls == kCallsPerNotice) TellCalls(*thread);
  return thread;
}

}  // namespace heaphammer::command
