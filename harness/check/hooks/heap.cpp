// Stand-ins for malloc, new and their kin, where the subject does not define them itself.
#include <fmt/core.h>

#include <cstring>
#include <new>

#include "harness/check/hooks/hook.h"

namespace heaphammer::check {
namespace {

using Use = PrivateHeap::Use;

// A real machine may well grant this much, so refusing it would make the subject fail for the checker's sake.
constexpr std::size_t kPlausibleBytes = std::size_t{1} << 40;
constexpr std::size_t kUsualAlignment = 16;

void* Malloc(std::size_t bytes, std::size_t alignment = kUsualAlignment, Use use = Use::kNew) {
  const Address block = PrivateHeap::Allocate(bytes, alignment, use);
  if (block == 0 && bytes < kPlausibleBytes) {
    FailUnmodelled(CallSite(), "more than 4 GiB from new and malloc in one execution. Take large tables from mmap");
  }
  if (block == 0) errno = ENOMEM;
  return At(block);
}

void* MallocAligned(std::size_t alignment, std::size_t bytes) {
  return alignment <= kPlausibleBytes ? Malloc(bytes, std::bit_ceil(alignment)) : (errno = EINVAL, nullptr);
}

void* New(std::size_t bytes, std::size_t alignment = kUsualAlignment) {
  void* const block = Malloc(bytes, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

std::size_t SizeOfLiveBlock(Address block, Site site) {
  if (PrivateHeap::IsLive(block)) return PrivateHeap::SizeOf(block);
  machine.FailAt(
      site, "free", Fault::kCrash,
      fmt::format("{} frees {}, which is not a live allocation", ThreadName(scheduler.self().thread), NameOf(block)));
}

void FreeBlock(void* pointer, bool is_operator = true) {
  const Address block = AddressOf(pointer);
  // What libstdc++'s own code allocates, for a stream or an exception, is in the worker's heap. It stays there.
  if (block == 0 || (!IsInSpace(block) && is_operator)) return;
  const Site site = CallSite();
  const std::size_t bytes = SizeOfLiveBlock(block, site);
  // Freeing conflicts with every use. Of a large block, only the pages that were ever used need a look.
  const Address first_page = AlignUp(block + 1, kPageBytes);
  const Address last_page = AlignDown(block + bytes, kPageBytes);
  if (first_page < last_page) {
    Write(pointer, first_page - block, site);
    GiveUpPages(first_page, last_page, site);
    Write(At(last_page), block + bytes - last_page, site);
  } else {
    Write(pointer, bytes, site);
  }
  PrivateHeap::Free(block);
}

void* Reallocate(void* old, std::size_t bytes) {
  const Site site = CallSite();
  void* const block = old != nullptr && bytes == 0 ? nullptr : Malloc(bytes);
  if (old == nullptr || (block == nullptr && bytes != 0)) return block;
  if (const std::size_t kept = std::min(bytes, SizeOfLiveBlock(AddressOf(old), site)); kept != 0) {
    Write(block, kept, site);
    std::memcpy(block, old, kept);
  }
  FreeBlock(old);
  return block;
}

std::size_t Product(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

char* Duplicate(const char* text, std::size_t length) {
  Read(text, length, CallSite());
  auto* const copy = static_cast<char*>(Malloc(length + 1));
  Write(copy, length + 1, CallSite());
  std::memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

}  // namespace

HEAPHAMMER_STAND_IN(malloc)(std::size_t bytes) { return Malloc(bytes); }
HEAPHAMMER_STAND_IN(calloc)(std::size_t count, std::size_t size) {
  return Malloc(Product(count, size), kUsualAlignment, Use::kZeroed);
}
HEAPHAMMER_STAND_IN(realloc)(void* old, std::size_t bytes) { return Reallocate(old, bytes); }
HEAPHAMMER_STAND_IN(reallocarray)(void* old, std::size_t count, std::size_t size) {
  return Reallocate(old, Product(count, size));
}
HEAPHAMMER_STAND_IN(aligned_alloc)(std::size_t alignment, std::size_t bytes) { return MallocAligned(alignment, bytes); }
HEAPHAMMER_STAND_IN(memalign)(std::size_t alignment, std::size_t bytes) { return MallocAligned(alignment, bytes); }
HEAPHAMMER_STAND_IN(valloc)(std::size_t bytes) { return Malloc(bytes, kPageBytes); }
HEAPHAMMER_STAND_IN(posix_memalign)(void** result, std::size_t alignment, std::size_t bytes) {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* const block = Malloc(bytes, alignment);
  if (block != nullptr) Put(result, block);
  return block == nullptr ? ENOMEM : 0;
}
HEAPHAMMER_STAND_IN(malloc_usable_size)(void* block) {
  return block == nullptr ? 0 : SizeOfLiveBlock(AddressOf(block), CallSite());
}
HEAPHAMMER_STAND_IN(free)(void* block) { FreeBlock(block, /*is_operator=*/false); }
HEAPHAMMER_STAND_IN(strdup)(const char* text) { return Duplicate(text, std::strlen(text)); }
HEAPHAMMER_STAND_IN(strndup)(const char* text, std::size_t most) { return Duplicate(text, strnlen(text, most)); }

// Every form of new and delete, for objects ("nw", "dl") or for arrays ("na", "da").
#define HEAPHAMMER_OPERATOR_STAND_INS(make, drop)                                                               \
  HEAPHAMMER_STAND_IN(_Z##make##m)(std::size_t bytes) { return New(bytes); }                                    \
  HEAPHAMMER_STAND_IN(_Z##make##mSt11align_val_t)(std::size_t bytes, std::size_t to) { return New(bytes, to); } \
  HEAPHAMMER_STAND_IN(_Z##make##mRKSt9nothrow_t)(std::size_t bytes) { return Malloc(bytes); }                   \
  HEAPHAMMER_STAND_IN(_Z##make##mSt11align_val_tRKSt9nothrow_t)(std::size_t bytes, std::size_t to) {            \
    return Malloc(bytes, to);                                                                                   \
  }                                                                                                             \
  HEAPHAMMER_STAND_IN(_Z##drop##Pv)(void* block) { FreeBlock(block); }                                          \
  HEAPHAMMER_STAND_IN(_Z##drop##Pvm)(void* block) { FreeBlock(block); }                                         \
  HEAPHAMMER_STAND_IN(_Z##drop##PvSt11align_val_t)(void* block) { FreeBlock(block); }                           \
  HEAPHAMMER_STAND_IN(_Z##drop##PvmSt11align_val_t)(void* block) { FreeBlock(block); }                          \
  HEAPHAMMER_STAND_IN(_Z##drop##PvRKSt9nothrow_t)(void* block) { FreeBlock(block); }                            \
  HEAPHAMMER_STAND_IN(_Z##drop##PvSt11align_val_tRKSt9nothrow_t)(void* block) { FreeBlock(block); }

HEAPHAMMER_OPERATOR_STAND_INS(nw, dl)
HEAPHAMMER_OPERATOR_STAND_INS(na, da)

}  // namespace heaphammer::check
