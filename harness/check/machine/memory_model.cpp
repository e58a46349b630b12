#include "harness/check/machine/memory_model.h"

#include <bit>

#include "harness/check/machine/seq_cst_order.h"

namespace heaphammer::check {

void MemoryModel::Begin(ThreadSet threads, bool keeps_events) {
  for (; threads != 0; threads &= threads - 1) {
    const unsigned thread = std::countr_zero(threads);
    Thread& self = threads_[thread];
    self.clock = {};
    self.clock.Tick(thread);
    if (has_fences) self.at_release_fence = self.until_acquire_fence = {};
  }
  reorderings_.clear();
  next_ = first_unsettled_ = 1;
  keeps_events_ = keeps_events;
  has_seq_cst_fence_ = false;
}

unsigned MemoryModel::Depth(unsigned thread, const Location& location) const {
  std::uint64_t seen_rank = 0;
  for (std::uint32_t number = location.newest_event; IsUnsettled(number); number = EventOf(number).previous_event) {
    const ModelEvent& event = EventOf(number);
    if (!event.HappensBefore(threads_[thread].clock)) continue;
    seen_rank = std::max(seen_rank, event.rank);
    if (!event.is_reordered) break;  // No earlier event has a higher rank.
  }
  unsigned depth = 0;
  std::uint32_t number = location.newest_store;
  for (; depth < kMaxReordering && IsUnsettled(number) && EventOf(number).rank > seen_rank; ++depth) {
    number = EventOf(number).previous_store;
  }
  was_cut_short |= number != 0 && (depth == kMaxReordering || (seen_rank == 0 && !IsUnsettled(number)));
  return depth;
}

std::uint32_t MemoryModel::NumberAt(const Location& location, unsigned depth) const {
  std::uint32_t number = location.newest_store;
  while (--depth > 0) number = EventOf(number).previous_store;
  return number;
}

std::uint32_t MemoryModel::OldestPassed(const Location& location, unsigned depth) const {
  std::uint32_t oldest = next_;
  for (std::uint32_t number = location.newest_store; depth-- > 0; number = EventOf(number).previous_store) {
    oldest = std::min(oldest, number);
  }
  return oldest;
}

// The event that the operation would be, if it went just before the store `passed`.
ModelEvent MemoryModel::Describe(unsigned thread, const ModelEvent& passed, const Operation& operation) const {
  ModelEvent event = passed;
  event.clock = threads_[thread].clock;
  if (operation.reads && Acquires(operation.order)) event.clock.Join(passed.overwritten_released);
  event.rank = operation.writes ? (passed.overwritten_rank + passed.rank) / 4 * 2 : passed.overwritten_rank + 1;
  event.SetOperation(thread, operation);
  event.is_reordered = true;
  return event;
}

bool MemoryModel::Permits(unsigned thread, const Location& location, unsigned depth, const Operation& operation) const {
  const ModelEvent& passed = StoreAt(location, depth);
  // Nothing comes between a read-modify-write and the store that it read.
  if (operation.writes && (passed.reads || passed.rank - passed.overwritten_rank < 4)) return false;

  // Unless there are seq_cst fences, the order gains an edge only from a seq_cst operation to a seq_cst store.
  bool gains_edge = has_seq_cst_fence_;
  for (unsigned at = 1; at <= depth; ++at) {
    gains_edge |= operation.order == std::memory_order_seq_cst && StoreAt(location, at).is_seq_cst;
  }
  if (!gains_edge) return true;

  // Only a reordering makes an edge to an event that ran earlier, so a cycle begins at a store that one has passed.
  std::uint32_t first = OldestPassed(location, depth);
  for (auto earlier = reorderings_.rbegin(); earlier != reorderings_.rend() && earlier->event >= first; ++earlier) {
    first = std::min(first, earlier->oldest_passed);
  }
  if (!IsUnsettled(first) || next_ - first >= kMaxOrderedEvents) {
    was_cut_short = true;
    return false;
  }
  std::array<const ModelEvent*, kMaxOrderedEvents> events;
  for (std::uint32_t number = first; number < next_; ++number) events[number - first] = &EventOf(number);
  const ModelEvent candidate = Describe(thread, passed, operation);
  events[next_ - first] = &candidate;
  return HasSeqCstOrder({events.data(), next_ - first + 1});
}

void MemoryModel::Reorder(unsigned thread, Location& location, unsigned depth, const Operation& operation, Site site) {
  reorderings_.push_back({next_, OldestPassed(location, depth)});
  ModelEvent& passed = EventOf(NumberAt(location, depth));
  const std::uint32_t number = next_++;
  ModelEvent& event = EventOf(number) = Describe(thread, passed, operation);
  event.site = site;
  event.previous_event = std::exchange(location.newest_event, number);
  if (operation.reads) Read(threads_[thread], passed.overwritten_released, operation.order);
  if (!operation.writes) return;
  // The event has taken over what `passed` overwrote, and is now overwritten by it.
  Write(threads_[thread], passed.overwritten_released, operation);
  passed.overwritten = operation.value;
  passed.overwritten_rank = event.rank;
  passed.previous_store = number;
}

void MemoryModel::Fence(unsigned thread, std::memory_order order) {
  Thread& self = threads_[thread];
  if (Acquires(order)) self.clock.Join(self.until_acquire_fence);
  if (Releases(order)) self.at_release_fence = self.clock;
  LogOther(thread, order == std::memory_order_seq_cst);
}

void MemoryModel::KernelBarrier(unsigned thread) { LogOther(thread, true); }

void MemoryModel::StartThread(unsigned parent, unsigned child) {
  Release(parent, [&](const Clock& clock) { threads_[child] = {clock, {}, {}}; });
  Tick(child);
  LogOther(child, false);
}

}  // namespace heaphammer::check
