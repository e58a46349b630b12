#include "allocators/heap/locks/synchronizer.h"

#include <thread>
#include <utility>

#include "allocators/heap/threads/mutator_thread.h"

namespace heaphammer {
namespace {

using MarkState = MarkWord::State;
using Change = LockChange::Kind;
using Role = LockRecord::Role;

// A class's 20th revocation voids all its biases, and its 40th ends biasing for it, as in HotSpot.
constexpr unsigned kBulkRebiasThreshold = 20;
constexpr unsigned kBulkRevokeThreshold = 40;

// Every collection visits every monitor, so idle ones must not pile up. A collection deflates them once the monitors
// number this many more than twice those that the last deflation kept.
constexpr std::size_t kSpareMonitors = 1024;

}  // namespace

// Acquires what the last holder of the lock wrote, and the record or monitor that the word points to.
MarkWord Synchronizer::LoadMark(WordIndex object) const {
  while (true) {
    const MarkWord mark(GeneralModel::MarkOf(AddressOf(object)).load(std::memory_order_acquire));
    if (mark != MarkWord::Inflating()) return mark;
    std::this_thread::yield();
  }
}

void Synchronizer::StoreMark(WordIndex object, MarkWord mark) const {
  GeneralModel::MarkOf(AddressOf(object)).store(mark.bits(), std::memory_order_release);
}

bool Synchronizer::SwapMark(WordIndex object, MarkWord expected, MarkWord desired) const {
  std::uint64_t seen = expected.bits();
  return GeneralModel::MarkOf(AddressOf(object))
      .compare_exchange_strong(seen, desired.bits(), std::memory_order_acq_rel);
}

ClassState& Synchronizer::ClassStateOf(WordIndex object) const {
  return classes_.Get(GeneralModel::ClassOf(AddressOf(object))).state;
}

LockRecord& Synchronizer::HeldRecord(MutatorThread& mutator, WordIndex object) const {
  LockRecord* const record = mutator.locks.Find(object);
  if (record == nullptr) throw std::logic_error("this thread does not hold the object's lock");
  return *record;
}

void Synchronizer::Lock(MutatorThread& mutator, WordIndex object) {
  LockRecord& record = mutator.locks.Push(object, mutator);
  while (!TryLock(mutator, record, LoadMark(record.object))) {
  }
}

bool Synchronizer::TryLock(MutatorThread& mutator, LockRecord& record, MarkWord mark) {
  switch (mark.state()) {
    case MarkState::kUnlocked:
      record.displaced = mark;
      if (!SwapMark(record.object, mark, MarkWord::Thin(&record))) return false;
      record.role = Role::kOwner;
      Announce(Change::kThinLocked, record.object, mark);
      return true;
    case MarkState::kBiased: {
      const ClassState& owner_class = ClassStateOf(record.object);
      const MarkWord mine = mark.BiasedTo(mutator.serial(), owner_class.bias_epoch);
      const bool vacant = mark.thread() == 0 || mark.epoch() != owner_class.bias_epoch;
      if (!owner_class.biasable || (mark != mine && !vacant)) {
        Revoke(mutator, record.object, mark);
        return false;
      }
      if (mark != mine && !SwapMark(record.object, mark, mine)) return false;
      record.role = Role::kBiased;
      Announce(mark == mine ? Change::kBiasReused : Change::kBiased, record.object, mark);
      return true;
    }
    case MarkState::kThin:
      if (mutator.locks.Holds(mark.pointer<LockRecord>())) break;
      Inflate(record.object, mark);
      return false;
    default:
      if (mark.pointer<Monitor>()->IsOwnedBy(mutator)) break;
      mark.pointer<Monitor>()->Enter(mutator);
      record.role = Role::kOwner;
      Announce(Change::kMonitorEntered, record.object, mark);
      return true;
  }
  Announce(Change::kReentered, record.object, mark);
  return true;
}

void Synchronizer::Unlock(MutatorThread& mutator, WordIndex object) {
  LockRecord& record = HeldRecord(mutator, object);
  if (listener_ == nullptr) [[likely]] {
    return Release(mutator, record);
  }
  const MarkWord mark = LoadMark(object);
  Change change = mark.state() == MarkState::kThin ? Change::kThinUnlocked : Change::kMonitorExited;
  if (record.role != Role::kOwner) change = Change::kRecordDropped;
  Release(mutator, record);
  Announce(change, object, mark);
}

void Synchronizer::Release(MutatorThread& mutator, LockRecord& record) noexcept {
  const WordIndex object = record.object;
  if (record.role == Role::kOwner) {
    const MarkWord thin = MarkWord::Thin(&record);
    if (LoadMark(object) != thin || !SwapMark(object, thin, record.displaced))
      LoadMark(object).pointer<Monitor>()->Exit();
  }
  mutator.locks.Remove(record);
}

// While the word is Inflating its owner cannot unlock, so the record stays as it is.
void Synchronizer::Inflate(WordIndex object, MarkWord thin) {
  const std::lock_guard lock(mutex_);
  Monitor& monitor = *monitors_.emplace_back(std::make_unique<Monitor>(scheduler_));
  if (!SwapMark(object, thin, MarkWord::Inflating())) return monitors_.pop_back();
  const LockRecord& record = *thin.pointer<LockRecord>();
  monitor.Inherit(record.thread, object, record.displaced.bits());
  StoreMark(object, MarkWord::Inflated(&monitor));
  ++counts_.inflations;
  Announce(Change::kInflated, object, thin);
}

Monitor* Synchronizer::MonitorToNotify(MutatorThread& mutator, WordIndex object) {
  HeldRecord(mutator, object);
  // It is this thread's own bias, so no safepoint is needed.
  if (const MarkWord mark = LoadMark(object); mark.state() == MarkState::kBiased) Revoke(mutator, object, mark);
  const MarkWord mark = LoadMark(object);
  return mark.state() == MarkState::kInflated ? mark.pointer<Monitor>() : nullptr;
}

bool Synchronizer::Wait(MutatorThread& mutator, WordIndex object, std::optional<std::chrono::nanoseconds> timeout) {
  MonitorToNotify(mutator, object);
  if (const MarkWord mark = LoadMark(object); mark.state() == MarkState::kThin) Inflate(object, mark);
  return LoadMark(object).pointer<Monitor>()->Wait(mutator, timeout);
}

std::uint32_t Synchronizer::Hash(MutatorThread& mutator, WordIndex object) {
  if (const MarkWord mark = LoadMark(object); mark.state() == MarkState::kUnlocked && mark.hash() != 0)
    return mark.hash();
  LockRecord& root = mutator.locks.Push(object, mutator);
  std::uint32_t hash = 0;
  while (hash == 0) hash = TryHash(mutator, root.object, LoadMark(root.object));
  mutator.locks.Remove(root);
  return hash;
}

// Returns 0 if it had to change the mark word first. The caller then reads the word and calls again.
std::uint32_t Synchronizer::TryHash(MutatorThread& mutator, const WordIndex& object, MarkWord mark) {
  switch (mark.state()) {
    case MarkState::kUnlocked:
      if (mark.hash() == 0) SwapMark(object, mark, mark.WithHash(mutator.hashes.Next()));
      return mark.hash();
    case MarkState::kBiased:
      Revoke(mutator, object, mark);
      return 0;
    case MarkState::kThin: {
      const LockRecord* const record = mark.pointer<LockRecord>();
      if (mutator.locks.Holds(record) && record->displaced.hash() != 0) return record->displaced.hash();
      Inflate(object, mark);
      return 0;
    }
    default: {
      std::atomic<std::uint64_t>& header = mark.pointer<Monitor>()->header;
      std::uint64_t seen = header.load(std::memory_order_relaxed);
      const MarkWord displaced(seen);
      if (displaced.hash() == 0) {
        header.compare_exchange_strong(seen, displaced.WithHash(mutator.hashes.Next()).bits(),
                                       std::memory_order_relaxed);
      }
      return displaced.hash();
    }
  }
}

// Revocation.

void Synchronizer::MakeThin(const LockStack& stack, LockRecord& outermost) {
  for (LockRecord& record : stack.records()) {
    if (record.object == outermost.object) record.role = Role::kNested;
  }
  outermost.role = Role::kOwner;
  outermost.displaced = LoadMark(outermost.object).Unbiased();
  StoreMark(outermost.object, MarkWord::Thin(&outermost));
}

void Synchronizer::Revoke(MutatorThread& mutator, const WordIndex& object, MarkWord biased) {
  const ClassState& owner_class = ClassStateOf(object);
  const bool in_force = owner_class.biasable && biased.thread() != 0 && biased.epoch() == owner_class.bias_epoch;
  if (in_force && biased.thread() != mutator.serial()) {
    if (!world_.safepoint().TryRequest()) return mutator.Park();
    const World::Stop stop(world_, &mutator);
    return RevokeAtSafepoint(stop, object);
  }
  // The bias is this thread's or void, so no other thread holds the lock. One that wants to revoke this thread's bias
  // must stop this thread first, so MakeThin needs no compare-and-swap.
  for (LockRecord& record : mutator.locks.records()) {
    if (record.object != object || record.role != Role::kBiased) continue;
    MakeThin(mutator.locks, record);
    return Announce(Change::kBiasRevoked, object, biased);
  }
  if (SwapMark(object, biased, biased.Unbiased())) Announce(Change::kBiasRevoked, object, biased);
}

void Synchronizer::RevokeAtSafepoint(const World::Stop& stop, WordIndex object) {
  const MarkWord biased = LoadMark(object);
  if (biased.state() != MarkState::kBiased) return;  // Its owner revoked it before it stopped.
  ++counts_.revocations;
  ClassState& owner_class = ClassStateOf(object);
  ++owner_class.revocations;
  if (owner_class.revocations == kBulkRebiasThreshold)
    owner_class.bias_epoch = (owner_class.bias_epoch + 1) % MarkWord::kEpochs;
  if (owner_class.revocations == kBulkRevokeThreshold) owner_class.biasable = false;

  // A bias that is held must stay in force, or become a thin lock.
  for (const MutatorThread* const mutator : stop.threads()) {
    for (LockRecord& record : mutator->locks.records()) {
      if (record.role != Role::kBiased || &ClassStateOf(record.object) != &owner_class) continue;
      if (record.object == object || !owner_class.biasable) {
        MakeThin(mutator->locks, record);
      } else {
        StoreMark(record.object, LoadMark(record.object).BiasedTo(mutator->serial(), owner_class.bias_epoch));
      }
    }
  }
  if (const MarkWord mark = LoadMark(object); mark.state() == MarkState::kBiased) StoreMark(object, mark.Unbiased());
  Announce(Change::kBiasRevokedStopping, object, biased);
}

// Collections.

void Synchronizer::AppendRoots(const World::Stop& stop, RootSet& roots) const {
  for (const MutatorThread* const mutator : stop.threads()) {
    for (LockRecord& record : mutator->locks.records()) roots.strong.emplace_back(&record.object, 1);
  }
  for (const std::unique_ptr<Monitor>& monitor : monitors_) roots.weak.emplace_back(&monitor->object, 1);
}

Synchronizer::RestoredHeaders::RestoredHeaders(Synchronizer& synchronizer, const World::Stop& stop)
    : synchronizer_(synchronizer), stop_(stop) {
  for (const MutatorThread* const mutator : stop.threads()) {
    for (LockRecord& record : mutator->locks.records()) {
      if (record.role != Role::kOwner || synchronizer.LoadMark(record.object) != MarkWord::Thin(&record)) continue;
      synchronizer.StoreMark(record.object, record.displaced);
      record.role = Role::kRestored;
    }
  }
  for (const std::unique_ptr<Monitor>& monitor : synchronizer.monitors_) {
    synchronizer.StoreMark(monitor->object, MarkWord(monitor->header));
  }
}

Synchronizer::RestoredHeaders::~RestoredHeaders() {
  Synchronizer& self = synchronizer_;
  for (const MutatorThread* const mutator : stop_.threads()) {
    for (LockRecord& record : mutator->locks.records()) {
      if (record.role != Role::kRestored) continue;
      record.role = Role::kOwner;
      record.displaced = self.LoadMark(record.object);
      self.StoreMark(record.object, MarkWord::Thin(&record));
    }
  }
  const bool deflate =
      std::exchange(self.deflate_, false) || self.monitors_.size() > 2 * self.kept_monitors_ + kSpareMonitors;
  self.counts_.deflations += std::erase_if(self.monitors_, [&](const std::unique_ptr<Monitor>& monitor) {
    return monitor->object == 0 || (deflate && monitor->idle());
  });
  if (deflate) self.kept_monitors_ = self.monitors_.size();
  for (const std::unique_ptr<Monitor>& monitor : self.monitors_) {
    monitor->header = self.LoadMark(monitor->object).bits();
    self.StoreMark(monitor->object, MarkWord::Inflated(monitor.get()));
  }
}

}  // namespace heaphammer
