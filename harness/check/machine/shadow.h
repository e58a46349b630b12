// What the race detector and the memory model remember about each byte, during one execution.
#pragma once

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

  // The cell of exactly these bytes, which are 1, 2, 4 or 8 and aligned. It may be split.
  [[gnu::always_inline]] Cell& CellAt(PageShadow& page, Address address, std::size_t bytes) {
    if (page.generation != generation_ || page.words == nullptr) [[unlikely]] {
      AddWords(page, address);
    }
    Cell* cell = &page.words[address % kPageBytes / kWordBytes];
    if (cell->generation != page.whole.generation) {
      *cell = page.whole;
      if (cell->link != 0) cell->link = CopyHistory(cell->link);
    }
    for (std::size_t half = kWordBytes / 2; half >= bytes; half /= 2) {
      if (!cell->is_split()) Split(*cell);
      cell = &halves_[cell->link - Cell::kSplit + ((address & half) != 0 ? 1 : 0)];
    }
    return *cell;
  }

  // Calls `visit` with each unsplit cell of a range that lies within the page.
  template <class Visit>
  void ForEachCell(PageShadow& page, Address address, std::size_t bytes, Visit visit) {
    if (bytes == kPageBytes) return ForEachCellOfPage(page, address, visit);
    for (const Address end = address + bytes; address < end;) {
      std::size_t part = kWordBytes;
      while ((address & (part - 1)) != 0 || part > end - address) part /= 2;
      Cell& cell = CellAt(page, address, part);
      cell.is_split() ? ForEachPart(cell, visit) : visit(cell);
      address += part;
    }
  }

  // The pages that have been accessed in this execution.
  const std::vector<Address>& open_pages() const { return open_pages_; }
  bool IsOpen(const PageShadow& page) const { return page.generation == generation_; }

  History* FindHistory(const Cell& cell) const { return cell.link != 0 ? &histories_[cell.link] : nullptr; }

  [[gnu::always_inline]] History& HistoryOf(Cell& cell) {
    if (cell.link == 0) Clear(histories_[cell.link = NewHistory()]);
    return histories_[cell.link];
  }

  static void Clear(History& history) {
    history.threads = {};
    history.location.bytes = 0;
  }

 private:
  static constexpr std::size_t kWordsPerPage = kPageBytes / kWordBytes;
  static constexpr std::size_t kMaxWords = std::size_t{1} << 28;
  static constexpr std::uint32_t kMaxHalves = 1U << 26;
  static constexpr std::uint32_t kMaxHistories = 1U << 23;

  template <class Visit>
  void ForEachPart(Cell& cell, Visit& visit) {
    if (!cell.is_split()) return visit(cell);
    for (const unsigned half : {0, 1}) ForEachPart(halves_[cell.link - Cell::kSplit + half], visit);
  }

  template <class Visit>
  void ForEachCellOfPage(PageShadow& page, Address address, Visit& visit) {
    Open(page, address);
    visit(page.whole);
    for (std::size_t word = 0; page.words != nullptr && word < kWordsPerPage; ++word) {
      if (page.words[word].generation == page.whole.generation) ForEachPart(page.words[word], visit);
    }
  }

  std::uint32_t NewHistory() {
    if (used_histories_ == kMaxHistories) FailExhausted();
    return used_histories_++;
  }

  void Open(PageShadow& page, Address address);
  void AddWords(PageShadow& page, Address address);
  void Split(Cell& cell);
  std::uint32_t CopyHistory(std::uint32_t number);
  [[noreturn]] static void FailExhausted();

  std::uint64_t generation_ = 0;
  std::vector<Address> open_pages_;
  Cell* words_ = nullptr;
  Cell* halves_ = nullptr;
  History* histories_ = nullptr;
  std::size_t used_words_ = 0;
  std::size_t most_used_words_ = 0;
  std::uint32_t used_halves_ = 0;
  std::uint32_t used_histories_ = 1;
};

inline Shadow shadow;

}  // namespace heaphammer::check
