// The checker's operators new and delete. Its own memory must not come from the malloc on trial, which may be stopped
// or broken. That memory is never reused, so a trial must not allocate as it goes round.
#include <array>
#include <atomic>
#include <new>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/next_symbol.h"

namespace heaphammer::check {
namespace {

alignas(16) std::array<std::byte, 64 * kMiB> own_memory;
std::atomic<std::size_t> own_bytes = 0;

constinit NextSymbol<void*(std::size_t)> next_new("_Znwm");
constinit NextSymbol<void(void*)> next_delete("_ZdlPv");
constinit NextSymbol<void(void*, std::size_t)> next_sized_delete("_ZdlPvm");

void* New(std::size_t bytes) {
  // The library's calls arrive here too, as when its operator new[] calls its operator new.
  if (Caller::CurrentCall() != nullptr && !is_reporting) return next_new(bytes);
  const std::size_t offset = own_bytes.fetch_add(AlignUp(bytes, 16));
  return bytes <= Excess(own_memory.size(), offset) ? &own_memory[offset] : next_new(bytes);
}

bool IsOwn(void* block) { return block >= own_memory.begin() && block < own_memory.end(); }

}  // namespace
}  // namespace heaphammer::check

void* operator new(std::size_t bytes) { return heaphammer::check::New(bytes); }

void operator delete(void* block) noexcept {
  if (!heaphammer::check::IsOwn(block)) heaphammer::check::next_delete(block);
}

void operator delete(void* block, std::size_t bytes) noexcept {
  if (!heaphammer::check::IsOwn(block)) heaphammer::check::next_sized_delete(block, bytes);
}
