#pragma once

#include <cstring>
#include <thread>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/live_map.h"
#include "allocators/collectors/shape_cache.h"
#include "allocators/platform/poison.h"

namespace heaphammer {

// One sliding compaction. Objects keep their order, and need no forwarding pointers.
//
// A live word's rank is the number of live words before it, in all spaces together. The spaces are filled in turn, each
// with a run of ranks, so a new address is a rank plus that space's shift.
//
// Workers take regions in address order. Each first updates the references of its region in place, which depends on
// nothing; then it waits until the regions where its objects are going have moved out, and moves them.
template <class Model>
class Compactor {
 public:
  // `ranks` has an entry for each cell of the live map. The objects before `compacted_end` are as the last compaction
  // left them but for their fields, and the live map knows their reach.
  Compactor(const Model& model, Generations& generations, const LiveMap& live, std::uint32_t* ranks,
            std::size_t compacted_end)
      : model_(model), generations_(generations), live_(live), ranks_(ranks), young_start_(generations.young_start()) {
    RankWords();
    AssignSpaces();
    untouched_end_ = std::min(compacted_end, dense_prefix_end_);
  }

  void Run(const RootSet& roots, Gang& gang, std::size_t resident_limit_bytes, std::size_t worth_sharing) {
    ForgetOldLayout();
    moved_ = std::vector<std::atomic<bool>>(regions_.size());
    std::vector<Cursor> cursors(static_cast<std::size_t>(gang.workers()));
    const std::size_t excess_bytes = ExcessOver(resident_limit_bytes);
    const bool cramped = excess_bytes > kHugePageBytes;
    const std::size_t wave = cramped ? kWaveRegions : regions_.size();
    for (std::size_t first = 0; first < regions_.size(); first += wave) {
      const std::size_t count = std::min(wave, regions_.size() - first);
      gang.ForEach(count, worth_sharing, [&](int worker, std::size_t index) {
        Relocate(first + index, cursors[static_cast<std::size_t>(worker)]);
      });
      if (cramped && first + count < regions_.size()) GiveBackYoung(regions_[first + count].first, excess_bytes);
    }
    ForwardRoots(roots);
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      Space& space = generations_.spaces()[index];
      const Range before = space.extent();
      space.SetExtent(FilledBytes(index));
      Poison({std::min(space.extent().end, before.end), before.end});
    }
  }

 private:
  static constexpr std::size_t kWaveRegions = 128;
  static constexpr std::size_t kPrefetchWords = 4 * kKiB / kWordBytes;

  struct Region {
    std::size_t first;  // Its first object.
    std::size_t rank;
  };

  // The regions before this one are known to have moved.
  struct alignas(kCacheLineBytes) Cursor {
    std::size_t region = 0;
  };

  static std::size_t RegionEnd(std::size_t word) {
    return AlignDown(word, LiveMap::kRegionWords) + LiveMap::kRegionWords;
  }

  std::size_t Rank(std::size_t word) const {
    const std::uint64_t before = live_.bits().CellOf(word) & (WordBitmap::BitOf(word) - 1);
    return ranks_[word / WordBitmap::kCellWords] + static_cast<std::size_t>(std::popcount(before));
  }

  std::size_t SpaceOfRank(std::size_t rank) const {
    std::size_t index = 0;
    while (rank >= end_ranks_[index]) ++index;
    return index;
  }

  std::size_t PlaceOfRank(std::size_t rank) const {
    if (rank < end_ranks_[0]) [[likely]] {
      return rank + shifts_[0];
    }
    return rank + shifts_[SpaceOfRank(rank)];
  }

  WordIndex Forward(WordIndex target) const {
    return target < dense_prefix_end_ ? target : static_cast<WordIndex>(PlaceOfRank(Rank(target)));
  }

  // Last, since the regions read the handles' old entries.
  void ForwardRoots(const RootSet& roots) {
    const auto forward = [this](WordIndex instance) { return Forward(instance); };
    if (model_.has_handles())
      return generations_.handles()->Update(HandlePool::Scope::kAll, generations_.young_start(), forward);
    for (const Roots* const kind : {&roots.stacks, &roots.strong, &roots.weak, &roots.classes}) {
      for (const std::span<WordIndex> span : *kind) std::ranges::transform(span, span.begin(), forward);
    }
  }

  std::size_t FilledBytes(std::size_t index) const {
    return (end_ranks_[index] - (index == 0 ? 0 : end_ranks_[index - 1])) * kWordBytes;
  }

  std::size_t WordsOf(std::size_t word) const {
    std::byte* const object = model_.AddressOf(word);
    return model_.SizeOf(object, model_.ShapeOf(object)) / kWordBytes;
  }

  void RankWords() {
    for (const Space& space : generations_.spaces()) {
      const std::size_t begin = model_.WordOf(space.extent().begin);
      const std::size_t end = model_.WordOf(space.extent().end);
      for (std::size_t word = begin; word < end; word += WordBitmap::kCellWords) {
        ranks_[word / WordBitmap::kCellWords] = static_cast<std::uint32_t>(live_words_);
        live_words_ += static_cast<std::size_t>(std::popcount(live_.bits().CellOf(word)));
      }
      for (std::size_t word = begin; word < end; word += LiveMap::kRegionWords) {
        const std::size_t first = live_.FirstObject(word);
        if (first < RegionEnd(word)) regions_.push_back({first, Rank(first)});
      }
    }
    const Range old = generations_.old().extent();
    dense_prefix_end_ = live_.bits().NextClear(model_.WordOf(old.begin), model_.WordOf(old.end));
  }

  // The rank of the object that holds the word of rank `limit`.
  std::size_t ObjectRankAt(std::size_t limit) const {
    if (limit >= live_words_) return live_words_;
    const Region& region = *std::prev(std::ranges::upper_bound(regions_, limit, {}, &Region::rank));
    std::size_t rank = region.rank;
    for (std::size_t word = region.first, words = 0; rank + (words = WordsOf(word)) <= limit; rank += words) {
      word = live_.bits().NextSet(word + words, RegionEnd(word));
    }
    return rank;
  }

  void AssignSpaces() {
    std::size_t rank = 0;
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      const Space& space = generations_.spaces()[index];
      shifts_[index] = model_.WordOf(space.reserved().begin) - rank;
      rank = end_ranks_[index] = ObjectRankAt(rank + space.capacity_bytes() / kWordBytes);
      Unpoison({space.reserved().begin, space.reserved().begin + FilledBytes(index)});
    }
  }

  void ForgetOldLayout() {
    const Range old = generations_.old().extent();
    // The dense prefix loses the starts in its last cell, but their region is updated, and records them again.
    starts_.bits().ClearCells(dense_prefix_end_, model_.WordOf(old.end));
    for (const std::size_t group : generations_.cards().DirtyGroups(model_.OffsetOf(old.end))) {
      generations_.cards().TakeGroup(group, [](std::size_t /*begin*/, std::size_t /*end*/) {});
    }
  }

  // How far old would grow past the limit, if the young pages that it drains were still held.
  std::size_t ExcessOver(std::size_t resident_limit_bytes) const {
    if (end_ranks_[0] < live_words_) return 0;
    std::size_t bytes = Excess(FilledBytes(0), generations_.old().extent().size());
    for (const Space& space : generations_.spaces()) bytes += space.extent().size();
    return Excess(bytes, resident_limit_bytes);
  }

  // Gives back the young pages before `word`, until they come to `wanted_bytes` in all.
  void GiveBackYoung(std::size_t word, std::size_t wanted_bytes) {
    std::byte* const end = model_.base() + AlignDown(word * kWordBytes, kHugePageBytes);
    for (const Space& space : std::span(generations_.spaces()).subspan(1)) {
      const Range drained = {std::max(given_back_end_, space.extent().begin),
                             std::min(end, AlignUp(space.extent().end, kPageBytes))};
      if (drained.begin >= drained.end || given_back_bytes_ >= wanted_bytes) continue;
      given_back_end_ =
          std::min(drained.end, AlignUp(drained.begin + (wanted_bytes - given_back_bytes_), kHugePageBytes));
      const Range pages = {drained.begin, given_back_end_};
      GiveBack(pages);
      given_back_bytes_ += pages.size();
    }
  }

  void Relocate(std::size_t index, Cursor& cursor) {
    const Region& region = regions_[index];
    const std::size_t end_rank = index + 1 < regions_.size() ? regions_[index + 1].rank : live_words_;
    // Data that lasts settles at the bottom of old, where it mostly points to itself and nothing need be done.
    const bool untouched = RegionEnd(region.first) <= untouched_end_ && live_.ReachOf(region.first) < dense_prefix_end_;
    const std::size_t source_end = untouched ? 0 : UpdateObjects(region, end_rank);
    if (source_end > dense_prefix_end_) {
      const std::size_t destination_end = PlaceOfRank(end_rank - 1) + 1;
      for (; cursor.region < index && regions_[cursor.region].first < destination_end; ++cursor.region) {
        // Acquires that region's last reads of the memory that this one overwrites.
        while (!moved_[cursor.region].load(std::memory_order_acquire)) std::this_thread::yield();
      }
      MoveWords(region, source_end);
    }
    moved_[index].store(true, std::memory_order_release);
  }

  // Makes the region's objects right for their new places. Returns the end of the last.
  std::size_t UpdateObjects(const Region& region, std::size_t end_rank) {
    const Range own_cards =
        WholeCards({model_.AddressOf(region.rank + shifts_[0]), model_.AddressOf(end_rank + shifts_[0])});
    const std::size_t region_end = RegionEnd(region.first);
    ShapeCache<Model> shapes(model_);
    std::size_t word = region.first;
    std::size_t run_end = word;
    std::size_t prefetched = AlignDown(word, WordBitmap::kCellWords);
    for (std::size_t rank = region.rank; rank < end_rank;) {
      // Within a run of live words, the next object is found without waiting for the marks.
      if (word >= run_end) {
        word = live_.bits().NextSet(word, region_end);
        run_end = live_.bits().NextClear(word, region_end);
      }
      for (; prefetched < std::min(word + kPrefetchWords, region_end); prefetched += WordBitmap::kCellWords)
        PrefetchLive(prefetched);
      std::byte* const object = model_.AddressOf(word);
      const Shape& shape = shapes.Of(object);
      const std::size_t bytes = model_.SizeOf(object, shape);
      const MarkWord mark(Model::template As<std::uint64_t>(object));
      if (mark != MarkWord::Fresh()) Model::template As<std::uint64_t>(object) = mark.Compacted().bits();
      if (shape.has_references()) {
        std::byte* const place = rank < end_ranks_[0] ? model_.AddressOf(rank + shifts_[0]) : nullptr;
        if (place != nullptr) starts_.Record(model_.ReferenceTo(place), bytes, own_cards.Contains(place));
        UpdateSlots(object, shape, place);
      }
      rank += bytes / kWordBytes;
      word += bytes / kWordBytes;
    }
    return word;
  }

  // Walking objects waits for each header in turn, but the marks say beforehand which lines will be wanted.
  [[gnu::always_inline]] void PrefetchLive(std::size_t cell_word) const {
    constexpr std::size_t kLineWords = kCacheLineBytes / kWordBytes;
    const std::uint64_t cell = live_.bits().CellOf(cell_word);
    if (cell == 0) return;
#pragma GCC unroll 8
    for (std::size_t line = 0; line < WordBitmap::kCellWords; line += kLineWords) {
      const bool live = static_cast<std::uint8_t>(cell >> line) != 0;
      __builtin_prefetch(live ? model_.AddressOf(cell_word + line) : static_cast<const void*>(this));
    }
  }

  // `place` is where the object is going if that is in old, else null.
  [[gnu::always_inline]] void UpdateSlots(std::byte* object, const Shape& shape, std::byte* place) {
    if (shape.kind == ShapeKind::kReferenceArray) Model::SetNeedsBarrier(object, place != nullptr);
    model_.ForEachSlot(object, shape, [&](std::byte* slot) __attribute__((always_inline)) {
      const WordIndex target = model_.Load(slot);
      if (target < dense_prefix_end_) return;
      const WordIndex moved = Forward(target);
      model_.Redirect(slot, moved);
      if (moved >= young_start_ && place != nullptr) [[unlikely]] {
        cards_.Dirty(place + (slot - object));
      }
    });
  }

  void MoveWords(const Region& region, std::size_t source_end) {
    std::size_t rank = region.rank;
    for (std::size_t word = region.first; (word = live_.bits().NextSet(word, source_end)) < source_end;) {
      const std::size_t run = live_.bits().NextClear(word, source_end) - word;
      const std::size_t words = std::min(run, end_ranks_[SpaceOfRank(rank)] - rank);
      const std::size_t place = PlaceOfRank(rank);
      if (place != word) std::memmove(model_.AddressOf(place), model_.AddressOf(word), words * kWordBytes);
      word += words;
      rank += words;
    }
  }

  const Model model_;
  Generations& generations_;
  const LiveMap& live_;
  std::uint32_t* const ranks_;
  ObjectStarts& starts_ = generations_.starts();
  const CardTable::Marker cards_ = generations_.cards().marker();
  const std::size_t young_start_;
  std::size_t live_words_ = 0;
  std::size_t dense_prefix_end_ = 0;  // Up to this word old has no dead object, so nothing moves.
  std::size_t untouched_end_ = 0;
  std::array<std::size_t, Generations::kSpaces> end_ranks_{};
  std::array<std::size_t, Generations::kSpaces> shifts_{};
  std::vector<Region> regions_;  // Those in which an object starts.
  std::vector<std::atomic<bool>> moved_;
  std::byte* given_back_end_ = model_.base();
  std::size_t given_back_bytes_ = 0;
};

}  // namespace heaphammer
