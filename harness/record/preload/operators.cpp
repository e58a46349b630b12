// Operator new and delete. Each calls the one that it hides, which keeps new-handlers, exceptions and a library's
// replacements working. Only the operators of jemalloc and its like are noted here, since they may bypass malloc and
// free. Any other is a client of malloc, whose blocks need not be the ones that it returns.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "harness/record/preload/next.h"
#include "harness/record/preload/notes.h"

namespace heaphammer::record {
namespace {

// The mangled names, in the order of the definitions below.
constexpr std::array kOperatorSymbols = {
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
    "_ZdlPvRKSt9nothrow_t",
    "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t",
    "_ZdaPvSt11align_val_t",
    "_ZdlPvmSt11align_val_t",
    "_ZdaPvmSt11align_val_t",
    "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPvSt11align_val_tRKSt9nothrow_t",
};

// One without a function has been withdrawn. It can still be called through a weak reference that was bound before.
std::array<OptionalNext, kOperatorSymbols.size()> next_operators;

std::size_t AlignmentIn(std::align_val_t alignment) { return static_cast<std::size_t>(alignment); }
std::size_t AlignmentIn(const std::nothrow_t* /*tag*/) { return 0; }

// A reference is passed on as the pointer that it is.
template <class... Options>
void* New(std::size_t index, std::size_t bytes, Options... options) {
  Prepare();
  const std::size_t alignment = (AlignmentIn(options) + ... + 0);
  const OptionalNext& hidden = next_operators[index];
  auto* const function = hidden.As<void*(std::size_t, Options...)>();
  if (hidden.is_foreign()) return function(bytes, options...);
  if (function == nullptr) {
    void* const block = memalign(std::max(alignment, alignof(std::max_align_t)), bytes);
    if (block == nullptr && !(std::is_pointer_v<Options> || ...)) std::abort();
    return block;
  }
  this_thread.allocated = nullptr;
  void* const block = function(bytes, options...);
  return this_thread.allocated != nullptr ? block : NoteAllocation(NoteKind::kAllocate, block, bytes, alignment);
}

template <class... Options>
void Delete(std::size_t index, void* block, Options... options) {
  Prepare();
  const OptionalNext& hidden = next_operators[index];
  auto* const function = hidden.As<void(void*, Options...)>();
  if (hidden.is_foreign()) return function(block, options...);
  if (function == nullptr) return std::free(block);
  if (block != nullptr && block != this_thread.deleting) Send(NoteKind::kFree, block);
  const void* const outer = std::exchange(this_thread.deleting, block);
  function(block, options...);
  this_thread.deleting = outer;
}

}  // namespace

void FindNextOperators() {
  for (std::size_t index = 0; index < kOperatorSymbols.size(); ++index) {
    next_operators[index] = FindNextOrWithdraw(kOperatorSymbols[index]);
  }
}

}  // namespace heaphammer::record

using heaphammer::record::Delete;
using heaphammer::record::New;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t bytes) { return New(0, bytes); }
void* operator new[](size_t bytes) { return New(1, bytes); }
void* operator new(size_t bytes, const nothrow_t& tag) noexcept { return New(2, bytes, &tag); }
void* operator new[](size_t bytes, const nothrow_t& tag) noexcept { return New(3, bytes, &tag); }
void* operator new(size_t bytes, align_val_t align) { return New(4, bytes, align); }
void* operator new[](size_t bytes, align_val_t align) { return New(5, bytes, align); }
void* operator new(size_t bytes, align_val_t align, const nothrow_t& tag) noexcept {
  return New(6, bytes, align, &tag);
}
void* operator new[](size_t bytes, align_val_t align, const nothrow_t& tag) noexcept {
  return New(7, bytes, align, &tag);
}

void operator delete(void* block) noexcept { Delete(8, block); }
void operator delete[](void* block) noexcept { Delete(9, block); }
void operator delete(void* block, size_t bytes) noexcept { Delete(10, block, bytes); }
void operator delete[](void* block, size_t bytes) noexcept { Delete(11, block, bytes); }
void operator delete(void* block, const nothrow_t& tag) noexcept { Delete(12, block, &tag); }
void operator delete[](void* block, const nothrow_t& tag) noexcept { Delete(13, block, &tag); }
void operator delete(void* block, align_val_t align) noexcept { Delete(14, block, align); }
void operator delete[](void* block, align_val_t align) noexcept { Delete(15, block, align); }
void operator delete(void* block, size_t bytes, align_val_t align) noexcept { Delete(16, block, bytes, align); }
void operator delete[](void* block, size_t bytes, align_val_t align) noexcept { Delete(17, block, bytes, align); }
void operator delete(void* block, align_val_t align, const nothrow_t& tag) noexcept { Delete(18, block, align, &tag); }
void operator delete[](void* block, align_val_t align, const nothrow_t& tag) noexcept {
  Delete(19, block, align, &tag);
}
