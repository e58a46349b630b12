// What the race detector and the memory model remember about each byte, during one execution.
#pragma once

#include <span>
#include <utility>

#include "harness/check/machine/address.h"
#include "harness/check/machine/clock.h"

namespace heaphammer::check {

// An atomic word or a lock, as the memory model sees it. The other members have no meaning while `bytes` is 0.
struct Location {
  Clock released;  // What a thread acquires by reading the newest store.
  std::uint64_t newest_rank;
  std::uint32_t newest_store;  // The numbers of events, or 0.
  std::uint32_t newest_event;
  std::uint32_t store_time;  // Of the newest store, or 0 if that came before the threads ran together.
  Site store_site;
  std::uint32_t store_step;
  std::uint8_t store_thread;
  bool store_is_seq_cst;
  std::uint8_t bytes;
};

// The accesses to a cell since its last plain write: the latest of each kind by each thread.
struct History {
  struct Access {
    std::uint32_t time;
    Site site;
  };
  static constexpr unsigned kKinds = 3;

  Location location;
  std::array<std::uint16_t, kKinds> threads;
  std::array<std::array<Access, kKinds>, kThreads> accesses;
};

// Bytes that have always been accessed together: a page, a word of 8 bytes, or a half, quarter or eighth of a word.
struct Cell {
  static constexpr std::uint32_t kSplit = 1U << 31;

  bool is_split() const { return link >= kSplit; }

  std::uint32_t generation;
  std::uint32_t link;  // The number of its History, 0 if it has none, or kSplit plus the number of its first half.
  std::uint32_t write_time;  // Of the last plain write, or 0.
  std::uint32_t write_site : 28;
  std::uint32_t writer : 4;
};

struct PageShadow {
  std::uint64_t generation;
  Cell* words;  // Null until part of the page is accessed. A word's cell begins as a copy of `whole`.
  Cell whole;
};

// Hands out cells and histories. Forgetting them all takes constant time.
class Shadow {
 public:
  void Reserve();
  void Forget();

  // The cell of exactly these bytes, which are 1, 2, 4 or 8 and aligned. It may be split. With kQuickly this makes no
  // call, so that its caller need save no registers, and returns null where it would have to.
  template <bool kQuickly = false>
  [[gnu::always_inline]] Cell* CellAt(PageShadow& page, Address address, std::size_t bytes) {
    if (page.generation != generation_ || page.words == nullptr) {
      if (kQuickly && IsNearlyExhausted()) return nullptr;
      if (!kQuickly && IsNearlyExhausted()) FailExhausted();
      Open(page, address);
      page.words = std::exchange(next_words_, next_words_ + kWordsStride);
    }
    Cell* cell = &page.words[address % kPageBytes / kWordBytes];
    if (cell->generation != page.whole.generation) {
      if (kQuickly && page.whole.link != 0) return nullptr;
      *cell = page.whole;
      if (!kQuickly && cell->link != 0) cell->link = CopyHistory(cell->link);
    }
    for (std::size_t half = kWordBytes / 2; half >= bytes; half /= 2) {
      if (!cell->is_split()) {
        if (kQuickly && cell->link != 0) return nullptr;
        Cell* const halves = &halves_[used_halves_];
        halves[0] = halves[1] = *cell;
        if (!kQuickly && cell->link != 0) halves[1].link = CopyHistory(cell->link);
        cell->link = Cell::kSplit + std::exchange(used_halves_, used_halves_ + 2);
      }
      cell = &halves_[cell->link - Cell::kSplit + ((address & half) != 0 ? 1 : 0)];
    }
    return cell;
  }

  // Calls `visit` with each unsplit cell of a range that lies within the page.
  template <class Visit>
  void ForEachCell(PageShadow& page, Address address, std::size_t bytes, Visit visit) {
    if (bytes == kPageBytes) return ForEachCellOfPage(page, address, visit);
    for (const Address end = address + bytes; address < end;) {
      std::size_t part = kWordBytes;
      while ((address & (part - 1)) != 0 || part > end - address) part /= 2;
      Cell& cell = *CellAt(page, address, part);
      cell.is_split() ? ForEachPart(cell, visit) : visit(cell);
      address += part;
    }
  }

  // The pages that have been accessed in this execution.
  std::span<const Address> open_pages() const { return {open_pages_, open_page_count_}; }
  bool IsOpen(const PageShadow& page) const { return page.generation == generation_; }

  History* FindHistory(const Cell& cell) const { return cell.link != 0 ? &histories_[cell.link] : nullptr; }

  [[gnu::always_inline]] History& HistoryOf(Cell& cell) {
    if (cell.link == 0) Clear(histories_[cell.link = used_histories_++]);
    return histories_[cell.link];
  }

  static void Clear(History& history) {
    history.threads = {};
    history.location.bytes = 0;
  }

 private:
  static constexpr std::size_t kWordsPerPage = kPageBytes / kWordBytes;
  // The extra cells keep the same word of different pages out of the same cache set.
  static constexpr std::size_t kWordsStride = kWordsPerPage + 3 * kCacheLineBytes / sizeof(Cell);
  static constexpr std::size_t kMaxPages = std::size_t{1} << 19;
  // The limits are tested only when a page is first accessed, so far more is reserved.
  static constexpr std::uint32_t kMaxHistories = 1U << 23;
  static constexpr std::size_t kReservedCells = std::size_t{1} << 29;

  template <class Visit>
  void ForEachPart(Cell& cell, Visit& visit) {
    if (!cell.is_split()) return visit(cell);
    for (const unsigned half : {0, 1}) ForEachPart(halves_[cell.link - Cell::kSplit + half], visit);
  }

  template <class Visit>
  void ForEachCellOfPage(PageShadow& page, Address address, Visit& visit) {
    if (IsNearlyExhausted()) FailExhausted();
    Open(page, address);
    visit(page.whole);
    for (std::size_t word = 0; page.words != nullptr && word < kWordsPerPage; ++word) {
      if (page.words[word].generation == page.whole.generation) ForEachPart(page.words[word], visit);
    }
  }

  bool IsNearlyExhausted() const { return open_page_count_ >= kMaxPages || used_histories_ >= kMaxHistories; }

  [[gnu::always_inline]] void Open(PageShadow& page, Address address) {
    if (IsOpen(page)) return;
    page = {generation_, nullptr, blank_};
    open_pages_[open_page_count_++] = AlignDown(address, kPageBytes);
  }

  std::uint32_t CopyHistory(std::uint32_t number);
  [[noreturn]] static void FailExhausted();

  std::uint64_t generation_ = 0;
  Cell blank_{};
  Address* open_pages_ = nullptr;
  std::size_t open_page_count_ = 0;
  Cell* words_ = nullptr;
  Cell* next_words_ = nullptr;
  Cell* end_of_used_words_ = nullptr;  // In any execution.
  Cell* halves_ = nullptr;
  History* histories_ = nullptr;
  std::uint32_t used_halves_ = 0;
  std::uint32_t used_histories_ = 1;
};

inline Shadow shadow;

}  // namespace heaphammer::check
