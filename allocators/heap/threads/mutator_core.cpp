#include "allocators/heap/threads/mutator_core.h"

#include <algorithm>
#include <cstring>

#include "allocators/heap/heap.h"
#include "allocators/heap/heap_parts.h"
#include "allocators/heap/threads/blocking.h"

namespace heaphammer {
namespace {

// Long enough to be zeroed at the full speed of memory, and short enough to stay in the second-level cache.
constexpr std::size_t kWindowBytes = 256 * kKiB;

// No object that should be pretenured fits in a window, so the inline path need not test for one.
std::size_t WindowBytesFor(const HeapOptions& options) {
  if (options.mutator_listener != nullptr) return 0;
  const std::size_t stress_bytes = options.stress.collect_every_bytes;
  const std::size_t most_bytes = stress_bytes == 0 ? kWindowBytes : std::min(kWindowBytes, stress_bytes / 4);
  return AlignDown(std::min(most_bytes, options.effective_pretenure_bytes() - 1), kWordBytes);
}

}  // namespace

MutatorCore::MutatorCore(Heap& heap, Widths widths)
    : thread_(heap.parts_->world.safepoint(), heap.parts_->generations, WindowBytesFor(heap.options())),
      heap_(heap),
      parts_(*heap.parts_),
      handle_pool_(parts_.generations.handles()),
      pretenure_bytes_(heap.options().effective_pretenure_bytes()),
      stress_bytes_(heap.options().stress.collect_every_bytes),
      listener_(heap.options().mutator_listener),
      instrumented_(stress_bytes_ != 0 || listener_ != nullptr),
      zero_at_refill_(heap.options().zero_at_refill) {
  if (heap.options().needs_general_model() != (widths == Widths::kGeneral)) {
    throw std::logic_error(widths == Widths::kGeneral ? "this heap needs a Mutator, or force_general_model"
                                                      : "this heap needs a GeneralMutator");
  }
  // A thread polls one mutator at a time, so a collection would wait for ever for the other.
  if (MutatorThread::RunningUnder(thread_.safepoint()) != nullptr) {
    throw std::logic_error("this thread already runs a mutator of this heap");
  }
  parts_.world.Attach(thread_, parts_.spaces.backend());
  thread_.Enter();
}

MutatorCore::~MutatorCore() {
  if (!thread_.locals.slots().empty()) Die("a Local outlived its mutator");
  // Detaching waits for any collection to end. If this thread is running another mutator, that collection would wait
  // for it in turn, so the other mutator is blocked meanwhile.
  std::optional<Blocking> other_blocked;
  if (MutatorThread* const other = MutatorThread::RunningUnder(thread_.safepoint());
      other != nullptr && other != &thread_) {
    other_blocked.emplace(*other);
  }
  if (!thread_.locks.records().empty()) {
    const Resumed running(*this);
    while (!thread_.locks.records().empty()) parts_.synchronizer.Release(thread_, thread_.locks.records().back());
  }
  if (thread_.running()) thread_.Leave();
  parts_.world.Detach(thread_);
}

void MutatorCore::Collect(CollectionKind kind) {
  thread_.NextEpoch();
  while (!thread_.safepoint().TryRequest()) thread_.Park();
  parts_.driver.CollectOnRequest(World::Stop(parts_.world, &thread_), kind);
}

// Locks.

WordIndex MutatorCore::AtSafepoint(Ref<Object> object) {
  Assert(static_cast<bool>(object), "a null reference was followed");
  const WordIndex word = WordOf(object);
  thread_.NextEpoch();
  return word;
}

void MutatorCore::Lock(Ref<Object> object) { parts_.synchronizer.Lock(thread_, AtSafepoint(object)); }

void MutatorCore::Unlock(Ref<Object> object) { parts_.synchronizer.Unlock(thread_, WordOf(object)); }

bool MutatorCore::Wait(Ref<Object> object, std::optional<std::chrono::nanoseconds> timeout) {
  return parts_.synchronizer.Wait(thread_, AtSafepoint(object), timeout);
}

void MutatorCore::Notify(Ref<Object> object) {
  if (Monitor* const monitor = parts_.synchronizer.MonitorToNotify(thread_, WordOf(object))) monitor->NotifyOne();
}

void MutatorCore::NotifyAll(Ref<Object> object) {
  if (Monitor* const monitor = parts_.synchronizer.MonitorToNotify(thread_, WordOf(object))) monitor->NotifyAll();
}

std::uint32_t MutatorCore::IdentityHash(Ref<Object> object) {
  return parts_.synchronizer.Hash(thread_, AtSafepoint(object));
}

// Addresses.

HeapAddress MutatorCore::HeapAddressOf(const std::byte* address) const {
  const auto& spaces = parts_.generations.spaces();
  const auto space = std::ranges::find_if(spaces, [&](const Space& one) { return one.reserved().Contains(address); });
  return {static_cast<SpaceId>(space - spaces.begin()), static_cast<std::size_t>(address - space->reserved().begin),
          base().OffsetOf(address)};
}

ReferencePath MutatorCore::PathOf(Ref<Object> object) const {
  Assert(static_cast<bool>(object), "a null reference was followed");
  ReferencePath path = {WordOf(object)};
  if (handle_pool_ != nullptr) path.in_handle = handle_pool_->entries()[path.reference].instance;
  path.object = HeapAddressOf(base().AddressOf(path.in_handle.value_or(path.reference)));
  return path;
}

// Allocation.

bool MutatorCore::RefillHandles() {
  thread_.handles = handle_pool_->Claim();
  if (!thread_.handles.empty()) return true;
  if (!thread_.safepoint().TryRequest()) {
    thread_.Park();
  } else if (!parts_.allocator.CollectForHandles(World::Stop(parts_.world, &thread_))) {
    throw OutOfMemoryError(HandlePool::kBytesPerHandle, UsableHeapBytes(heap_.options()));
  }
  return false;
}

std::size_t MutatorCore::AllocateZeroedSlowly(std::size_t bytes) {
  const bool overtaken = thread_.window.overtaken();
  const std::size_t word = AllocateUnzeroed(bytes);
  std::memset(base().AddressOf(word + 1), 0, bytes - kWordBytes);
  if (zero_at_refill_) thread_.window.ZeroAhead(overtaken);
  return word;
}

std::size_t MutatorCore::AllocateSlowly(std::size_t bytes) {
  thread_.window.Sync();
  std::byte* object = nullptr;
  if (!thread_.safepoint().requested() && bytes < pretenure_bytes_ && !instrumented_) [[likely]] {
    Backend::Client& client = thread_.window.client();
    object = static_cast<std::byte*>(bytes <= client.buffer.size() ? client.buffer.Cut(bytes) : client.Allocate(bytes));
  }
  OpenWindow();
  if (object == nullptr) object = AllocateAnywhere(bytes);
  if (base().WordOf(object) - prefaulted_at_ >= Prefaulter::kStepBytes / kWordBytes) [[unlikely]] {
    prefaulted_at_ = base().WordOf(object);
    parts_.spaces.prefaulter().Step();
  }
  Unpoison({object, object + bytes});
  return base().WordOf(object);
}

[[gnu::noinline]] std::byte* MutatorCore::AllocateAnywhere(std::size_t bytes) {
  Backend::Client& client = thread_.window.client();
  if (stress_bytes_ != 0) CollectIfStressed(bytes);
  const AllocationStats former_stats = client.stats;
  Range former_buffer;
  std::byte* object = nullptr;
  while (object == nullptr) {
    if (thread_.safepoint().requested()) thread_.Park();
    thread_.window.Sync();
    former_buffer = client.buffer;
    if (bytes < pretenure_bytes_) object = static_cast<std::byte*>(client.Allocate(bytes));
    OpenWindow();
    if (object == nullptr) object = parts_.allocator.AllocateOutsideEden(client, bytes);
    // If this thread wins the request, no collection has run since its allocation failed, so one is still needed. If it
    // loses, it parks at the top of the loop and tries again.
    if (object != nullptr || !thread_.safepoint().TryRequest()) continue;
    former_buffer = {};
    object = parts_.allocator.CollectAndAllocate(World::Stop(parts_.world, &thread_), client, bytes);
    OpenWindow();
    if (object == nullptr) throw OutOfMemoryError(bytes, UsableHeapBytes(heap_.options()));
  }
  if (listener_ != nullptr) AnnounceAllocation(object, bytes, former_buffer, former_stats);
  return object;
}

// Works out where the object came from by comparing the thread's counters and buffer before and after.
void MutatorCore::AnnounceAllocation(const std::byte* object, std::size_t bytes, Range former_buffer,
                                     const AllocationStats& former_stats) const {
  using enum Allocation::Source;
  const Backend::Client& client = thread_.window.client();
  Allocation allocation = {kSharedTop,           HeapAddressOf(object), bytes,
                           former_buffer.size(), client.buffer.size(),  client.stats};
  const AllocationStats& cost = allocation.cost -= former_stats;
  if (cost.refills > 0) {
    allocation.source = cost.buffer_growths > 0 ? kGrownBuffer : kNewBuffer;
  } else if (object == former_buffer.begin && bytes <= former_buffer.size()) {
    allocation.source = kBuffer;
  } else if (cost.cut_hole_bytes > 0) {
    allocation.source = kFreeList;
  }
  listener_->OnAllocation(allocation);
}

void MutatorCore::CollectIfStressed(std::size_t bytes) {
  unstressed_bytes_ += bytes;
  if (unstressed_bytes_ < stress_bytes_) return;
  unstressed_bytes_ = 0;
  Collect(CollectionKind::kMinor);
}

}  // namespace heaphammer
