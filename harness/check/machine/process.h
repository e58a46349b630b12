// What the kernel and libc keep for the subject's process. It lives in the space, and so is undone with it: whatever
// changes a member passes it to Edit.
#pragma once

#include <ctime>

#include "harness/check/machine/memory.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

inline constexpr std::uint64_t kNsPerSecond = 1'000'000'000;

// Two, so that four threads both share them and differ.
inline constexpr int kProcessors = 2;

// A list of functions to call at some event, newest first.
struct Callback {
  static void Add(const Callback*& list, void (*function)(void*), void* argument);
  // Calls and removes each, those that are added meanwhile too.
  static void RunAll(const Callback*& list);

  const Callback* next;
  void (*function)(void*);
  void* argument;
};

struct Process {
  static constexpr unsigned kMaxKeys = 1024;
  static constexpr unsigned kMaxForkHandlers = 64;

  struct alignas(64) Thread {
    bool is_live = false;
    bool is_joinable = false;    // It has a handle that may still be joined or detached.
    bool has_been_used = false;  // Its place, by this thread or an earlier one.
    bool is_known = false;  // The subject has asked for its identity, or has given it a key's value or a destructor.
    std::uint8_t processor = 0;
    std::uint32_t id = 0;
    const Callback* destructors = nullptr;
    void* (*start)(void*) = nullptr;
    void* argument = nullptr;
    void* result = nullptr;
  };

  struct Key {
    bool is_in_use;
    void (*destructor)(void*);
  };

  struct ForkHandlers {
    void (*prepare)();
    void (*parent)();
    void (*child)();
  };

  static Process& Get() { return *At<Process>(BaseOf(Area::kProcess)); }
  void Initialise();

  // Every clock reads the same virtual time. Each reading moves it on, by amounts from a microsecond to seconds.
  std::uint64_t ReadClock();
  void PassTime(std::uint64_t ns);
  std::uint64_t NsUntil(const timespec& deadline) const;
  std::uint64_t DrawRandomNumber();

  std::uint64_t now_ns;
  std::uint64_t clock_readings;
  Random random;
  std::uint32_t last_thread_id;
  std::uint32_t keys_ever_used;
  std::uint64_t refusals;  // How many of the next requests for pages the kernel refuses.
  const Callback* exit_handlers;
  bool has_refused;         // Or has been told to.
  bool is_short_of_memory;  // So the kernel takes at once the pages that MADV_FREE offers.
  bool is_child;            // Of a fork.
  std::uint32_t fork_handler_count;

  std::array<Thread, kThreads> threads;
  std::array<ForkHandlers, kMaxForkHandlers> fork_handlers;
  std::array<Key, kMaxKeys> keys;
  std::array<std::array<void*, kThreads>, kMaxKeys> key_values;
};

// Saturates, as the kernel does.
std::uint64_t ToNs(const timespec& time);

}  // namespace heaphammer::check
