// A plugin that aborts when its caller breaks the contract. It locks, calls malloc, and has destructors; its blocks are
// aligned to 8 bytes and no more. FAULT plants one in it.
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

bool HasFault(std::string_view name) {
  const char* fault = std::getenv("FAULT");
  return fault != nullptr && name == fault;
}

struct Mortal {
  ~Mortal() { is_alive = false; }
  volatile bool is_alive = true;
};

Mortal of_process;
thread_local Mortal of_thread;

std::mutex mutex;
char* top;
char* end;
int attached;
std::map<void*, std::size_t> held;
std::multimap<std::size_t, void*> released;

void RequireAttached(void* thread) { Require(thread == &of_thread && of_thread.is_alive && of_process.is_alive); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* hh_create(void* base, std::size_t bytes) {
  top = static_cast<char*>(base);
  end = top + bytes;
  return HasFault("create") ? nullptr : base;
}

void* hh_attach(void* /*allocator*/) {
  const std::lock_guard lock(mutex);
  return ++attached > 2 || HasFault("attach") ? nullptr : &of_thread;
}

void hh_detach(void* thread) {
  RequireAttached(thread);
  const std::lock_guard lock(mutex);
  --attached;
}

void* hh_allocate(void* thread, std::size_t bytes) {
  RequireAttached(thread);
  Require(bytes > 0 && bytes % 8 == 0);
  if (HasFault("stray")) return &mutex;
  if (HasFault("small") && bytes > 100'000) return nullptr;
  const std::lock_guard lock(mutex);
  void* block = top;
  if (const auto spare = released.find(bytes); spare != released.end()) {
    block = released.extract(spare).mapped();
  } else if (bytes <= static_cast<std::size_t>(end - top)) {
    top += bytes;
  } else {
    return nullptr;
  }
  held[block] = bytes;
  return block;
}

void hh_release(void* thread, void* block, std::size_t bytes) {
  RequireAttached(thread);
  const std::lock_guard lock(mutex);
  Require(held[block] == bytes);
  held.erase(block);
  released.emplace(bytes, block);
}

}  // extern "C"
#pragma GCC visibility pop
