// Operator new and delete. Each calls the one that it hides, which keeps new-handlers, exceptions and the program's own
// replacements working. The C++ library's operators call malloc and free, while those of jemalloc and its like do not;
// either way a block is noted once.
#include <malloc.h>

#include <array>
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

// Null in a C program, which may still load C++ code later.
std::array<void*, kOperatorSymbols.size()> next_operators;

// The operator of a C++ library that was loaded privately, where RTLD_NEXT does not look.
void* FindPrivateOperator(const char* symbol) {
  for (const char* name : {"libstdc++.so.6", "libc++.so.1"}) {
    if (void* const library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return dlsym(library, symbol);
  }
  return nullptr;
}

std::size_t AlignmentIn(std::align_val_t alignment) { return static_cast<std::size_t>(alignment); }
std::size_t AlignmentIn(const std::nothrow_t* /*tag*/) { return 0; }

// A reference is passed on as the pointer that it is.
template <class... Options>
void* New(std::size_t index, std::size_t bytes, Options... options) {
  Prepare();
  std::size_t alignment = (AlignmentIn(options) + ... + 0);
  void* function = next_operators[index];
  if (function == nullptr) {
    if (void* const block = alignment == 0 ? std::malloc(bytes) : memalign(alignment, bytes)) return block;
    function = FindPrivateOperator(kOperatorSymbols[index]);
    if (function == nullptr && (std::is_pointer_v<Options> || ...)) return nullptr;
    if (function == nullptr) std::abort();
  }
  this_thread.allocated = nullptr;
  void* const block = reinterpret_cast<void* (*)(std::size_t, Options...)>(function)(bytes, options...);
  return this_thread.allocated != nullptr ? block : NoteAllocation(NoteKind::kAllocate, block, bytes, alignment);
}

template <class... Options>
void Delete(std::size_t index, void* block, Options... options) {
  void* const function = next_operators[index];
  if (function == nullptr) return std::free(block);
  if (block != nullptr && block != this_thread.deleting) Send(NoteKind::kFree, block);
  const void* const outer = std::exchange(this_thread.deleting, block);
  reinterpret_cast<void (*)(void*, Options...)>(function)(block, options...);
  this_thread.deleting = outer;
}

}  // namespace

void FindNextOperators() {
  for (std::size_t index = 0; index < kOperatorSymbols.size(); ++index) {
    FindNext(next_operators[index], kOperatorSymbols[index]);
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
