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
  // A cell holds only the low half of the generation, so old cells must go before that comes round.
  if (static_cast<std::uint32_t>(++generation_) != 0) return;
  std::fill_n(words_, most_used_words_, Cell{});
  ++generation_;
}

void Shadow::Open(PageShadow& page) const {
  if (page.generation != generation_) page = {generation_, nullptr, {static_cast<std::uint32_t>(generation_), 0, 0, 0, 0}};
}

void Shadow::AddWords(PageShadow& page) {
  // The extra cells keep the same word of different pages out of the same cache set.
  constexpr std::size_t kStride = kWordsPerPage + 3 * kCacheLineBytes / sizeof(Cell);
  if (used_words_ + kStride > kMaxWords) FailExhausted();
  Open(page);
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
