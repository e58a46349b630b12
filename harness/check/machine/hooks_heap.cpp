// Hooks for the plugin's own memory, and for the ways in which it can end the process.
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "harness/check/machine/hooks.h"

namespace heaphammer::check {
namespace {

using Use = PrivateHeap::Use;

// No real machine would refuse this little, so refusing it would make the plugin fail for the checker's sake.
constexpr std::size_t kPlausibleBytes = std::size_t{1} << 40;

void* Malloc(std::size_t bytes, std::size_t alignment = 16, Use use = Use::kNew) {
  const Address block = PrivateHeap::Allocate(bytes, alignment, use);
  if (block == 0 && bytes < kPlausibleBytes) {
    machine.Fail(Fault::kUnmodelled, "more than 4 GiB of memory outside the region");
  }
  return At(block);
}

void* New(std::size_t bytes, std::size_t alignment = 16) {
  void* const block = Malloc(bytes, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void FreeBlock(const void* code, void* pointer) {
  const Address block = AddressOf(pointer);
  if (block == 0) return;
  if (!PrivateHeap::IsLive(block)) {
    machine.FailAt(AddressOf(code), "free", Fault::kCrash,
                   fmt::format("{} frees {}, which is not a live allocation", ThreadName(machine.self().thread),
                               machine.NameOf(block)));
  }
  // Only the front of a large block, since ThreadSanitizer's cost is by the byte.
  if (const std::size_t bytes = std::min(PrivateHeap::SizeOf(block), kPageBytes); bytes != 0) {
    machine.Access(block, bytes, true, AddressOf(code));
  }
  PrivateHeap::Free(block);
}

[[noreturn]] void End(const void* code, const char* how, std::string_view detail = {}) {
  machine.FailAt(AddressOf(code), how, Fault::kCrash,
                 fmt::format("{} ends the process: {}{}", ThreadName(machine.self().thread), how, detail));
}

}  // namespace

HEAPHAMMER_HOOK(malloc)(std::size_t bytes) { return Malloc(bytes); }
HEAPHAMMER_HOOK(calloc)(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? nullptr : Malloc(bytes, 16, Use::kZeroed);
}
HEAPHAMMER_HOOK(aligned_alloc)(std::size_t alignment, std::size_t bytes) { return Malloc(bytes, alignment); }
HEAPHAMMER_HOOK(memalign)(std::size_t alignment, std::size_t bytes) { return Malloc(bytes, alignment); }
HEAPHAMMER_HOOK(posix_memalign)(void** block, std::size_t alignment, std::size_t bytes) {
  return (*block = Malloc(bytes, alignment)) == nullptr ? ENOMEM : 0;
}
HEAPHAMMER_HOOK(realloc)(void* old, std::size_t bytes) {
  void* const block = Malloc(bytes);
  if (block == nullptr) return block;
  if (PrivateHeap::IsLive(AddressOf(old)))
    std::memcpy(block, old, std::min(bytes, PrivateHeap::SizeOf(AddressOf(old))));
  FreeBlock(HEAPHAMMER_CALLER, old);
  return block;
}
HEAPHAMMER_HOOK(free)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }

// Every form of new and delete, for objects ("nw", "dl") or for arrays ("na", "da").
#define HEAPHAMMER_OPERATOR_HOOKS(make, drop)                                                               \
  HEAPHAMMER_HOOK(_Z##make##m)(std::size_t bytes) { return New(bytes); }                                    \
  HEAPHAMMER_HOOK(_Z##make##mSt11align_val_t)(std::size_t bytes, std::size_t to) { return New(bytes, to); } \
  HEAPHAMMER_HOOK(_Z##make##mRKSt9nothrow_t)(std::size_t bytes) { return Malloc(bytes); }                   \
  HEAPHAMMER_HOOK(_Z##make##mSt11align_val_tRKSt9nothrow_t)(std::size_t bytes, std::size_t to) {            \
    return Malloc(bytes, to);                                                                               \
  }                                                                                                         \
  HEAPHAMMER_HOOK(_Z##drop##Pv)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }                       \
  HEAPHAMMER_HOOK(_Z##drop##Pvm)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }                      \
  HEAPHAMMER_HOOK(_Z##drop##PvSt11align_val_t)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }        \
  HEAPHAMMER_HOOK(_Z##drop##PvmSt11align_val_t)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }       \
  HEAPHAMMER_HOOK(_Z##drop##PvRKSt9nothrow_t)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }         \
  HEAPHAMMER_HOOK(_Z##drop##PvSt11align_val_tRKSt9nothrow_t)(void* block) { FreeBlock(HEAPHAMMER_CALLER, block); }

HEAPHAMMER_OPERATOR_HOOKS(nw, dl)
HEAPHAMMER_OPERATOR_HOOKS(na, da)

HEAPHAMMER_HOOK(mmap)(void* /*hint*/, std::size_t bytes, int /*protection*/, int flags) {
  if ((flags & (MAP_ANONYMOUS | MAP_FIXED)) != MAP_ANONYMOUS) {
    machine.Fail(Fault::kUnmodelled, "mmap of a file or at a fixed address");
  }
  void* const pages = bytes < kPlausibleBytes ? Malloc(AlignUp(bytes, kPageBytes), kPageBytes, Use::kZeroed) : nullptr;
  return pages != nullptr ? pages : MAP_FAILED;
}
HEAPHAMMER_HOOK(munmap)() { return 0; }
HEAPHAMMER_HOOK(mprotect)() { machine.Fail(Fault::kUnmodelled, "mprotect"); }
HEAPHAMMER_HOOK(madvise)(void* pages, std::size_t bytes, int advice) {
  if (AddressOf(pages) % kPageBytes != 0) return (errno = EINVAL, -1);
  if (bytes != 0 && (advice == MADV_DONTNEED || advice == MADV_FREE)) {
    machine.Access(AddressOf(pages), AlignUp(bytes, kPageBytes), true, AddressOf(HEAPHAMMER_CALLER));
    std::memset(pages, 0, AlignUp(bytes, kPageBytes));
  }
  return 0;
}

// The process never ends in an orderly way, so static destructors never run.
HEAPHAMMER_HOOK(__cxa_atexit)() { return 0; }
HEAPHAMMER_HOOK(atexit)() { return 0; }

HEAPHAMMER_HOOK(abort)() { End(HEAPHAMMER_CALLER, "abort"); }
HEAPHAMMER_HOOK(exit)() { End(HEAPHAMMER_CALLER, "exit"); }
HEAPHAMMER_HOOK(_exit)() { End(HEAPHAMMER_CALLER, "_exit"); }
HEAPHAMMER_HOOK(_Exit)() { End(HEAPHAMMER_CALLER, "_Exit"); }
HEAPHAMMER_HOOK(quick_exit)() { End(HEAPHAMMER_CALLER, "quick_exit"); }
HEAPHAMMER_HOOK(raise)() { End(HEAPHAMMER_CALLER, "raise"); }
HEAPHAMMER_HOOK(_ZSt9terminatev)() { End(HEAPHAMMER_CALLER, "std::terminate"); }
HEAPHAMMER_HOOK(__assert_fail)(const char* condition) {
  End(HEAPHAMMER_CALLER, "assert", fmt::format("({}) fails", condition));
}

}  // namespace heaphammer::check
