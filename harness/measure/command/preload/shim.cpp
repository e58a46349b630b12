// The C library's allocation functions, served by a plugin. A block outside the plugin's region is the C library's.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "harness/measure/command/preload/block_header.h"
#include "harness/measure/command/preload/plugin_host.h"

namespace heaphammer::command {
namespace {

// No malloc could serve this much, so a refusal says nothing of the plugin or its region.
constexpr std::size_t kImpossibleBytes = std::size_t{1} << 47;
// From this size, calloc has the kernel zero whole pages when they are first touched, as a malloc's does.
constexpr std::size_t kLazilyZeroedBytes = 1 << 20;
// A block that realloc moves grows by at least an eighth, or a loop that adds a byte at a time would be quadratic.
constexpr std::size_t kLeastGrowthDivisor = 8;

// The functions that the shim replaces.
struct Replaced {
  decltype(&::memalign) memalign;
  decltype(&::free) free;
  decltype(&::malloc_usable_size) usable_size;
  int (*at_exit)(void (*)(void*), void*, void*);
  int (*at_thread_exit)(void (*)(void*), void*, void*);
};

// The first call comes before a second thread, since starting one allocates. It finds them all, because after a failed
// search dlsym calls free, and so could not be used to find free.
[[gnu::noinline]] const Replaced& Next() {
  static constinit Replaced next = {};
  const auto find = []<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  };
  if (next.memalign == nullptr) {
    find(next.memalign, "memalign");
    find(next.free, "free");
    find(next.usable_size, "malloc_usable_size");
    find(next.at_exit, "__cxa_atexit");
    find(next.at_thread_exit, "__cxa_thread_atexit_impl");
  }
  return next;
}

bool IsPlugins(const void* block) { return IsSoundBlock(block, 0, host.region); }

[[gnu::cold]] void* Fail(int error) {
  errno = error;
  return nullptr;
}

[[gnu::cold, gnu::noinline]] void* Reject(const void* outer, std::size_t bytes) {
  if (outer != nullptr) {
    GiveUp({.kind = Notice::Kind::kBadBlock,
            .text = "hh_allocate returned a block that is not 8-aligned or not within its region"});
  }
  static constinit std::atomic_flag has_told;
  if (!has_told.test_and_set()) Tell({.kind = Notice::Kind::kRefused, .number = bytes});
  return Fail(ENOMEM);
}

// `alignment` is a power of two from kMallocAlignment.
[[gnu::always_inline]] inline void* Allocate(std::size_t bytes, std::size_t alignment = kMallocAlignment) {
  if ((bytes | alignment) >= kImpossibleBytes) [[unlikely]] {
    return Fail(ENOMEM);
  }
  AttachedThread* const thread = Enter();
  if (thread == nullptr) [[unlikely]] {
    return Next().memalign(alignment, bytes);
  }
  const std::size_t outer_bytes = OuterBytes(bytes, alignment);
  auto* const outer = static_cast<std::byte*>(host.plugin.allocate(thread->handle, outer_bytes));
  Leave(*thread);
  if (!IsSoundBlock(outer, outer_bytes, host.region)) [[unlikely]] {
    return Reject(outer, bytes);
  }
  return Enclose({outer, outer + outer_bytes}, alignment);
}

[[gnu::always_inline]] inline void Free(void* block) {
  if (!IsPlugins(block)) [[unlikely]] {
    if (block != nullptr) Next().free(block);
    return;
  }
  AttachedThread* const thread = Enter();
  if (thread == nullptr) [[unlikely]] {
    return ReleaseLater(block);
  }
  const Range outer = OuterOf(block);
  host.plugin.release(thread->handle, outer.begin, outer.size());
  Leave(*thread);
}

void* AllocateAligned(std::size_t alignment, std::size_t bytes) {
  return std::has_single_bit(alignment) ? Allocate(bytes, std::max(alignment, kMallocAlignment)) : Fail(EINVAL);
}

std::size_t UsableBytes(void* block) { return IsPlugins(block) ? UsableBytesOf(block) : Next().usable_size(block); }

void Zero(std::byte* block, std::size_t bytes) {
  if (bytes >= kLazilyZeroedBytes) {
    const std::size_t page_bytes = getpagesize();
    std::byte* const pages = AlignUp(block, page_bytes);
    const std::size_t whole_bytes = AlignDown(Range{pages, block + bytes}.size(), page_bytes);
    if (madvise(pages, whole_bytes, MADV_DONTNEED) == 0) {
      std::fill(block, pages, std::byte{});
      std::fill(pages + whole_bytes, block + bytes, std::byte{});
      return;
    }
  }
  std::memset(block, 0, bytes);
}

void* Reallocate(void* block, std::size_t bytes) {
  if (block == nullptr) return Allocate(bytes);
  if (bytes == 0) {
    Free(block);
    return nullptr;
  }
  const std::size_t usable = UsableBytes(block);
  if (bytes <= usable && bytes + kMallocAlignment >= usable / 2) return block;
  void* const moved = Allocate(bytes > usable ? std::max(bytes, usable + usable / kLeastGrowthDivisor) : bytes);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, std::min(bytes, usable));
  Free(block);
  return moved;
}

// It saturates, at a size that is refused.
std::size_t Product(std::size_t count, std::size_t bytes) {
  std::size_t total = 0;
  return __builtin_mul_overflow(count, bytes, &total) ? SIZE_MAX : total;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t bytes) noexcept { return Allocate(bytes); }
void free(void* block) noexcept { Free(block); }
void cfree(void* block) noexcept { Free(block); }
void free_sized(void* block, std::size_t /*bytes*/) noexcept { Free(block); }
void free_aligned_sized(void* block, std::size_t /*alignment*/, std::size_t /*bytes*/) noexcept { Free(block); }
std::size_t malloc_usable_size(void* block) noexcept { return UsableBytes(block); }

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  void* const block = Allocate(Product(count, bytes));
  if (block != nullptr) Zero(static_cast<std::byte*>(block), count * bytes);
  return block;
}

void* realloc(void* block, std::size_t bytes) noexcept { return Reallocate(block, bytes); }

void* reallocarray(void* block, std::size_t count, std::size_t bytes) noexcept {
  return Reallocate(block, Product(count, bytes));
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept { return AllocateAligned(alignment, bytes); }

// As glibc's does, it rounds the alignment up to a power of two.
void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return AllocateAligned(std::bit_ceil(std::min(alignment, kImpossibleBytes)), bytes);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  const int error = errno;
  void* const aligned = AllocateAligned(alignment, bytes);
  errno = error;
  if (aligned == nullptr) return ENOMEM;
  *block = aligned;
  return 0;
}

void* valloc(std::size_t bytes) noexcept { return AllocateAligned(getpagesize(), bytes); }

void* pvalloc(std::size_t bytes) noexcept {
  return AllocateAligned(getpagesize(), AlignUp(std::min(bytes, kImpossibleBytes), getpagesize()));
}

// A program allocates to its last moment, so the plugin's statics are never destroyed, and its thread-locals only after
// the thread has detached.

int __cxa_atexit(void (*destructor)(void*), void* object, void* library) {
  return IsInPlugin() ? 0 : Next().at_exit(destructor, object, library);
}

int __cxa_thread_atexit_impl(void (*destructor)(void*), void* object, void* library) {
  if (!IsInPlugin()) return Next().at_thread_exit(destructor, object, library);
  DestroyAfterDetach(destructor, object);
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace heaphammer::command
