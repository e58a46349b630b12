#pragma once

#include "allocators/collectors/card_table.h"
#include "allocators/collectors/word_bitmap.h"
#include "allocators/objects/word_index.h"

namespace heaphammer {

// Where the old objects that hold references begin, so that a dirty card can be scanned. Since nothing else is ever
// visited, the old generation needs no filler objects in its holes and buffer tails.
// Many threads may Record at once; reading needs them stopped.
class ObjectStarts {
 public:
  explicit ObjectStarts(std::size_t covered_bytes)
      : starts_(covered_bytes), far_starts_((covered_bytes / kCardBytes + 1) * sizeof(WordIndex), Pages::kSmall) {}

  // `owns_card` says that no other thread records an object that starts in the same card.
  void Record(WordIndex object, std::size_t bytes, bool owns_card) {
    if (owns_card) [[likely]] {
      starts_.CellOf(object) |= WordBitmap::BitOf(object);
    } else {
      std::atomic_ref(starts_.CellOf(object)).fetch_or(WordBitmap::BitOf(object), std::memory_order_relaxed);
    }
    if (bytes > kNearWords * kWordBytes) [[unlikely]] {
      WordIndex* const far = far_starts_.As<WordIndex>();
      std::fill(far + object / kCardWords + 1, far + (object + bytes / kWordBytes - 1) / kCardWords + 1, object);
    }
  }

  // The only recorded object that can reach into the card at `card_word` from before it, or 0. It may end short.
  WordIndex Before(std::size_t card_word) const {
    for (std::size_t word = card_word - kCardWords; word + kNearWords >= card_word; word -= kCardWords) {
      if (const std::uint64_t cell = starts_.CellOf(word))
        return static_cast<WordIndex>(word + std::bit_width(cell) - 1);
    }
    // Entries outlive their objects, but the bits do not.
    const WordIndex far = far_starts_.As<WordIndex>()[card_word / kCardWords];
    return starts_.Test(far) ? far : 0;
  }

  WordBitmap& bits() { return starts_; }
  const WordBitmap& bits() const { return starts_; }

 private:
  static constexpr std::size_t kCardWords = kCardBytes / kWordBytes;
  static constexpr std::size_t kNearWords = 8 * kCardWords;
  static_assert(kCardWords == WordBitmap::kCellWords);

  WordBitmap starts_;
  Reservation far_starts_;  // By card: the object longer than kNearWords that last covered its first word.
};

}  // namespace heaphammer
