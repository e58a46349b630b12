#include "harness/check/machine/memory.h"

#include <bit>
#include <string_view>

#include "harness/check/machine/scheduler.h"

namespace heaphammer::check {
namespace {

constexpr std::size_t kMaxPages = std::size_t{1} << 22;
constexpr std::size_t kMaxLines = std::size_t{1} << 26;
constexpr int kGarbage = 0xa5;

// The next execution probably changes the same lines, so up to this many stay in the journal.
constexpr std::size_t kLinesWorthKeeping = 48;

[[noreturn]] void FailExhausted() {
  scheduler.Fail({Fault::kUnmodelled,
                  "the subject writes more memory than the checker can undo: over 4 GiB in one "
                  "execution, or 16 GiB in all. Give it less to do"});
}

}  // namespace

void Memory::Reserve() {
  ReserveMemory(kSpaceEnd - BaseOf(Area::kStacks), BaseOf(Area::kStacks));
  page_numbers_ = ReserveArray<std::uint32_t>(kSpaceBytes / kPageBytes);
  written_pages_ = ReserveArray<std::uint64_t>(kSpaceBytes / kPageBytes / 64);
  pages_ = ReserveArray<Page>(kMaxPages);
  journal_addresses_ = ReserveArray<Address>(kMaxLines);
  journal_was_unwritten_ = ReserveArray<bool>(kMaxLines);
  journal_lines_ = ReserveArray<Line>(kMaxLines);
}

Page& Memory::AddPage(Address address) {
  address = AlignDown(address, kPageBytes);
  if (page_count_ == kMaxPages) FailExhausted();
  page_numbers_[(address - kImageBase) / kPageBytes] = page_count_;
  Page& page = pages_[page_count_++];
  if (IsIn(Area::kStacks, address)) page.saved = ~std::uint64_t{0};
  if (IsIn(Area::kRegion, address) || IsIn(Area::kHeap, address)) {
    // The library's memset is one that ThreadSanitizer intercepts.
    for (std::size_t at = 0; at < kPageBytes; at += 512) __builtin_memset_inline(At(address + at), kGarbage, 512);
  }
  work_ += 400;
  return page;
}

void Memory::Journal(Page& page, Address address) {
  if (saved_ == kMaxLines) FailExhausted();
  const Address line = AlignDown(address, kCacheLineBytes);
  journal_lines_[saved_] = *At<Line>(line);
  journal_addresses_[saved_++] = line;
  const std::uint64_t bit = std::uint64_t{1} << (line / kCacheLineBytes % 64);
  page.saved |= bit;
  ++work_;
  if (address < kMappedBase) return;
  journal_was_unwritten_[saved_ - 1] = (page.written & bit) == 0;
  if (page.written == 0) WrittenPagesAround(address) |= std::uint64_t{1} << (address / kPageBytes % 64);
  page.written |= bit;
}

void Memory::Save(Address address, std::size_t bytes) {
  for (Address line = AlignDown(address, kCacheLineBytes); line < address + bytes; line += kCacheLineBytes) {
    SaveLine(PageOf(line), line);
  }
}

void Memory::Zero(Address begin, Address end) {
  if (begin < kMappedBase) {
    Save(begin, end - begin);
    std::fill(At<Line>(begin), At<Line>(end), Line{});
    return;
  }
  ForEachWrittenPage(begin, end, [&](Address address) {
    Page& page = Find(address);
    for (std::uint64_t lines = page.written; lines != 0; lines &= lines - 1) {
      const Address line = address + std::countr_zero(lines) * kCacheLineBytes;
      SaveLine(page, line);
      *At<Line>(line) = {};
      ++work_;
    }
  });
}

// These entries have been restored, and are about to leave the journal.
void Memory::ForgetZeroedLines(std::size_t first) const {
  for (std::size_t index = first; index < saved_; ++index) {
    const Address line = journal_addresses_[index];
    if (line < kMappedBase || !journal_was_unwritten_[index]) continue;
    Page& page = Find(line);
    page.written &= ~(std::uint64_t{1} << (line / kCacheLineBytes % 64));
    if (page.written == 0) WrittenPagesAround(line) &= ~(std::uint64_t{1} << (line / kPageBytes % 64));
  }
}

void Memory::Restore(std::size_t first) const {
  for (std::size_t index = saved_; index-- > first;) *At<Line>(journal_addresses_[index]) = journal_lines_[index];
}

void Memory::Unsave(std::size_t first) const {
  for (std::size_t index = first; index < saved_; ++index) Find(journal_addresses_[index]).saved = 0;
}

void Memory::SaveInitialState() {
  Unsave(0);
  saved_ = checkpoint_ = 0;
}

void Memory::RestoreInitialState() {
  work_ += saved_;
  Restore(0);
  ForgetZeroedLines(0);
  SaveInitialState();
  ChangeVersion();
}

void Memory::Checkpoint() {
  Unsave(checkpoint_);
  checkpoint_ = saved_;
  checkpoint_version_ = version_;
}

void Memory::RollBack() {
  work_ += changed_lines();
  Restore(checkpoint_);
  version_ = checkpoint_version_;
  if (changed_lines() <= kLinesWorthKeeping) return;
  ForgetZeroedLines(checkpoint_);
  Unsave(checkpoint_);
  saved_ = checkpoint_;
}

std::size_t Memory::CountChangedLines(bool (*counts)(Address line)) const {
  return std::count_if(journal_addresses_, journal_addresses_ + saved_, counts);
}

std::uint64_t Memory::Hash() const {
  // A line that is as it was adds nothing, so the hash does not depend on which lines happen to be in the journal.
  std::uint64_t hash = 0;
  for (std::size_t index = checkpoint_; index < saved_; ++index) {
    const Address line = journal_addresses_[index];
    if (At<Line>(line)->bytes == journal_lines_[index].bytes) continue;
    hash += std::hash<std::string_view>()({At<char>(line), kCacheLineBytes}) * (line + 1);
  }
  return hash;
}

}  // namespace heaphammer::check
