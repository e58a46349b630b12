#include "allocators/platform/reservation.h"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "allocators/platform/assert.h"

namespace heaphammer {
namespace {

constexpr int kProtection = PROT_READ | PROT_WRITE;
constexpr int kMappingFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

Reservation::Reservation(std::size_t bytes, Pages pages) {
  const std::size_t mapped_bytes = AlignUp(bytes, kHugePageBytes) + kHugePageBytes;
  void* const mapped = mmap(nullptr, mapped_bytes, kProtection, kMappingFlags, -1, 0);
  if (mapped == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve " + FormatSize(bytes) + " of addresses");
  }
  mapping_ = {static_cast<std::byte*>(mapped), static_cast<std::byte*>(mapped) + mapped_bytes};
  range_.begin = AlignUp(mapping_.begin, kHugePageBytes);
  range_.end = range_.begin + bytes;
  // Only advice: a kernel without huge pages refuses it, and all else still works.
  madvise(mapped, mapped_bytes, pages == Pages::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Reservation::~Reservation() { munmap(mapping_.begin, mapping_.size()); }

void GiveBack(Range pages) { madvise(pages.begin, pages.size(), MADV_DONTNEED); }

bool Populate(Range pages) { return madvise(pages.begin, pages.size(), MADV_POPULATE_WRITE) == 0; }

bool IsResident(std::byte* page) {
  unsigned char flags = 0;
  return mincore(page, kPageBytes, &flags) == 0 && (flags & 1) != 0;
}

bool MoveHugePage(std::byte* from, std::byte* to) {
  if (mremap(from, kHugePageBytes, kHugePageBytes, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to) !=
      MAP_FAILED) {
    return true;
  }
  // The kernel unmaps `to` before the last of the steps that can fail.
  if (mmap(to, kHugePageBytes, kProtection, kMappingFlags | MAP_FIXED_NOREPLACE, -1, 0) == to) {
    madvise(to, kHugePageBytes, MADV_HUGEPAGE);
  } else if (errno != EEXIST) {
    Die("the kernel unmapped a page of the heap and will not map it again; vm.max_map_count may be too low");
  }
  return false;
}

void Forbid(Range pages) {
  if (mprotect(pages.begin, pages.size(), PROT_NONE) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a guard page");
  }
}

}  // namespace heaphammer
