#include "harness/check/machine/shadow.h"

#include "harness/check/machine/scheduler.h"

namespace heaphammer::check {

void Shadow::Reserve() {
  open_pages_ = ReserveArray<Address>(kMaxPages);
  words_ = next_words_ = end_of_used_words_ = ReserveArray<Cell>(kMaxPages * kWordsStride);
  halves_ = ReserveArray<Cell>(kReservedCells);
  histories_ = At<History>(kHistoriesBase);
}

void Shadow::Forget() {
  end_of_used_words_ = std::max(end_of_used_words_, std::exchange(next_words_, words_));
  open_page_count_ = used_halves_ = 0;
  used_histories_ = 1;
  // A cell holds only the low half of the generation, so old cells must go before that comes round.
  if (static_cast<std::uint32_t>(++generation_) == 0) {
    std::fill(words_, end_of_used_words_, Cell{});
    ++generation_;
  }
  blank_.generation = static_cast<std::uint32_t>(generation_);
}

std::uint32_t Shadow::CopyHistory(std::uint32_t number) {
  const std::uint32_t copy = used_histories_++;
  histories_[copy] = histories_[number];
  return copy;
}

void Shadow::FailExhausted() {
  scheduler.Fail({Fault::kUnmodelled,
                  "one execution touches more memory than the race detector can follow: over 8 million "
                  "words read, or 2 GiB written. Give the subject less to do"});
}

}  // namespace heaphammer::check
