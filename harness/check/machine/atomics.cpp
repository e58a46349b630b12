#include "harness/check/machine/atomics.h"

#include <fmt/core.h>

#include <cstring>

namespace heaphammer::check {
namespace {

using Kind = Instruction::Kind;

// One atomic operation, in all its cases.
class AtomicStep {
 public:
  AtomicStep(Address address, std::size_t bytes, const Instruction& instruction)
      : address_(address), bytes_(bytes), instruction_(instruction) {
    if (address % bytes != 0) {
      machine.FailAt(
          self_.site, "misaligned atomic", Fault::kCrash,
          fmt::format("an atomic operation on {} bytes at {}, which is not aligned for it", bytes, NameOf(address)));
    }
    PrepareAccess(address, bytes, instruction.kind != Kind::kLoad, /*changes=*/false, self_.site);
    std::memcpy(&newest_, At(address), bytes);
    seen_ = newest_;
    operation_ = instruction.OnSeeing(seen_);
    if (machine.is_concurrent() && IsInSpace(address)) FindLocation();
  }

  ChoiceSet Consider() const {
    if (location_ == nullptr) return 0;
    const ChoiceSet possible = PossibleChoices(*location_, instruction_, operation_);
    return chooser.IsInterestedIn(possible) ? chooser.Consider(possible, IsAmongSeqCst(*location_, operation_)) : 0;
  }

  AtomicResult Perform(ChoiceSet candidates) {
    if (candidates != 0) Choose(candidates);
    const bool changes = operation_.writes && depth() == 0 && operation_.value != newest_;
    if (changes) {
      PrepareAccess(address_, bytes_, /*is_write=*/true, changes, self_.site);
      std::memcpy(At(address_), &operation_.value, bytes_);
    }
    const bool failed = instruction_.kind == Kind::kCas && !operation_.writes;
    if (event_log.is_on) Log(failed);
    if (location_ != nullptr) TellModel();
    self_.pauses = 0;
    machine.RecordStep(address_, seen_, changes ? operation_.value : seen_, failed);
    using enum Touch::Kind;
    machine.Touched({instruction_.kind == Kind::kLoad                 ? kReads
                     : operation_.writes && operation_.value != seen_ ? kChanges
                                                                      : kWrites,
                     address_, bytes_});
    return {seen_, operation_.writes};
  }

 private:
  unsigned depth() const { return choice_ <= kMaxReordering ? choice_ : 0; }

  // Each cell of the word has a copy of its location. If they differ, the bytes have been used in other sizes.
  void FindLocation() {
    bool is_mixed = false;
    shadow.ForEachCell(memory.Find(address_).shadow, address_, bytes_, [&](Cell& cell) {
      cells_[cell_count_++] = &cell;
      Location& own = shadow.HistoryOf(cell).location;
      if (location_ == nullptr) location_ = &own;
      is_mixed |= own.bytes != location_->bytes || (own.bytes != 0 && own.bytes != bytes_);
    });
    if (is_mixed) {
      Clock released = {};
      for (Cell* cell : std::span(cells_.data(), cell_count_)) {
        const Location& own = shadow.HistoryOf(*cell).location;
        if (own.bytes != 0) released.Join(own.released);
      }
      location_->released = released;
      location_->bytes = sizeof(Word) + 1;
      if (sanitizer_judge.is_on()) sanitizer_judge.Abstain();
    }
    memory_model.Open(*location_, bytes_);
  }

  void Choose(ChoiceSet candidates) {
    if (machine.IsInWaiterPool(address_)) candidates &= ~kReorderings;
    if ((candidates & kReorderings) != 0) {
      candidates &= ~kReorderings | ((ChoiceSet{2} << memory_model.Depth(self_.index, *location_)) - 1);
    }
    choice_ = chooser.Choose(candidates, [&](Choice choice) {
      return choice == kSpurious ||
             memory_model.Permits(self_.index, *location_, choice,
                                  instruction_.OnSeeing(memory_model.StoreAt(*location_, choice).overwritten));
    });
    if (choice_ == kSpurious) operation_ = instruction_.Failure(seen_);
    if (depth() == 0) return;
    seen_ = memory_model.StoreAt(*location_, depth()).overwritten;
    operation_ = instruction_.OnSeeing(seen_);
  }

  void Log(bool failed) const {
    constexpr std::array kKinds = {Event::Kind::kLoad, Event::Kind::kStore, Event::Kind::kModify, Event::Kind::kModify};
    Event event = {.kind = failed ? Event::Kind::kFailedCas : kKinds[static_cast<unsigned>(instruction_.kind)],
                   .name = instruction_.name,
                   .address = address_,
                   .bytes = bytes_,
                   .before = seen_,
                   .after = failed ? instruction_.expected : operation_.value,
                   .order = operation_.order,
                   .site = self_.site,
                   .choice = choice_};
    if (depth() != 0) {
      const ModelEvent& store = memory_model.StoreAt(*location_, depth());
      event.passed = {depth() == 1 ? newest_ : memory_model.StoreAt(*location_, depth() - 1).overwritten, store.site,
                      store.thread};
    }
    event_log.Record(event);
  }

  void TellModel() {
    CoverCommunication(*location_, operation_);
    if (depth() == 0) {
      memory_model.Perform(self_.index, *location_, address_, seen_, operation_, self_.site);
    } else {
      memory_model.Reorder(self_.index, *location_, depth(), operation_, self_.site);
    }
    const bool is_checked = !machine.IsSuppressed(self_.site);
    const Accessor access = {operation_.writes ? AccessKind::kAtomicWrite : AccessKind::kAtomicRead, self_.index,
                             self_.site};
    for (Cell* cell : std::span(cells_.data(), cell_count_)) {
      if (cell != cells_.front()) shadow.HistoryOf(*cell).location = *location_;
      if (!is_checked) continue;
      if (const auto earlier = FindRace(*cell, access, memory_model.ClockOf(self_.index))) {
        FailRace(address_, bytes_, *earlier, access);
      }
    }
    memory_model.Tick(self_.index);
    if (!sanitizer_judge.is_on()) return;
    using enum SanitizerJudge::Atomic;
    sanitizer_judge.AccessAtomically(address_, bytes_,
                                     !operation_.writes ? kLoad
                                     : operation_.reads ? kModify
                                                        : kStore,
                                     operation_.order, is_checked);
    FailIfSanitizerDisagrees(address_, self_.site);
  }

  const Address address_;
  const std::size_t bytes_;
  const Instruction& instruction_;
  Fiber& self_ = scheduler.self();

  Word newest_ = 0;
  Word seen_ = 0;
  Operation operation_{};
  Choice choice_ = 0;
  Location* location_ = nullptr;
  std::array<Cell*, sizeof(Word)> cells_;
  std::size_t cell_count_ = 0;
};

}  // namespace

AtomicResult ExecuteSlowly(Address address, std::size_t bytes, const Instruction& instruction, bool may_choose) {
  AtomicStep step(address, bytes, instruction);
  return step.Perform(may_choose ? step.Consider() : 0);
}

AtomicResult ExecuteWithChoice(Address address, std::size_t bytes, const Instruction& instruction,
                               ChoiceSet candidates) {
  return AtomicStep(address, bytes, instruction).Perform(candidates);
}

}  // namespace heaphammer::check
