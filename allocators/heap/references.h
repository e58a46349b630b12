// Using soft, weak and phantom references, which objects/builtin_classes.h declares. Threads may share them.
// None of these is a safepoint.
#pragma once

#include "allocators/heap/mutator.h"
#include "allocators/objects/builtin_classes.h"

namespace heaphammer {

// Null once it is cleared, and always for a phantom reference. It counts as a use of a soft one.
template <class M>
Ref<Object> Referent(M& mutator, Ref<Reference> reference) {
  const Strength strength = mutator.ClassOf(reference).strength;
  if (strength == Strength::kPhantom) return nullptr;
  if (strength == Strength::kSoft) {
    const Ref<SoftReference> soft = mutator.template Cast<SoftReference>(reference);
    const std::int64_t now_ms = mutator.heap().soft_clock_ms();
    if (mutator.GetShared(soft, SoftReference::kTimestamp) != now_ms)
      mutator.Exchange(soft, SoftReference::kTimestamp, now_ms);
  }
  return mutator.GetShared(reference, Reference::kReferent);
}

// This is not a use.
template <class M>
bool IsCleared(M& mutator, Ref<Reference> reference) {
  return !mutator.GetShared(reference, Reference::kReferent);
}

// A reference that is cleared by hand is never enqueued.
template <class M>
void Clear(M& mutator, Ref<Reference> reference) {
  mutator.Exchange(reference, Reference::kReferent, nullptr);
}

template <class M>
bool IsEnqueued(M& mutator, Ref<Reference> reference) {
  return static_cast<bool>(mutator.GetShared(reference, Reference::kNext));
}

// Removes a reference from the queue, or returns null. Lock-free: only a collection adds, and none can start in here,
// so a head that is unchanged has not left and come back.
template <class M>
Ref<Reference> Dequeue(M& mutator, Ref<ReferenceQueue> queue) {
  while (const Ref<Reference> head = mutator.GetShared(queue, ReferenceQueue::kHead)) {
    const Ref<Reference> next = mutator.GetShared(head, Reference::kNext);
    if (mutator.CompareExchange(queue, ReferenceQueue::kHead, head, next == head ? nullptr : next) == head) {
      mutator.Exchange(head, Reference::kNext, nullptr);
      return head;
    }
  }
  return nullptr;
}

}  // namespace heaphammer
