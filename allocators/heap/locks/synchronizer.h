#pragma once

#include <memory>
#include <vector>

#include "allocators/heap/events.h"
#include "allocators/heap/locks/lock_stack.h"
#include "allocators/heap/locks/monitor.h"
#include "allocators/heap/options.h"
#include "allocators/heap/threads/world.h"
#include "allocators/objects/object_model.h"

namespace heaphammer {

// Locks and identity hashes: every change of a mark word that is not a collector's. It follows HotSpot up to JDK 17.
//
// A biasable object is biased to the first thread that locks it, which from then on needs no atomic operation. Another
// thread must stop the world to revoke that. An unbiased object locks thin, with one compare-and-swap each way.
// Contention, a wait, or a first hash while locked inflates it to a monitor, which stays until a collection deflates
// it.
//
// `object` is a reference of the calling mutator's. No safepoint falls within the update of a mark word.
class Synchronizer {
 public:
  Synchronizer(const GeneralModel& model, const ClassTable& classes, World& world, const HeapOptions& options)
      : model_(model),
        classes_(classes),
        world_(world),
        listener_(options.mutator_listener),
        scheduler_(options.monitor_scheduler) {}

  void Lock(MutatorThread& mutator, WordIndex object);
  std::uint32_t Hash(MutatorThread& mutator, WordIndex object);

  // These throw std::logic_error unless the mutator holds the lock.
  void Unlock(MutatorThread& mutator, WordIndex object);
  bool Wait(MutatorThread& mutator, WordIndex object, std::optional<std::chrono::nanoseconds> timeout);
  Monitor* MonitorToNotify(MutatorThread& mutator, WordIndex object);  // Null if there can be no waiter.

  void Release(MutatorThread& mutator, LockRecord& record) noexcept;  // Unlock, of a record known to be held.

  // Puts every displaced header back in its object, and takes them out again when it ends. Meanwhile objects may move.
  class RestoredHeaders {
   public:
    RestoredHeaders(Synchronizer& synchronizer, const World::Stop& stop);
    RestoredHeaders(const RestoredHeaders&) = delete;
    RestoredHeaders& operator=(const RestoredHeaders&) = delete;
    ~RestoredHeaders();

   private:
    Synchronizer& synchronizer_;
    const World::Stop& stop_;
  };

  // These need the world stopped.
  void AppendRoots(const World::Stop& stop, RootSet& roots) const;
  void DeflateWhenRestored() { deflate_ = true; }
  LockCounts& counts(const World::Stop& /*stop*/) { return counts_; }

 private:
  std::byte* AddressOf(WordIndex object) const { return model_.AddressOf(model_.Instance(object)); }
  MarkWord LoadMark(WordIndex object) const;
  void StoreMark(WordIndex object, MarkWord mark) const;
  bool SwapMark(WordIndex object, MarkWord expected, MarkWord desired) const;
  ClassState& ClassStateOf(WordIndex object) const;
  void Announce(LockChange::Kind kind, WordIndex object, MarkWord before) const {
    if (listener_ != nullptr) [[unlikely]] {
      listener_->OnLockChange({kind, before, LoadMark(object)});
    }
  }

  LockRecord& HeldRecord(MutatorThread& mutator, WordIndex object) const;
  bool TryLock(MutatorThread& mutator, LockRecord& record, MarkWord mark);
  std::uint32_t TryHash(MutatorThread& mutator, const WordIndex& object, MarkWord mark);
  void Inflate(WordIndex object, MarkWord thin);

  // `object` is a root, since this may be a safepoint.
  void Revoke(MutatorThread& mutator, const WordIndex& object, MarkWord biased);
  void RevokeAtSafepoint(const World::Stop& stop, WordIndex object);
  void MakeThin(const LockStack& stack, LockRecord& outermost);

  const GeneralModel model_;
  const ClassTable& classes_;
  World& world_;
  MutatorListener* const listener_;
  MonitorScheduler* const scheduler_;

  std::mutex mutex_;  // Guards the rest among running threads.
  std::vector<std::unique_ptr<Monitor>> monitors_;
  std::size_t kept_monitors_ = 0;  // By the last deflation.
  bool deflate_ = false;
  LockCounts counts_;
};

}  // namespace heaphammer
