// This program's mmap and sbrk, which a preloaded malloc finds before libc's. With HEAPHAMMER_HUGE_PAGES=1 they give it
// transparent huge pages. They may be called before main, and from within malloc.
//
// Advice alone is not enough: the kernel gives a huge page only if all of it is mapped at the first touch, and many
// mallocs grow by less. So small requests are cut from a larger mapping.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <mutex>

#include "allocators/platform/range.h"
#include "harness/measure/huge_pages.h"

extern "C" void* __sbrk(std::intptr_t increment);  // NOLINT(bugprone-reserved-identifier): libc's own name for it.

namespace heaphammer {
namespace {

constexpr std::size_t kPoolBytes = 64 * kMiB;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kPlainFlags = MAP_PRIVATE | MAP_ANONYMOUS;

std::mutex growth_mutex;
Range mapping_pool;
Range spare_break;  // From the break that the malloc sees to the kernel's.

bool HugePagesWanted() {
  const char* choice = std::getenv(kHugePagesVariable);
  return choice != nullptr && *choice == '1';
}

// Null until the program's constructors run. Libraries that are opened later come after it in the loader's list.
const link_map* const volatile last_at_start = [] {
  const link_map* object = _r_debug.r_map;
  while (object->l_next != nullptr) object = object->l_next;
  return object;
}();

// The malloc was there from the start. oneTBB opens an allocator of its own later, whose pages are not the malloc's to
// pay for, and nor are the program's. Unlike dladdr, _dl_find_object takes no lock.
bool MayBeTheMalloc(void* caller) {
  dl_find_object found{};
  if (last_at_start == nullptr || _dl_find_object(caller, &found) != 0) return true;
  for (const link_map* object = last_at_start; object->l_prev != nullptr; object = object->l_prev) {
    if (object == found.dlfo_link_map) return true;
  }
  return false;
}

void* KernelMap(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
}

void* MapHuge(void* address, std::size_t bytes, int protection, int flags) {
  void* const mapped = KernelMap(address, bytes, protection, flags, -1, 0);
  if (mapped != MAP_FAILED) madvise(mapped, bytes, MADV_HUGEPAGE);
  return mapped;
}

void* CutFromPool(std::size_t bytes) {
  const std::lock_guard lock(growth_mutex);
  if (mapping_pool.size() < bytes) {
    auto* const fresh = static_cast<std::byte*>(MapHuge(nullptr, kPoolBytes, kReadWrite, kPlainFlags | MAP_NORESERVE));
    if (fresh == MAP_FAILED) return MAP_FAILED;
    if (!mapping_pool.empty()) munmap(mapping_pool.begin, mapping_pool.size());
    mapping_pool = {AlignUp(fresh, kHugePageBytes), fresh + kPoolBytes};
  }
  return mapping_pool.Cut(bytes);
}

void* Map(void* caller, void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  const int kind = flags & ~MAP_NORESERVE;
  if ((kind & ~MAP_FIXED) != kPlainFlags || !HugePagesWanted() || !MayBeTheMalloc(caller))
    return KernelMap(address, bytes, protection, flags, file, offset);
  // Smaller mappings are mostly tables, of which a malloc touches little.
  const bool pooled = address == nullptr && kind == kPlainFlags && protection == kReadWrite && bytes >= 64 * kKiB &&
                      bytes < kPoolBytes / 4;
  return pooled ? CutFromPool(AlignUp(bytes, kPageBytes)) : MapHuge(address, bytes, protection, flags);
}

void* MoveBreak(std::intptr_t increment) {
  if (!HugePagesWanted()) return __sbrk(increment);
  const std::lock_guard lock(growth_mutex);
  auto* const real = static_cast<std::byte*>(__sbrk(0));
  if (spare_break.end != real) spare_break = {real, real};
  std::byte* const old = spare_break.begin;
  // Shrinking is exact, so that what is grown again is zero.
  std::byte* const end = increment > 0   ? AlignUp(old + increment, kHugePageBytes)
                         : increment < 0 ? old + increment
                                         : real;
  if (__sbrk(end - real) == MAP_FAILED) return MAP_FAILED;
  if (end > real) madvise(AlignUp(real, kPageBytes), end - AlignUp(real, kPageBytes), MADV_HUGEPAGE);
  spare_break = {old + increment, end};
  return old;
}

}  // namespace
}  // namespace heaphammer

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names for them are reserved.
extern "C" void* mmap(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  return heaphammer::Map(__builtin_return_address(0), address, bytes, protection, flags, file, offset);
}
extern "C" void* mmap64(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  return heaphammer::Map(__builtin_return_address(0), address, bytes, protection, flags, file, offset);
}
extern "C" void* sbrk(std::intptr_t increment) noexcept { return heaphammer::MoveBreak(increment); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
