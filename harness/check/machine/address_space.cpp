#include "harness/check/machine/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <string_view>
#include <system_error>

namespace heaphammer::check {
namespace {

constexpr std::size_t kMaxLoggedPages = std::size_t{1} << 20;
constexpr int kGarbage = 0xa5;

// A sweep through memory takes one fault for this many pages. So does any access once the log is long, or the kernel
// would run out of mappings.
constexpr std::size_t kGroupPages = 16;
constexpr std::size_t kShortLog = 32;
constexpr std::size_t kLongLog = 16384;

// These two never call the library's functions, which ThreadSanitizer intercepts.
void CopyPage(std::byte* to, const std::byte* from) {
  for (std::size_t at = 0; at < kPageBytes; at += 512) __builtin_memcpy_inline(to + at, from + at, 512);
}

void FillPage(Address page) {
  const int byte = IsIn(Area::kRegion, page) || IsIn(Area::kHeap, page) ? kGarbage : 0;
  for (std::size_t at = 0; at < kPageBytes; at += 512) __builtin_memset_inline(At(page + at), byte, 512);
}

}  // namespace

void* MapMemory(std::size_t bytes, int protection, Address address) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != 0 ? MAP_FIXED_NOREPLACE : 0);
  void* const memory = mmap(At(address), bytes, protection, flags, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot reserve addresses");
  return memory;
}

void AddressSpace::Reserve() {
  MapMemory(BaseOf(Area::kEnd) - BaseOf(Area::kStacks), PROT_NONE, BaseOf(Area::kStacks));
  states_ = static_cast<State*>(MapMemory((BaseOf(Area::kEnd) - kImageBase) / kPageBytes, PROT_READ | PROT_WRITE));
  log_ = static_cast<Entry*>(MapMemory(kMaxLoggedPages * sizeof(Entry), PROT_READ | PROT_WRITE));
  copies_ = static_cast<std::byte*>(MapMemory(kMaxLoggedPages * kPageBytes, PROT_READ | PROT_WRITE));
}

void AddressSpace::Keep(Address data_begin, Address data_end) {
  Protect(/*forget_untouched=*/false);
  logged_ = 0;
  data_begin = AlignDown(data_begin, kPageBytes);
  for (Address page = data_begin; page < data_end; page += kPageBytes) StateOf(page) = State::kProtected;
  mprotect(At(data_begin), data_end - data_begin, PROT_READ);
}

void AddressSpace::Reset(std::uint64_t region_bytes, unsigned skew_pages) {
  for (std::size_t index = logged_; index-- > 0;) {
    if (log_[index].was_untouched) continue;
    if (State& state = StateOf(log_[index].page); state != State::kWritable) {
      mprotect(At(log_[index].page), kPageBytes, PROT_READ | PROT_WRITE);
      state = State::kWritable;
    }
    Undo(index);
  }
  Protect(/*forget_untouched=*/true);
  logged_ = mark_ = 0;
  region_ = BaseOf(Area::kRegion) + kMaxRegionBytes + skew_pages * kPageBytes;
  region_bytes_ = region_bytes;
}

void AddressSpace::Mark() {
  Protect(/*forget_untouched=*/false);
  mark_ = logged_;
}

void AddressSpace::Rewind() {
  for (std::size_t index = mark_; index < logged_; ++index) Undo(index);
}

void AddressSpace::Undo(std::size_t index) const {
  const Entry& entry = log_[index];
  entry.was_untouched ? FillPage(entry.page) : CopyPage(At(entry.page), copies_ + index * kPageBytes);
}

// Protects every logged page, with one system call for each run of like neighbours.
void AddressSpace::Protect(bool forget_untouched) {
  sorted_pages_.clear();
  for (std::size_t index = logged_; index-- > 0;) {
    StateOf(log_[index].page) = forget_untouched && log_[index].was_untouched ? State::kUntouched : State::kProtected;
    sorted_pages_.push_back(log_[index].page);
  }
  std::sort(sorted_pages_.begin(), sorted_pages_.end());
  for (auto page = sorted_pages_.begin(); page != sorted_pages_.end();) {
    const Address begin = *page;
    Address end = begin;
    for (; page != sorted_pages_.end() && *page <= end && StateOf(*page) == StateOf(begin); ++page) {
      end = *page + kPageBytes;
    }
    mprotect(At(begin), end - begin, StateOf(begin) == State::kUntouched ? PROT_NONE : PROT_READ);
  }
}

std::uint64_t AddressSpace::Hash() const {
  std::uint64_t hash = 0;
  for (std::size_t index = mark_; index < logged_; ++index) {
    hash = hash * 31 + std::hash<std::string_view>()({At<char>(log_[index].page), kPageBytes});
  }
  return hash;
}

bool AddressSpace::IsUsable(Address page) const {
  if (!IsInSpace(page) || IsIn(Area::kStacks, page) || StateOf(page) == State::kWritable) return false;
  if (IsIn(Area::kImage, page)) return StateOf(page) == State::kProtected;
  return !IsIn(Area::kRegion, page) || page - region_ < region_bytes_;
}

void AddressSpace::Log(Address page) {
  const bool untouched = StateOf(page) == State::kUntouched;
  untouched ? FillPage(page) : CopyPage(copies_ + logged_ * kPageBytes, At(page));
  log_[logged_++] = {page, untouched};
  StateOf(page) = State::kWritable;
}

bool AddressSpace::Admit(Address address) {
  const Address begin = AlignDown(address, kPageBytes);
  if (!IsUsable(begin) || logged_ + kGroupPages > kMaxLoggedPages) return false;
  ++faults_;
  const bool sweeping = changed_pages() > kShortLog && StateOf(begin - kPageBytes) == State::kWritable;
  const Address limit = begin + (sweeping || logged_ > kLongLog ? kGroupPages : 1) * kPageBytes;
  Address end = begin;
  while (end < limit && IsUsable(end)) end += kPageBytes;
  if (mprotect(At(begin), end - begin, PROT_READ | PROT_WRITE) != 0) return false;
  for (Address page = begin; page < end; page += kPageBytes) Log(page);
  return true;
}

}  // namespace heaphammer::check
