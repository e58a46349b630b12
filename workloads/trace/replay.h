// The workload trace:FILE. None of its own tables or buffers come from malloc.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <span>

#include "allocators/platform/reservation.h"
#include "workloads/trace/milestone.h"
#include "workloads/trace/script.h"
#include "workloads/trace/stamped_blocks.h"

namespace heaphammer::trace {

// Good for one pass, in which each of the script's replayers calls Run on a thread of its own.
class Replay {
 public:
  explicit Replay(const Script& script)
      : script_(script), pages_(replayers() * sizeof(ScriptPage), Pages::kSmall), table_(TableBytes(), Pages::kSmall) {
    // Page faults on these are not the allocator's, so they happen here, before the timing.
    std::memset(pages_.As<void>(), 0, pages_.range().size());
    std::memset(table_.As<void>(), 0, table_.range().size());
  }

  // If one replayer throws, the others return early.
  template <Memory M>
  std::uint64_t Run(M& memory, int replayer) const {
    try {
      const std::uint64_t checksum = RunWithTable(memory, replayer);
      progress_[replayer].Advance(Milestone::kEnd);
      return checksum;
    } catch (...) {
      failed_ = true;
      progress_[replayer].Advance(Milestone::kEnd);
      table_taken_[replayer].Advance(Milestone::kEnd);
      throw;
    }
  }

 private:
  int replayers() const { return script_.summary().replayers; }
  std::size_t TableBytes() const { return script_.summary().slots * sizeof(void*); }

  template <Memory M>
  std::uint64_t RunWithTable(M& memory, int replayer) const {
    if constexpr (M::kFrees) {
      static_assert(sizeof(RefIn<M, Block>) <= sizeof(void*));
      return Perform(memory, table_.As<RefIn<M, Block>>(), replayer);
    } else {
      // A collector must see the table, so it is an array in the heap.
      const auto table = memory.Root(replayer == 0 ? MakeTable(memory) : TakeTable(memory));
      if (replayer != 0) table_taken_[replayer].Advance(1);
      return table.get() ? Perform(memory, table, replayer) : 0;
    }
  }

  template <Memory M>
  RefIn<M, Array<Block>> MakeTable(M& memory) const {
    const auto shared = memory.Share(memory.template NewArray<Block>(script_.summary().slots));
    shared_table_ = &shared;
    table_taken_[0].Advance(1);
    memory.Block([&] {
      for (int replayer = 1; replayer < replayers(); ++replayer) table_taken_[replayer].Await(1);
    });
    return memory.Get(shared);
  }

  // Null if replayer 0 could not make it.
  template <Memory M>
  RefIn<M, Array<Block>> TakeTable(M& memory) const {
    using Shared = decltype(memory.Share(RefIn<M, Array<Block>>{}));
    memory.Block([&] { table_taken_[0].Await(1); });
    if (shared_table_ == nullptr) return {};
    return memory.Get(*static_cast<const Shared*>(shared_table_));
  }

  template <Memory M, class Table>
  std::uint64_t Perform(M& memory, const Table& table, int replayer) const {
    StampedBlocks<M, Table> blocks(memory, table);
    ScriptPage& page = pages_.As<ScriptPage>()[replayer];
    std::uint64_t position = 0;
    std::uint64_t checksum = 0;
    for (std::uint64_t offset = script_.summary().first_pages[replayer]; offset != 0; offset = page.next) {
      script_.file().Read(offset, &page, sizeof page);
      for (std::size_t first = 0; first < page.count; first += kStrideSteps) {
        const std::span stride(&page.steps[first], std::min(kStrideSteps, page.count - first));
        for (const Step& next : stride) {
          const Step step = next;
          // A switch, or a chain of equalities, becomes a jump table, which predicts worse.
          if (step.kind == StepKind::kFree) {
            checksum += blocks.Free(step.slot, step.length);
          } else if (step.kind == StepKind::kAllocate) {
            blocks.Allocate(step.slot, step.length);
          } else if (step.kind < StepKind::kReallocate) {
            blocks.AllocateZeroed(step.slot, step.length);
          } else if (step.kind < StepKind::kWait) {
            checksum += blocks.Reallocate(step.slot, step.length);
          } else if (!Wait(memory, step, replayer, position + (&next - stride.data()))) {
            return 0;
          }
        }
        progress_[replayer].Advance(position += stride.size());
        memory.Poll();
      }
    }
    return checksum;
  }

  // False when a replayer has failed, and so may not have made the block that is waited for.
  template <Memory M>
  [[gnu::noinline]] bool Wait(M& memory, Step step, int replayer, std::uint64_t position) const {
    Milestone& awaited = progress_[step.awaited_replayer()];
    if (!awaited.Reached(step.awaited_position())) {
      progress_[replayer].Advance(position);
      memory.Block([&] { awaited.Await(step.awaited_position()); });
    }
    return !failed_;
  }

  const Script& script_;
  Reservation pages_;
  Reservation table_;
  mutable const void* shared_table_ = nullptr;  // On replayer 0's stack, until every replayer has taken it.
  mutable std::atomic<bool> failed_ = false;
  mutable std::array<Milestone, kMostReplayers> table_taken_;
  mutable std::array<Milestone, kMostReplayers> progress_;
};

}  // namespace heaphammer::trace
