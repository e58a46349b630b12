#include "allocators/heap/collection/fallback_allocator.h"

namespace heaphammer {

std::byte* FallbackAllocator::AllocateInEden(Backend::Client& client, std::size_t bytes) {
  if (options_.pretenures(bytes)) return nullptr;
  if (void* const object = client.Allocate(bytes)) return static_cast<std::byte*>(object);
  const SpaceUsage eden = spaces_.usage().eden;
  if (eden.extent_bytes == 0 && bytes <= eden.capacity_bytes / 2) throw UnsupportedSizeError(bytes);
  return nullptr;
}

std::byte* FallbackAllocator::AllocateInFromSpace(Backend::Client& client, std::size_t bytes) {
  return driver_.tight() && !options_.pretenures(bytes) ? spaces_.AllocateInFromSpace(bytes, client.stats) : nullptr;
}

std::byte* FallbackAllocator::AllocateOutsideEden(Backend::Client& client, std::size_t bytes) {
  if (std::byte* const object = AllocateInFromSpace(client, bytes)) return object;
  const bool belongs_old = driver_.tight() || options_.pretenures(bytes) || bytes > spaces_.plan().eden_bytes;
  return belongs_old ? spaces_.AllocateInOld(bytes, client.stats) : nullptr;
}

std::byte* FallbackAllocator::CollectAndAllocate(const World::Stop& stop, Backend::Client& client, std::size_t bytes) {
  std::byte* object = nullptr;
  driver_.CollectUntil(stop, bytes, [&](CollectionKind kind) {
    object = AllocateInEden(client, bytes);
    if (object == nullptr) object = AllocateInFromSpace(client, bytes);
    // An elastic plan makes room in old after any collection.
    if (object == nullptr && (kind == CollectionKind::kFull || spaces_.plan().elastic)) {
      object = spaces_.AllocateInOld(bytes, client.stats);
    }
    return object != nullptr;
  });
  return object;
}

bool FallbackAllocator::CollectForHandles(const World::Stop& stop) {
  return driver_.CollectUntil(stop, 0, [&](CollectionKind /*kind*/) {
    const HandleUsage handles = spaces_.usage().handles;
    return handles.claimed < spaces_.plan().handle_limit.value_or(handles.capacity);
  });
}

}  // namespace heaphammer
