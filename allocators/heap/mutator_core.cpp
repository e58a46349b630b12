#include "allocators/heap/mutator_core.h"

#include <cstring>
#include <utility>

#include "allocators/heap/heap.h"
#include "allocators/heap/reclaimer.h"

namespace heaphammer {
namespace {

// Zeroed just ahead of use, this much is still in the first-level cache when objects are made in it.
constexpr std::size_t kWindowBytes = 16 * kKiB;

// Addresses only, for 16 million Locals: far more than the frames that hold them can number.
constexpr std::size_t kRootStackBytes = 64 * kMiB;

thread_local MutatorCore* running_here = nullptr;

std::atomic<std::uint64_t> mutators_made = 0;

}  // namespace

MutatorCore::MutatorCore(Heap& heap, Widths widths)
    : base_(heap.generations_.base()),
      barrier_start_(heap.options().stress.fault == PlantedFault::kDroppedBarrier ? 0
                                                                                  : heap.generations_.young_start()),
      zero_at_refill_(heap.options().zero_at_refill),
      cards_(heap.generations_.cards().marker()),
      serial_(++mutators_made),
      epoch_(serial_ << 40),
      handle_pool_(heap.generations_.handles()),
      young_start_(heap.generations_.young_start()),
      window_bytes_(std::min(kWindowBytes, AlignDown(heap.options().effective_pretenure_bytes() - 1, kWordBytes))),
      heap_(heap),
      safepoint_(heap.world_.safepoint()),
      root_stack_(kRootStackBytes, Pages::kSmall),
      hash_state_(serial_ << 32) {
  if (heap.options().needs_general_model() != (widths == Widths::kGeneral)) {
    throw std::logic_error(widths == Widths::kGeneral ? "this heap needs a Mutator, or force_general_model"
                                                      : "this heap needs a GeneralMutator");
  }
  // A collection would wait for ever for the one that the thread is not polling.
  if (RunningOn(heap) != nullptr) throw std::logic_error("this thread already runs a mutator of this heap");
  locals_top_ = root_stack_.As<WordIndex>();
  Forbid({root_stack_.range().end - kPageBytes, root_stack_.range().end});
  heap.world_.Attach(*this, heap.reclaimer_->backend());
  Enter();
}

MutatorCore::~MutatorCore() {
  Assert(locals().empty(), "a Local outlived its mutator");
  if (!lock_records().empty()) {
    const Resumed running(*this);
    while (!lock_records().empty()) heap_.synchronizer_->Unlock(*this, lock_records().back().object);
  }
  if (running_.load(std::memory_order_relaxed)) Leave();
  heap_.world_.Detach(*this);
}

MutatorCore* MutatorCore::RunningOn(const Heap& heap) {
  MutatorCore* mutator = running_here;
  while (mutator != nullptr && &mutator->heap_ != &heap) mutator = mutator->next_running_;
  return mutator;
}

void MutatorCore::Enter() {
  if (RunningOn(heap_) != nullptr) Die("a thread tried to run two mutators of one heap at once");
  safepoint_.Enter(running_);
  next_running_ = std::exchange(running_here, this);
}

void MutatorCore::Leave() {
  NextEpoch();
  MutatorCore** link = &running_here;
  for (; *link != this; link = &(*link)->next_running_) {
    if (*link == nullptr) Die("a mutator was blocked twice, or by a thread that does not run it");
  }
  *link = next_running_;
  safepoint_.Leave(running_);
}

void MutatorCore::Park() {
  safepoint_.Leave(running_);
  safepoint_.AwaitResume();
  safepoint_.Enter(running_);
}

void MutatorCore::Collect(CollectionKind kind) {
  NextEpoch();
  while (!safepoint_.TryRequest()) Park();
  heap_.reclaimer_->CollectOnRequest(World::Stop(heap_.world_, this), kind);
}

// Locks.

WordIndex MutatorCore::AtSafepoint(Ref<Object> object) {
  Assert(static_cast<bool>(object), "a null reference was followed");
  const WordIndex word = WordOf(object);
  NextEpoch();
  return word;
}

void MutatorCore::Lock(Ref<Object> object) { heap_.synchronizer_->Lock(*this, AtSafepoint(object)); }

void MutatorCore::Unlock(Ref<Object> object) { heap_.synchronizer_->Unlock(*this, WordOf(object)); }

bool MutatorCore::Wait(Ref<Object> object, std::optional<std::chrono::nanoseconds> timeout) {
  return heap_.synchronizer_->Wait(*this, AtSafepoint(object), timeout);
}

void MutatorCore::Notify(Ref<Object> object) {
  if (Monitor* const monitor = heap_.synchronizer_->MonitorToNotify(*this, WordOf(object))) monitor->NotifyOne();
}

void MutatorCore::NotifyAll(Ref<Object> object) {
  if (Monitor* const monitor = heap_.synchronizer_->MonitorToNotify(*this, WordOf(object))) monitor->NotifyAll();
}

std::uint32_t MutatorCore::IdentityHash(Ref<Object> object) {
  return heap_.synchronizer_->Hash(*this, AtSafepoint(object));
}

// It may be 0, which only makes the caller try again.
std::uint32_t MutatorCore::NextHash() {
  std::uint64_t mixed = ++hash_state_ * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
  return static_cast<std::uint32_t>(mixed >> 32) & MarkWord::kHashMask;
}

// Allocation.

bool MutatorCore::RefillHandles() {
  handles_ = handle_pool_->Claim();
  if (!handles_.empty()) return true;
  if (!safepoint_.TryRequest()) {
    Park();
  } else if (!heap_.reclaimer_->CollectForHandles(World::Stop(heap_.world_, this))) {
    throw OutOfMemoryError(HandlePool::kBytesPerHandle, UsableHeapBytes(heap_.options()));
  }
  return false;
}

// Tells the client how much of its buffer the inline path has used.
void MutatorCore::SyncBuffer() {
  if (limit_ != 0) client_->buffer.begin = base_.AddressOf(top_);
}

void MutatorCore::RetireBuffer() {
  SyncBuffer();
  client_->Retire();
  top_ = limit_ = 0;
}

void MutatorCore::OpenWindow() {
  const Range buffer = client_->buffer;
  if (buffer.empty()) {
    top_ = limit_ = 0;
    return;
  }
  const std::size_t top = base_.WordOf(buffer.begin);
  const std::size_t limit = top + std::min(buffer.size(), window_bytes_) / kWordBytes;
  // What is left of the last window is zero already.
  const std::size_t zero_end = top >= top_ && top <= limit_ ? limit_ : top;
  if (zero_at_refill_ && zero_end < limit) {
    const Range dirty = {base_.AddressOf(zero_end), base_.AddressOf(limit)};
    Unpoison(dirty);
    std::memset(dirty.begin, 0, dirty.size());
    Poison(dirty);
  }
  unstressed_bytes_ += Excess(limit, zero_end) * kWordBytes;
  top_ = top;
  limit_ = limit;
}

WordIndex MutatorCore::AllocateSlowly(std::size_t bytes) {
  std::byte* const object = AllocateAnywhere(bytes);
  OpenWindow();
  if (object == nullptr) throw OutOfMemoryError(bytes, UsableHeapBytes(heap_.options()));
  Unpoison({object, object + bytes});
  return base_.ReferenceTo(object);
}

std::byte* MutatorCore::AllocateAnywhere(std::size_t bytes) {
  Reclaimer& reclaimer = *heap_.reclaimer_;
  if (heap_.options().stress.collect_every_bytes != 0) [[unlikely]] {
    CollectIfStressed(bytes);
  }
  while (true) {
    if (safepoint_.requested()) Park();
    SyncBuffer();
    if (void* const object = reclaimer.pretenures(bytes) ? nullptr : client_->Allocate(bytes)) {
      return static_cast<std::byte*>(object);
    }
    OpenWindow();  // The client may have given its buffer up.
    if (std::byte* const object = reclaimer.AllocateOutsideEden(*client_, bytes)) return object;
    // This thread has been running since it failed, so nobody has collected in between.
    if (safepoint_.TryRequest()) return reclaimer.CollectAndAllocate(World::Stop(heap_.world_, this), *client_, bytes);
  }
}

void MutatorCore::CollectIfStressed(std::size_t bytes) {
  unstressed_bytes_ += bytes;
  if (unstressed_bytes_ < heap_.options().stress.collect_every_bytes) return;
  unstressed_bytes_ = 0;
  Collect(CollectionKind::kMinor);
}

}  // namespace heaphammer
