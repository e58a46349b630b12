// The C library's allocation functions. A free is noted before the real call and an allocation after it, so no thread's
// use of an address can appear to begin before another's has ended.
#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "harness/record/preload/next.h"
#include "harness/record/preload/notes.h"

namespace heaphammer::record {
namespace {

struct {
  void* (*malloc)(std::size_t);
  void* (*calloc)(std::size_t, std::size_t);
  void* (*realloc)(void*, std::size_t);
  void (*free)(void*);
  int (*posix_memalign)(void**, std::size_t, std::size_t);
  void* (*aligned_alloc)(std::size_t, std::size_t);
  void* (*memalign)(std::size_t, std::size_t);
  void* (*valloc)(std::size_t);
  void* (*pvalloc)(std::size_t);
  OptionalNext reallocarray;
  OptionalNext cfree;
  OptionalNext free_sized;
  OptionalNext free_aligned_sized;
} next;

bool prepared;

template <class Result, class... Parameters, class... Arguments>
Result CallNext(Result (*&function)(Parameters...), Arguments... arguments) {
  if (function == nullptr) [[unlikely]] {
    Prepare();
    // Only dlsym gets here, while Prepare looks for this function. It copes with a null.
    if (function == nullptr) return Result();
  }
  struct Muted {
    ~Muted() { this_thread.muted = before; }
    bool before = std::exchange(this_thread.muted, true);
  } const muted;
  return function(arguments...);
}

template <class... Options>
void FreeThrough(const OptionalNext& function, void* block, Options... options) {
  Prepare();
  if (function.is_foreign()) return function.As<void(void*, Options...)>()(block, options...);
  free(block);
}

}  // namespace

[[gnu::constructor]] void Prepare() {
  if (prepared) return;
  prepared = true;
  FindNext(next.malloc, "malloc");
  FindNext(next.calloc, "calloc");
  FindNext(next.realloc, "realloc");
  FindNext(next.free, "free");
  FindNext(next.posix_memalign, "posix_memalign");
  FindNext(next.aligned_alloc, "aligned_alloc");
  FindNext(next.memalign, "memalign");
  FindNext(next.valloc, "valloc");
  FindNext(next.pvalloc, "pvalloc");
  next.reallocarray = FindNextOrWithdraw("reallocarray");
  // glibc keeps a cfree for old programs, which the loader finds and dlsym does not.
  next.cfree = FindOptionalNext("cfree");
  next.free_sized = FindNextOrWithdraw("free_sized");
  next.free_aligned_sized = FindNextOrWithdraw("free_aligned_sized");
  FindNextOperators();
  // A failed search leaves a message. The first call takes it, and the second frees it.
  while (dlerror() != nullptr) continue;
  Connect();
}

#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t bytes) noexcept {
  return NoteAllocation(NoteKind::kAllocate, CallNext(next.malloc, bytes), bytes);
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return NoteAllocation(NoteKind::kAllocateZeroed, CallNext(next.calloc, count, bytes), count * bytes);
}

void free(void* block) noexcept {
  if (block != nullptr && block != this_thread.deleting) Send(NoteKind::kFree, block);
  CallNext(next.free, block);
}

void* realloc(void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return NoteAllocation(NoteKind::kAllocate, CallNext(next.realloc, block, bytes), bytes);
  Send(NoteKind::kReallocating, block);
  void* const moved = CallNext(next.realloc, block, bytes);
  Send(NoteKind::kReallocated, moved, bytes);
  return moved;
}

void* reallocarray(void* block, std::size_t count, std::size_t bytes) noexcept {
  Prepare();
  if (next.reallocarray.is_foreign()) return next.reallocarray.As<decltype(reallocarray)>()(block, count, bytes);
  std::size_t total = 0;
  if (!__builtin_mul_overflow(count, bytes, &total)) return realloc(block, total);
  errno = ENOMEM;
  return nullptr;
}

int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  const int error = CallNext(next.posix_memalign, block, alignment, bytes);
  if (error == 0) NoteAllocation(NoteKind::kAllocate, *block, bytes, alignment);
  return error;
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return NoteAllocation(NoteKind::kAllocate, CallNext(next.aligned_alloc, alignment, bytes), bytes, alignment);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return NoteAllocation(NoteKind::kAllocate, CallNext(next.memalign, alignment, bytes), bytes, alignment);
}

void* valloc(std::size_t bytes) noexcept {
  return NoteAllocation(NoteKind::kAllocate, CallNext(next.valloc, bytes), bytes, getpagesize());
}

void* pvalloc(std::size_t bytes) noexcept {
  const std::size_t page = getpagesize();
  return NoteAllocation(NoteKind::kAllocate, CallNext(next.pvalloc, bytes), (bytes + page - 1) / page * page, page);
}

void cfree(void* block) noexcept { FreeThrough(next.cfree, block); }
void free_sized(void* block, std::size_t bytes) noexcept { FreeThrough(next.free_sized, block, bytes); }
void free_aligned_sized(void* block, std::size_t alignment, std::size_t bytes) noexcept {
  FreeThrough(next.free_aligned_sized, block, alignment, bytes);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace heaphammer::record
