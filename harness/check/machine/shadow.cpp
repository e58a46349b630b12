#include "harness/check/machine/shadow.h"

#include "harness/check/machine/scheduler.h"

namespace heaphammer::check {

void Shadow::Reserve() {
  words_ = ReserveArray<Cell>(kMaxWords);
  halves_ = ReserveArray<Cell>(kMaxHalves);
  histories_ = ReserveArray<History>(kMaxHistories);
}

void Shadow::Forget() {
  most_used_words_ = std::max(most_used_words_, used_words_);
  used_words_ = used_halves_ = 0;
  used_histories_ = 1;
  open_pages_.clear();
  // A cell holds only the low half of the generation, so old cells must go before that comes round.
  if (static_cast<std::uint32_t>(++generation_) != 0) return;
  std::fill_n(words_, most_used_words_, Cell{});
  ++generation_;
}

void Shadow::Open(PageShadow& page, Address address) {
  if (IsOpen(page)) return;
  page = {generation_, nullptr, {static_cast<std::uint32_t>(generation_), 0, 0, 0, 0}};
  open_pages_.push_back(AlignDown(address, kPageBytes));
}

void Shadow::AddWords(PageShadow& page, Address address) {
  // The extra cells keep the same word of different pages out of the same cache set.
  constexpr std::size_t kStride = kWordsPerPage + 3 * kCacheLineBytes / sizeof(Cell);
  if (used_words_ + kStride > kMaxWords) FailExhausted();
  Open(page, address);
  page.words = &words_[used_words_];
  used_words_ += kStride;
}

void Shadow::Split(Cell& cell) {
  if (used_halves_ == kMaxHalves) FailExhausted();
  Cell* const halves = &halves_[used_halves_];
  halves[0] = halves[1] = cell;
  if (cell.link != 0) halves[1].link = CopyHistory(cell.link);
  cell.link = Cell::kSplit + used_halves_;
  used_halves_ += 2;
}

std::uint32_t Shadow::CopyHistory(std::uint32_t number) {
  const std::uint32_t copy = NewHistory();
  histories_[copy] = histories_[number];
  return copy;
}

void Shadow::FailExhausted() {
  scheduler.Fail({Fault::kUnmodelled, "one execution touches more memory than the race detector can follow: over 8 million "
                                      "words read, or 2 GiB written. Give the subject less to do"});
}

}  // namespace heaphammer::check
