#pragma once

#include <cstring>
#include <thread>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/forwarding_table.h"
#include "allocators/collectors/live_map.h"
#include "allocators/platform/poison.h"

namespace heaphammer {

// One sliding compaction. Objects keep their order. There are no forwarding pointers: a new address is computed from
// the object's rank, the number of live words before it (see ForwardingTable).
//
// Workers take regions in address order. A worker first updates the references in its region in place, which needs no
// other region to be done. Then it waits until the regions at its destination have moved out, and moves its objects.
template <class Model>
class Compactor {
 public:
  // `ranks` has an entry for each cell of the live map. Objects below the word `compacted_end` have not moved since the
  // last compaction, so their headers and recorded starts are still right, and a region of them can be skipped if it
  // points to nothing that moves.
  Compactor(const Model& model, Generations& generations, const LiveMap& live, std::uint32_t* ranks,
            std::size_t compacted_end, std::size_t most_old_bytes)
      : model_(model),
        generations_(generations),
        live_(live),
        table_{&live.bits().CellOf(0), ranks},
        young_start_(generations.young_start()) {
    RankWords();
    AssignSpaces(most_old_bytes);
    untouched_end_ = std::min(compacted_end, table_.dense_prefix_end);
  }

  std::size_t Run(const RootSet& roots, Gang& gang, std::size_t resident_limit_bytes, std::size_t worth_sharing) {
    ForgetOldLayout();
    moved_ = std::vector<std::atomic<bool>>(regions_.size());
    std::vector<Worker> workers(static_cast<std::size_t>(gang.workers()));
    const std::size_t excess_bytes = ExcessOver(resident_limit_bytes);
    const bool over_limit = excess_bytes > kHugePageBytes;
    for (std::size_t first = 0, end = 0; first < regions_.size(); first = end) {
      end = over_limit ? BatchEnd(first) : regions_.size();
      gang.ForEach(end - first, worth_sharing, [&](int worker, std::size_t index) {
        Relocate(first + index, workers[static_cast<std::size_t>(worker)]);
      });
      if (end < regions_.size()) GiveBackYoung(regions_[end], excess_bytes);
    }
    ForwardRoots(roots);
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      Space& space = generations_.spaces()[index];
      const Range before = space.extent();
      space.SetExtent(FilledBytes(index));
      Poison({std::min(space.extent().end, before.end), before.end});
    }
    return given_back_bytes_;
  }

 private:
  static constexpr std::size_t kBatchBytes = 8 * kMiB;
  static constexpr std::size_t kRunsAhead = 8;
  static constexpr std::size_t kAheadBytes = 2 * kKiB;

  struct Region {
    std::size_t first;  // Its first object.
    std::size_t rank;
  };

  // A contiguous run of live objects.
  struct LiveRun {
    std::size_t begin;
    std::size_t end;
  };

  struct alignas(kCacheLineBytes) Worker {
    std::size_t unmoved_region = 0;  // Those before it are known to have moved.
    std::vector<LiveRun> runs;       // Of the region that this worker is processing.
  };

  static std::size_t RegionEnd(std::size_t word) {
    return AlignDown(word, LiveMap::kRegionWords) + LiveMap::kRegionWords;
  }

  // Runs last, because updating the regions reads the old addresses in the handle table.
  void ForwardRoots(const RootSet& roots) {
    const auto forward = [this](WordIndex instance) { return table_.Forward(instance); };
    if (model_.has_handles())
      return generations_.handles()->Update(HandlePool::Scope::kAll, generations_.young_start(), forward);
    for (const Roots* const kind : {&roots.stacks, &roots.strong, &roots.weak, &roots.classes}) {
      for (const std::span<WordIndex> span : *kind) std::ranges::transform(span, span.begin(), forward);
    }
  }

  std::size_t FilledBytes(std::size_t index) const {
    return (table_.end_ranks[index] - (index == 0 ? 0 : table_.end_ranks[index - 1])) * kWordBytes;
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
        table_.ranks[word / WordBitmap::kCellWords] = static_cast<std::uint32_t>(live_words_);
        live_words_ += static_cast<std::size_t>(std::popcount(live_.bits().CellOf(word)));
      }
      for (std::size_t word = begin; word < end; word += LiveMap::kRegionWords) {
        const std::size_t first = live_.FirstObject(word);
        if (first < RegionEnd(word)) regions_.push_back({first, table_.Rank(first)});
      }
    }
    const Range old = generations_.old().extent();
    table_.dense_prefix_end = live_.bits().NextClear(model_.WordOf(old.begin), model_.WordOf(old.end));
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

  void AssignSpaces(std::size_t most_old_bytes) {
    std::size_t rank = 0;
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      const Space& space = generations_.spaces()[index];
      table_.shifts[index] = model_.WordOf(space.reserved().begin) - rank;
      const std::size_t bytes = std::min(space.capacity_bytes(), index == 0 ? most_old_bytes : SIZE_MAX);
      rank = table_.end_ranks[index] = ObjectRankAt(rank + bytes / kWordBytes);
      Unpoison({space.reserved().begin, space.reserved().begin + FilledBytes(index)});
    }
  }

  void ForgetOldLayout() {
    const Range old = generations_.old().extent();
    // This also clears the dense prefix's starts in the cell where it ends. That region is never skipped, so
    // UpdateObjects records them again.
    starts_.bits().ClearCells(table_.dense_prefix_end, model_.WordOf(old.end));
    for (const std::size_t group : generations_.cards().DirtyGroups(model_.OffsetOf(old.end))) {
      generations_.cards().TakeGroup(group, [](std::size_t /*begin*/, std::size_t /*end*/) {});
    }
  }

  // How far resident memory would exceed the limit if the young spaces kept their pages while old grew.
  std::size_t ExcessOver(std::size_t resident_limit_bytes) const {
    if (table_.end_ranks[0] < live_words_) return 0;
    std::size_t bytes = Excess(FilledBytes(0), generations_.old().extent().size());
    for (const Space& space : generations_.spaces()) bytes += space.extent().size();
    return Excess(bytes, resident_limit_bytes);
  }

  // Pages go back only between batches, so the limit can be exceeded by one batch: kBatchBytes and its last object.
  std::size_t BatchEnd(std::size_t first) const {
    const std::size_t end_word = regions_[first].first + kBatchBytes / kWordBytes;
    return static_cast<std::size_t>(std::ranges::lower_bound(regions_, end_word, {}, &Region::first) -
                                    regions_.begin());
  }

  // Releases the emptied young pages below the region `next`, until `wanted_bytes` have been released in all.
  void GiveBackYoung(const Region& next, std::size_t wanted_bytes) {
    std::byte* const end = model_.base() + AlignDown(next.first * kWordBytes, kHugePageBytes);
    for (const Space& space : std::span(generations_.spaces()).subspan(1)) {
      const Range drained = {std::max(given_back_end_, space.extent().begin),
                             std::min(end, AlignUp(space.extent().end, kPageBytes))};
      if (drained.begin >= drained.end || given_back_bytes_ >= wanted_bytes) continue;
      given_back_end_ =
          std::min(drained.end, AlignUp(drained.begin + (wanted_bytes - given_back_bytes_), kHugePageBytes));
      const Range pages = {drained.begin, given_back_end_};
      PassOnToOld(pages, next.rank * kWordBytes);
      GiveBack(pages);
      given_back_bytes_ += pages.size();
    }
  }

  // Remaps whole huge pages of `pages` to the part of old that will be filled next, beyond its first `filled_bytes`.
  void PassOnToOld(Range pages, std::size_t filled_bytes) {
    const Space& old = generations_.old();
    std::byte* const start = old.reserved().begin;
    std::byte* from = AlignUp(pages.begin, kHugePageBytes);
    std::byte* to = AlignUp(std::max(old.extent().end, start + filled_bytes), kHugePageBytes);
    for (; from + kHugePageBytes <= pages.end && to + kHugePageBytes <= start + FilledBytes(0); to += kHugePageBytes) {
      if (!IsResident(to) && MoveHugePage(from, to)) from += kHugePageBytes;
    }
  }

  void Relocate(std::size_t index, Worker& worker) {
    const Region& region = regions_[index];
    const std::size_t end_rank = index + 1 < regions_.size() ? regions_[index + 1].rank : live_words_;
    // Skips a region of the dense prefix that points only into the dense prefix. Long-lived data mostly ends up so.
    if (RegionEnd(region.first) > untouched_end_ || live_.ReachOf(region.first) >= table_.dense_prefix_end) {
      FindRuns(region.first, end_rank - region.rank, worker.runs);
      UpdateObjects(worker.runs, region.rank, end_rank);
      if (worker.runs.back().end > table_.dense_prefix_end) {
        AwaitRoom(index, table_.PlaceOfRank(end_rank - 1) + 1, worker.unmoved_region);
        MoveWords(worker.runs, region.rank);
      }
    }
    moved_[index].store(true, std::memory_order_release);
  }

  // Finds the `count` live words from `word` on.
  void FindRuns(std::size_t word, std::size_t count, std::vector<LiveRun>& runs) const {
    runs.clear();
    for (const std::size_t region_end = RegionEnd(word); count > 0; word = runs.back().end) {
      word = live_.bits().NextSet(word, region_end);
      runs.push_back({word, live_.bits().NextClear(word, word + count)});
      count -= runs.back().end - word;
    }
  }

  void AwaitRoom(std::size_t index, std::size_t destination_end, std::size_t& unmoved) const {
    for (; unmoved < index && regions_[unmoved].first < destination_end; ++unmoved) {
      // Acquire: that region's worker must have finished reading the memory that this one will overwrite.
      while (!moved_[unmoved].load(std::memory_order_acquire)) std::this_thread::yield();
    }
  }

  // Before the objects move, updates their references and headers, and records their starts and cards at their new
  // addresses.
  [[gnu::noinline]] void UpdateObjects(std::span<const LiveRun> runs, std::size_t rank, std::size_t end_rank) {
    const Model model = model_;
    const ForwardingTable table = table_;
    const Range own_cards =
        WholeCards({model.AddressOf(rank + table.shifts[0]), model.AddressOf(end_rank + table.shifts[0])});
    const std::size_t young_start = young_start_;
    for (std::size_t index = 0; index < std::min(kRunsAhead, runs.size()); ++index) PrefetchFront(runs[index]);
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (index + kRunsAhead < runs.size()) PrefetchFront(runs[index + kRunsAhead]);
      std::byte* object = model.AddressOf(runs[index].begin);
      std::byte* const end = model.AddressOf(runs[index].end);
      // Each object before `old_end` goes to old, at this distance.
      const std::ptrdiff_t distance = model.AddressOf(rank + table.shifts[0]) - object;
      const std::byte* const old_end = object + Excess(table.end_ranks[0], rank) * kWordBytes;
      rank += runs[index].end - runs[index].begin;
      while (object < end) {
        __builtin_prefetch(std::min(object + kAheadBytes, end), 1);
        __builtin_prefetch(std::min(object + kAheadBytes + kCacheLineBytes, end), 1);
        const Shape& shape = model.ShapeOf(object);
        const std::size_t bytes = model.SizeOf(object, shape);
        const MarkWord mark(Model::template As<std::uint64_t>(object));
        if (mark != MarkWord::Fresh()) [[unlikely]] {
          Model::template As<std::uint64_t>(object) = mark.Compacted().bits();
        }
        if (shape.has_references()) {
          const bool to_old = object < old_end;
          if (to_old)
            starts_.Record(model.ReferenceTo(object + distance), bytes, own_cards.Contains(object + distance));
          if (shape.kind == ShapeKind::kReferenceArray) Model::SetNeedsBarrier(object, to_old);
          model.ForEachSlot(object, shape, [&](std::byte* slot) __attribute__((always_inline)) {
            const WordIndex target = model.Load(slot);
            if (target < table.dense_prefix_end) return;
            const WordIndex moved = table.Forward(target);
            model.Redirect(slot, moved);
            if (to_old && moved >= young_start) [[unlikely]] {
              cards_.Dirty(slot + distance);
            }
          });
        }
        object += bytes;
      }
    }
  }

  // Walking objects misses the cache on each header in turn, but the live map shows in advance which lines to prefetch.
  [[gnu::always_inline]] void PrefetchFront(LiveRun run) const {
    const std::byte* const begin = model_.AddressOf(run.begin);
    const std::byte* const last = model_.AddressOf(run.end - 1);
    for (std::size_t line = 0; line < 4; ++line) __builtin_prefetch(std::min(begin + line * kCacheLineBytes, last), 1);
    for (const std::byte* line = begin + 4 * kCacheLineBytes; line < std::min(last, begin + kAheadBytes);
         line += kCacheLineBytes)
      __builtin_prefetch(line, 1);
  }

  void MoveWords(std::span<const LiveRun> runs, std::size_t rank) {
    for (const LiveRun run : runs) {
      for (std::size_t word = run.begin; word < run.end;) {
        const std::size_t words = std::min(run.end - word, table_.end_ranks[table_.SpaceOfRank(rank)] - rank);
        const std::size_t place = table_.PlaceOfRank(rank);
        if (place != word) std::memmove(model_.AddressOf(place), model_.AddressOf(word), words * kWordBytes);
        word += words;
        rank += words;
      }
    }
  }

  const Model model_;
  Generations& generations_;
  const LiveMap& live_;
  ForwardingTable table_;
  ObjectStarts& starts_ = generations_.starts();
  const CardTable::Marker cards_ = generations_.cards().marker();
  const std::size_t young_start_;
  std::size_t live_words_ = 0;
  std::size_t untouched_end_ = 0;
  std::vector<Region> regions_;  // Those in which an object starts.
  std::vector<std::atomic<bool>> moved_;
  std::byte* given_back_end_ = model_.base();
  std::size_t given_back_bytes_ = 0;
};

}  // namespace heaphammer
