// The contents of the space, with a journal that undoes changes to them.
#pragma once

#include <bit>

#include "harness/check/machine/shadow.h"

namespace heaphammer::check {

struct alignas(64) Page {
  // Each equals Memory::version() if the subject is known to have that right.
  std::uint64_t readable;
  std::uint64_t writable;
  // A bit for each cache line.
  std::uint64_t saved;    // It is in the journal, since the latest checkpoint.
  std::uint64_t written;  // It may be other than zero. This is kept only for the subject's own mappings.
  PageShadow shadow;
};

// Whatever changes the space calls Save first, so undoing an execution costs only the cache lines that it changed.
// Stacks are not undone. The region and the private heap begin as garbage, and all else as zeros.
class Memory {
 public:
  void Reserve();

  // The two levels of snapshot that Machine describes.
  void SaveInitialState();
  void RestoreInitialState();
  void Checkpoint();
  void RollBack();

  // Hashes all that has changed since the checkpoint.
  std::uint64_t Hash() const;
  // Counts the cache lines that have changed since the initial state and that `counts` accepts.
  std::size_t CountChangedLines(bool (*counts)(Address line)) const;
  std::size_t changed_lines() const { return saved_ - checkpoint_; }

  // The address is in the space. A page that was never used shares a record that grants nothing.
  Page& Find(Address address) const { return pages_[page_numbers_[(address - kImageBase) / kPageBytes]]; }
  Page& PageOf(Address address) {
    Page& page = Find(address);
    return &page != pages_ ? page : AddPage(address);
  }

  // Calls `visit` with the address of each page of the range that may hold other than zeros, among the subject's own
  // mappings.
  template <class Visit>
  void ForEachWrittenPage(Address begin, Address end, Visit visit) {
    constexpr std::size_t kBytesPerWord = 64 * kPageBytes;
    for (Address first = AlignDown(begin, kBytesPerWord); first < end; first += kBytesPerWord) {
      for (std::uint64_t pages = WrittenPagesAround(first); pages != 0; pages &= pages - 1) {
        const Address page = first + std::countr_zero(pages) * kPageBytes;
        if (page >= begin && page < end) visit(page);
      }
    }
    work_ += (end - begin) / kBytesPerWord / 8;
  }

  static bool IsSaved(const Page& page, Address address) {
    return (page.saved >> (address / kCacheLineBytes % 64) & 1) != 0;
  }
  [[gnu::always_inline]] void SaveLine(Page& page, Address address) {
    if (!IsSaved(page, address)) Journal(page, address);
  }
  void Save(Address address, std::size_t bytes);
  // The range is whole pages.
  void Zero(Address begin, Address end);

  // Identifies the present protections of all pages. Any change to them gives a number that was never used before.
  std::uint64_t version() const { return version_; }
  void ChangeVersion() { version_ = ++last_version_; }

  // Lines saved and restored so far.
  std::uint64_t work() const { return work_; }

 private:
  struct Line {
    std::array<std::byte, kCacheLineBytes> bytes;
  };

  std::uint64_t& WrittenPagesAround(Address address) const {
    return written_pages_[(address - kImageBase) / kPageBytes / 64];
  }
  [[gnu::noinline]] Page& AddPage(Address address);
  [[gnu::noinline]] void Journal(Page& page, Address address);
  void Restore(std::size_t first) const;
  void Unsave(std::size_t first) const;
  void ForgetZeroedLines(std::size_t first) const;

  std::uint32_t* page_numbers_ = nullptr;
  Page* pages_ = nullptr;
  std::uint32_t page_count_ = 1;
  std::uint64_t* written_pages_ = nullptr;  // A bit for each page that has a line written.

  Address* journal_addresses_ = nullptr;
  bool* journal_was_unwritten_ = nullptr;
  Line* journal_lines_ = nullptr;
  std::size_t saved_ = 0;
  std::size_t checkpoint_ = 0;

  std::uint64_t version_ = 1;
  std::uint64_t last_version_ = 1;
  std::uint64_t checkpoint_version_ = 1;
  std::uint64_t work_ = 0;
};

inline Memory memory;

// Readies one of the checker's own objects in the space for a change.
template <class T>
[[gnu::always_inline]] inline T& Edit(T& object) {
  const Address address = AddressOf(&object);
  if constexpr (kBytesOf<T> <= alignof(T) && kBytesOf<T> <= kCacheLineBytes) {
    memory.SaveLine(memory.PageOf(address), address);
  } else {
    memory.Save(address, kBytesOf<T>);
  }
  return object;
}

}  // namespace heaphammer::check
