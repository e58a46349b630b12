#include "allocators/heap/mutator_core.h"

#include <cstring>
#include <utility>

#include "allocators/heap/heap.h"
#include "allocators/heap/reclaimer.h"

namespace heaphammer {
namespace {

// Addresses only, for 16 million Locals: far more than the frames that hold them can number.
constexpr std::size_t kRootStackBytes = 64 * kMiB;

thread_local MutatorCore* running_here = nullptr;

std::atomic<std::uint64_t> mutators_made = 0;

// Long enough to be zeroed at the full speed of memory, and short enough to stay in the second-level cache.
constexpr std::size_t kWindowBytes = 64 * kKiB;

std::size_t WindowBytesFor(const HeapOptions& options) {
  const std::size_t stress_bytes = options.stress.collect_every_bytes;
  const std::size_t most_bytes = stress_bytes == 0 ? kWindowBytes : std::min(kWindowBytes, stress_bytes / 4);
  return AlignDown(std::min(most_bytes, options.effective_pretenure_bytes() - 1), kWordBytes);
}

}  // namespace

MutatorCore::MutatorCore(Heap& heap, Widths widths)
    : base_(heap.generations_.base()),
      young_start_{heap.generations_.young_start()},
      remembered_start_(heap.options().stress.fault == PlantedFault::kDroppedBarrier ? UINT32_MAX : young_start()),
      zero_at_refill_(heap.options().zero_at_refill),
      cards_(heap.generations_.cards().marker()),
      serial_(++mutators_made),
      epoch_(serial_ << 40),
      handle_pool_(heap.generations_.handles()),
      window_bytes_(WindowBytesFor(heap.options())),
      pretenure_bytes_(heap.options().effective_pretenure_bytes()),
      stress_bytes_(heap.options().stress.collect_every_bytes),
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
  if (!locals().empty()) Die("a Local outlived its mutator");
  // Detaching waits out a collection, which must not wait in turn for another mutator that this thread is running.
  std::optional<Blocking> other_blocked;
  if (MutatorCore* const other = RunningOn(heap_); other != nullptr && other != this) other_blocked.emplace(*other);
  if (!lock_records().empty()) {
    const Resumed running(*this);
    while (!lock_records().empty()) heap_.synchronizer_->Release(*this, lock_records().back());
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
  safepoint_.RecallBenched();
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

// Makes the thread poll at its next allocation. If it is just opening a window, it may run to the end of that first.
void MutatorCore::Interrupt() {
  StoreRacy(limit_, {});
  StoreRacy(zeroed_limit_, {});
}

// Tells the client how much of its buffer the inline path has used.
void MutatorCore::SyncBuffer() {
  if (window_end_ != 0) client_->buffer.begin = base_.AddressOf(top());
}

void MutatorCore::RetireBuffer() {
  SyncBuffer();
  client_->Retire();
  CloseWindow();
}

void MutatorCore::CloseWindow() {
  top_ = {};
  window_end_ = 0;
  Interrupt();
}

void MutatorCore::OpenWindow() {
  const Range buffer = client_->buffer;
  if (buffer.empty()) return CloseWindow();
  const std::size_t begin = base_.WordOf(buffer.begin);
  // Only an object beside the buffer leaves the old window as it was, and it need not be zeroed twice.
  const bool intact = begin == top() && begin < window_end_ && window_end_ <= base_.WordOf(buffer.end);
  if (intact && LoadRacy(limit_) != Position{}) return;
  const std::size_t bytes = std::min(buffer.size(), window_bytes_);
  unstressed_bytes_ += bytes;
  ++window_changes_;
  top_ = Position{begin};
  window_end_ = begin + bytes / kWordBytes;
  StoreRacy(limit_, Position{window_end_});
  StoreRacy(zeroed_limit_, {});
}

std::size_t MutatorCore::AllocateZeroedSlowly(std::size_t bytes) {
  const std::size_t word = AllocateUnzeroed(bytes);
  std::memset(base_.AddressOf(word + 1), 0, bytes - kWordBytes);
  if (zero_at_refill_ && window_end_ != 0 && LoadRacy(zeroed_limit_) == Position{}) {
    const Range window = {base_.AddressOf(top()), base_.AddressOf(window_end_)};
    Unpoison(window);
    std::memset(window.begin, 0, window.size());
    Poison(window);
    ++window_changes_;
    StoreRacy(zeroed_limit_, LoadRacy(limit_));
  }
  return word;
}

std::size_t MutatorCore::AllocateSlowly(std::size_t bytes) {
  SyncBuffer();
  std::byte* object = nullptr;
  if (!safepoint_.requested() && bytes < pretenure_bytes_ && stress_bytes_ == 0) [[likely]] {
    object = static_cast<std::byte*>(bytes <= client_->buffer.size() ? client_->buffer.Cut(bytes)
                                                                     : client_->Allocate(bytes));
  }
  // A backend that grants no buffers comes here for every object, and should pay for nothing else.
  if (window_end_ != 0 || !client_->buffer.empty()) OpenWindow();
  if (object == nullptr) object = AllocateAnywhere(bytes);
  Unpoison({object, object + bytes});
  return base_.WordOf(object);
}

[[gnu::noinline]] std::byte* MutatorCore::AllocateAnywhere(std::size_t bytes) {
  Reclaimer& reclaimer = *heap_.reclaimer_;
  if (stress_bytes_ != 0) CollectIfStressed(bytes);
  while (true) {
    if (safepoint_.requested()) Park();
    SyncBuffer();
    auto* object = bytes < pretenure_bytes_ ? static_cast<std::byte*>(client_->Allocate(bytes)) : nullptr;
    OpenWindow();
    if (object == nullptr) object = reclaimer.AllocateOutsideEden(*client_, bytes);
    if (object != nullptr) return object;
    // This thread has been running since it failed, so nobody has collected in between.
    if (!safepoint_.TryRequest()) continue;
    object = reclaimer.CollectAndAllocate(World::Stop(heap_.world_, this), *client_, bytes);
    OpenWindow();
    if (object == nullptr) throw OutOfMemoryError(bytes, UsableHeapBytes(heap_.options()));
    return object;
  }
}

void MutatorCore::CollectIfStressed(std::size_t bytes) {
  unstressed_bytes_ += bytes;
  if (unstressed_bytes_ < stress_bytes_) return;
  unstressed_bytes_ = 0;
  Collect(CollectionKind::kMinor);
}

}  // namespace heaphammer
