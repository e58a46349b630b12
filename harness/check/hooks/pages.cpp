#include "harness/check/hooks/pages.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "harness/check/machine/mappings.h"

namespace heaphammer::check {
namespace {

constexpr int kAllRights = PROT_READ | PROT_WRITE | PROT_EXEC;
// Linux's default heuristic refuses a writable mapping larger than the machine's memory, unless it has MAP_NORESERVE.
constexpr std::size_t kMachineBytes = 64 * kGiB;
// No real process has more addresses than this.
constexpr std::size_t kUserBytes = std::size_t{1} << 47;

void Report(const char* name, Address address, std::size_t bytes) {
  machine.RecordStep(nullptr, {Touch::Kind::kChanges, BaseOf(Area::kMappingList)});
  if (!event_log.is_on) return;
  event_log.Append({.kind = Event::Kind::kOther, .site = scheduler.self().site},
                   address == 0 ? fmt::format("{} of {} bytes fails", name, bytes)
                                : fmt::format("{} {}, {} bytes", name, NameOf(address), bytes));
}

void* FailToMap(const char* name, std::size_t bytes, int error) {
  Report(name, 0, bytes);
  errno = error;
  return MAP_FAILED;
}

bool IsRefused() {
  std::uint64_t& refusals = Process::Get().refusals;
  if (refusals == 0) return false;
  --Edit(refusals);
  return true;
}

bool IsOwnRange(Address begin, std::size_t bytes) {
  return begin >= kMappedBase && begin <= kSpaceEnd && bytes <= kSpaceEnd - begin;
}

// A subject may also protect and discard its region, its variables and what it has from new.
bool IsChangeable(Address begin, std::size_t bytes) {
  return IsInSpace(begin) && bytes <= kSpaceEnd - begin && !IsIn(Area::kStacks, begin);
}

// Unmapped memory is kept zeroed, so that mapping it costs nothing. The kernel's lock orders this before the next
// mapping.
void Unmap(Address begin, Address end, Site site) {
  GiveUpPages(begin, end, site);
  memory.Zero(begin, end);
  Release(At(BaseOf(Area::kMappingList)));
  mappings::Unmap(begin, end);
}

// Returns 0 if the range is too large for any process.
Address Place(Address hint, std::size_t bytes, Site site) {
  // Linux grants a hint that is free. One outside the space at least keeps its alignment.
  if (hint != 0 && !IsInSpace(hint)) hint = kMappedBase + hint % (kSpaceBytes / 4);
  if (IsOwnRange(hint, bytes) && mappings::AreAllFree(hint, hint + bytes)) return hint;
  const Address begin = mappings::FindRoom(bytes);
  if (begin == 0 && bytes < kUserBytes) {
    FailUnmodelled(site, fmt::format("mappings of more than {} in all. Configure it to reserve less",
                                     FormatSize(kSpaceEnd - kMappedBase)));
  }
  return begin;
}

void* Map(Address begin, std::size_t bytes, int protection, const char* name) {
  Acquire(At(BaseOf(Area::kMappingList)));
  mappings::Map(begin, begin + bytes, protection & kAllRights);
  Report(name, begin, bytes);
  return At(begin);
}

void* Remap(Site site, Address old, std::size_t old_bytes, std::size_t bytes, int flags, Address wanted) {
  scheduler.Arrive(site);
  if ((flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)) != 0) FailUnmodelled(site, "mremap with MREMAP_DONTUNMAP");
  old_bytes = AlignUp(old_bytes, kPageBytes);
  bytes = AlignUp(bytes, kPageBytes);
  const bool is_fixed = (flags & MREMAP_FIXED) != 0;
  if (old % kPageBytes != 0 || old_bytes == 0 || bytes == 0 || flags == MREMAP_FIXED ||
      (is_fixed && (wanted % kPageBytes != 0 || (wanted < old + old_bytes && old < wanted + bytes)))) {
    return FailToMap("mremap", bytes, EINVAL);
  }
  const mappings::Mapping* const mapping = IsOwnRange(old, old_bytes) ? mappings::Find(old) : nullptr;
  if (mapping == nullptr || old + std::min(old_bytes, bytes) > mapping->end) return FailToMap("mremap", bytes, EFAULT);
  const int protection = mapping->protection;
  if (bytes > old_bytes && (bytes - old_bytes > kMachineBytes || IsRefused()))
    return FailToMap("mremap", bytes, ENOMEM);

  if (!is_fixed &&
      (bytes <= old_bytes || (IsOwnRange(old, bytes) && mappings::AreAllFree(old + old_bytes, old + bytes)))) {
    if (bytes < old_bytes) Unmap(old + bytes, old + old_bytes, site);
    return Map(old, bytes, protection, "mremap");
  }
  if (is_fixed && !IsOwnRange(wanted, bytes)) FailUnmodelled(site, "mremap to an address that mmap did not give");
  const Address begin = is_fixed ? wanted : flags != 0 ? Place(0, bytes, site) : 0;
  if (begin == 0) return FailToMap("mremap", bytes, ENOMEM);
  if (is_fixed) Unmap(begin, begin + bytes, site);
  std::vector<Address> pages;
  memory.ForEachWrittenPage(old, old + std::min(old_bytes, bytes), [&](Address page) { pages.push_back(page); });
  for (const Address page : pages) {
    memory.Save(begin + page - old, kPageBytes);
    std::memcpy(At(begin + page - old), At(page), kPageBytes);
  }
  Unmap(old, old + old_bytes, site);
  return Map(begin, bytes, protection, "mremap");
}

// What a call that takes a range of pages must return, if the range is a bad one.
int ErrorOfRange(Address begin, std::size_t bytes) {
  if (begin % kPageBytes != 0) return EINVAL;
  if (bytes == 0) return 0;
  return IsChangeable(begin, bytes) && mappings::AreAllMapped(begin, begin + bytes) ? 0 : ENOMEM;
}

}  // namespace

void* MapPages(Site site, Address hint, std::size_t bytes, int protection, int flags) {
  scheduler.Arrive(site);
  if ((flags & MAP_ANONYMOUS) == 0) FailUnmodelled(site, "mmap of a file");
  const bool is_fixed = (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0;
  if (bytes == 0 || (flags & (MAP_SHARED | MAP_PRIVATE)) == 0 || (is_fixed && hint % kPageBytes != 0)) {
    return FailToMap("mmap", bytes, EINVAL);
  }
  const bool is_accounted = (protection & PROT_WRITE) != 0 && (flags & MAP_NORESERVE) == 0;
  // A machine has no pool of huge pages unless its owner has set one up.
  if (bytes >= kUserBytes || (is_accounted && bytes > kMachineBytes) || (flags & MAP_HUGETLB) != 0 ||
      ((!is_fixed || protection != PROT_NONE) && IsRefused())) {
    return FailToMap("mmap", bytes, ENOMEM);
  }
  bytes = AlignUp(bytes, kPageBytes);
  if (!is_fixed) {
    const Address begin = Place(AlignDown(hint, kPageBytes), bytes, site);
    return begin != 0 ? Map(begin, bytes, protection, "mmap") : FailToMap("mmap", bytes, ENOMEM);
  }
  const bool is_known = IsOwnRange(hint, bytes) || ErrorOfRange(hint, bytes) == 0;
  if ((flags & MAP_FIXED_NOREPLACE) != 0 && (!is_known || !mappings::AreAllFree(hint, hint + bytes))) {
    return FailToMap("mmap", bytes, EEXIST);
  }
  if (!is_known) FailUnmodelled(site, fmt::format("MAP_FIXED at {:#x}, an address that mmap did not give", hint));
  Unmap(hint, hint + bytes, site);
  return Map(hint, bytes, protection, "mmap");
}

int UnmapPages(Site site, Address begin, std::size_t bytes) {
  scheduler.Arrive(site);
  Report("munmap", begin, bytes);
  if (begin % kPageBytes != 0 || bytes == 0 || bytes >= kUserBytes) return WithErrno(EINVAL);
  bytes = AlignUp(bytes, kPageBytes);
  if (IsChangeable(begin, bytes)) Unmap(begin, begin + bytes, site);
  return 0;
}

int ProtectPages(Site site, Address begin, std::size_t bytes, int protection) {
  scheduler.Arrive(site);
  Report("mprotect", begin, bytes);
  if (IsIn(Area::kStacks, begin) || (IsIn(Area::kImage, begin) && begin < machine.first_variable))
    FailUnmodelled(site, "mprotect of a stack, of code or of constants");
  bytes = AlignUp(bytes, kPageBytes);
  if (const int error = (protection & ~kAllRights) != 0 ? EINVAL : ErrorOfRange(begin, bytes);
      error != 0 || bytes == 0) {
    return WithErrno(error);
  }
  // Making private memory writable charges it to the process, which can fail as a mapping can.
  if ((protection & PROT_WRITE) != 0 && !IsWritable(begin) && IsRefused()) return WithErrno(ENOMEM);
  if (protection == PROT_NONE) GiveUpPages(begin, begin + bytes, site);
  mappings::Map(begin, begin + bytes, protection);
  return 0;
}

int AdvisePages(Site site, Address begin, std::size_t bytes, int advice) {
  scheduler.Arrive(site);
  // After MADV_FREE, pages usually keep their contents, and lose them only when memory is short.
  const Choice choice = advice == MADV_FREE ? chooser.Choose(ChoiceSet{1} << kFirstAlternative) : 0;
  const bool zeroes =
      advice == MADV_DONTNEED || choice != 0 || (advice == MADV_FREE && Process::Get().is_short_of_memory);
  Report(zeroes ? "madvise zeroes" : advice == MADV_FREE ? "MADV_FREE leaves as they are" : "madvise", begin, bytes);
  // Only shared memory takes MADV_REMOVE, and MADV_COLLAPSE is the last advice that needs no privilege.
  constexpr int kCollapse = 25;
  if (advice < 0 || advice == MADV_REMOVE || advice > kCollapse || (advice > MADV_DONTNEED && advice < MADV_FREE)) {
    return WithErrno(EINVAL);
  }
  bytes = AlignUp(bytes, kPageBytes);
  if (const int error = ErrorOfRange(begin, bytes); error != 0 || bytes == 0) return WithErrno(error);
  if (zeroes || advice == MADV_FREE) GiveUpPages(begin, begin + bytes, site);
  if (zeroes) memory.Zero(begin, begin + bytes);
  return 0;
}

HEAPHAMMER_STAND_IN(mmap)(Address hint, std::size_t bytes, int protection, int flags) {
  return MapPages(CallSite(), hint, bytes, protection, flags);
}
HEAPHAMMER_STAND_IN(mmap64)(Address hint, std::size_t bytes, int protection, int flags) {
  return MapPages(CallSite(), hint, bytes, protection, flags);
}
HEAPHAMMER_STAND_IN(munmap)(Address begin, std::size_t bytes) { return UnmapPages(CallSite(), begin, bytes); }
HEAPHAMMER_STAND_IN(mprotect)(Address begin, std::size_t bytes, int protection) {
  return ProtectPages(CallSite(), begin, bytes, protection);
}
HEAPHAMMER_STAND_IN(madvise)(Address begin, std::size_t bytes, int advice) {
  return AdvisePages(CallSite(), begin, bytes, advice);
}
HEAPHAMMER_STAND_IN(mremap)(Address old, std::size_t old_bytes, std::size_t bytes, int flags, Address wanted) {
  return Remap(CallSite(), old, old_bytes, bytes, flags, wanted);
}
// glibc ignores POSIX_MADV_DONTNEED, and the rest are only hints.
HEAPHAMMER_CONSTANT_STAND_IN(posix_madvise, 0)
HEAPHAMMER_CONSTANT_STAND_IN(mlock, 0)
HEAPHAMMER_CONSTANT_STAND_IN(munlock, 0)
// The break cannot move, as when something is mapped just above it.
HEAPHAMMER_STAND_IN(sbrk)(std::intptr_t change) {
  return change == 0 ? At<void>(kMappedBase) : (errno = ENOMEM, MAP_FAILED);
}

}  // namespace heaphammer::check
