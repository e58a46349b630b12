// Atomic operations. Each runs on a fiber, just after ArriveAtAtomic.
#pragma once

#include "harness/check/machine/accesses.h"

namespace heaphammer::check {

// An atomic instruction with its operands. What it does depends on the value that it sees.
struct Instruction {
  enum class Kind : std::uint8_t { kLoad, kStore, kModify, kCas };

  [[gnu::always_inline]] Operation OnSeeing(Word seen) const {
    if (kind == Kind::kLoad) return {true, false, order, seen};
    if (kind == Kind::kStore) return {false, true, order, operand};
    if (kind == Kind::kModify) return {true, true, order, apply(seen, operand, context)};
    return seen == expected ? Operation{true, true, order, operand} : Failure(seen);
  }
  Operation Failure(Word seen) const { return {true, false, failure_order, seen}; }

  Kind kind;
  std::memory_order order;
  const char* name;
  Word operand = 0;
  // Of a CAS.
  Word expected = 0;
  std::memory_order failure_order = std::memory_order_relaxed;
  bool is_weak = false;
  // Of a read-modify-write.
  Word (*apply)(Word old, Word operand, void* context) = nullptr;
  void* context = nullptr;
};

struct AtomicResult {
  Word seen;
  bool wrote;
};

[[gnu::always_inline]] inline void ArriveAtAtomic(Site site, const volatile void* word, std::size_t bytes) {
  scheduler.Arrive(site, AddressOf(word), bytes);
}

// Handles every case. With `may_choose` false, the operation comes after the newest store.
AtomicResult ExecuteSlowly(Address address, std::size_t bytes, const Instruction& instruction, bool may_choose = true);

// A quick test that gives a superset of the operation's legal choices.
[[gnu::always_inline]] inline ChoiceSet PossibleChoices(const Location& location, const Instruction& instruction,
                                                        const Operation& operation) {
  return (memory_model.MayReorder(scheduler.self().index, location) ? kReorderings : 0) |
         (instruction.is_weak && operation.writes ? kSpuriousEvents : 0);
}

// Whether an operation and the newest store are both seq_cst.
inline bool IsAmongSeqCst(const Location& location, const Operation& operation) {
  return operation.order == std::memory_order_seq_cst && location.store_is_seq_cst;
}

// Tells the coverage if an operation comes right after another thread's store to its word.
[[gnu::always_inline]] inline void CoverCommunication(Location& location, const Operation& operation) {
  const Fiber& self = scheduler.self();
  // With no branch, since chance decides whose store it is.
  const bool is_foreign = (location.store_time != 0) & (location.store_thread != self.index);
  site_coverage.Communicate(self.previous_site, self.site, location.store_site & -Site{is_foreign}, [&] {
    return SiteCoverage::Communication{location.store_step, self.site, self.index, location.store_thread};
  });
  if (operation.writes) location.store_step = static_cast<std::uint32_t>(scheduler.steps());
}

// The rest of Execute, for when the chooser may make one of `candidates`.
AtomicResult ExecuteWithChoice(Address address, std::size_t bytes, const Instruction& instruction,
                               ChoiceSet candidates);

// The common case is inline: an aligned word that has a cell to itself, with no choice to make, and with neither
// the event log nor ThreadSanitizer running.
template <class T>
[[gnu::always_inline]] inline AtomicResult Execute(T* word, const Instruction& instruction) {
  const Address address = AddressOf(word);
  Fiber& self = scheduler.self();
  // These copy the instruction, so that it stays in registers in the common case.
  const auto slowly = [&] { return ExecuteSlowly(address, sizeof(T), Instruction(instruction)); };
  if (sizeof(T) > kWordBytes || !IsInSpace(address) || address % sizeof(T) != 0) return slowly();
  Page& page = memory.Find(address);
  if (!IsPrepared(page, address, sizeof(T), instruction.kind != Instruction::Kind::kLoad, self.site)) return slowly();

  const T seen = *word;
  Operation operation = instruction.OnSeeing(seen);
  if (machine.is_concurrent()) {
    Cell* const cell = shadow.CellAt</*kQuickly=*/true>(page.shadow, address, sizeof(T));
    if (cell == nullptr || cell->is_split()) return slowly();
    Location& location = shadow.HistoryOf(*cell).location;
    memory_model.Open(location, sizeof(T));
    if (const ChoiceSet possible = PossibleChoices(location, instruction, operation);
        chooser.IsInterestedIn(possible)) {
      const ChoiceSet candidates = chooser.Consider(possible, IsAmongSeqCst(location, operation));
      if ((candidates & kReorderings) != 0)
        return ExecuteWithChoice(address, sizeof(T), Instruction(instruction), candidates);
      if (candidates != 0 && chooser.Choose(candidates, [](Choice /*spurious*/) { return true; }) != 0) {
        operation = instruction.Failure(seen);
      }
    }
    CoverCommunication(location, operation);
    memory_model.Perform(self.index, location, address, seen, operation, self.site);
    const Accessor access = {operation.writes ? AccessKind::kAtomicWrite : AccessKind::kAtomicRead, self.index,
                             self.site};
    if (const auto earlier = FindRace(*cell, access, memory_model.ClockOf(self.index))) [[unlikely]] {
      FailRace(address, sizeof(T), *earlier, access);
    }
    memory_model.Tick(self.index);
  }
  if (operation.writes) *word = static_cast<T>(operation.value);
  self.pauses = 0;
  machine.RecordStep(address, seen, static_cast<T>(operation.value),
                     instruction.kind == Instruction::Kind::kCas && !operation.writes);
  return {seen, operation.writes};
}

}  // namespace heaphammer::check
