// Plain accesses to memory, and the synchronisation that locks and threads bring. All run on a fiber.
#pragma once

#include "harness/check/machine/held_map.h"
#include "harness/check/machine/machine.h"
#include "harness/check/machine/memory_model.h"
#include "harness/check/machine/private_heap.h"
#include "harness/check/machine/race_detector.h"

namespace heaphammer::check {

// Checks an access that is about to happen, and saves what a write will overwrite. The site is the subject's, or
// kCallSite for a client's use of a block. Memory outside the space is the worker's own, and is let through.
[[gnu::noinline]] void Access(Address address, std::size_t bytes, bool is_write, Site site);

inline void Read(const volatile void* address, std::size_t bytes, Site site) {
  Access(AddressOf(address), bytes, false, site);
}
inline void Write(const volatile void* address, std::size_t bytes, Site site) {
  Access(AddressOf(address), bytes, true, site);
}

// As Access, but without the check for races. `changes` is whether the write may alter the bytes.
void PrepareAccess(Address address, std::size_t bytes, bool is_write, bool changes, Site site);

// Whether the address is in the space, and the subject may write there.
bool IsWritable(Address address);

// The subject gives up the contents of whole pages, or every right to them. That counts as a write to each of their
// bytes, though it changes none.
void GiveUpPages(Address begin, Address end, Site site);

[[noreturn]] void FailRace(Address address, std::size_t bytes, Accessor earlier, Accessor later);
// Fails if ThreadSanitizer has found a race in the latest access, which the machine's own detector has passed.
void FailIfSanitizerDisagrees(Address address, Site site);

// Whether an access to an aligned word of the space needs nothing of PrepareAccess: its page allows it, and for a write
// the cache line has been saved already.
[[gnu::always_inline]] inline bool IsPrepared(const Page& page, Address address, std::size_t bytes, bool is_write,
                                              Site site) {
  if ((is_write ? page.writable : page.readable) != memory.version() || machine.IsSpecial(site)) return false;
  if (PrivateHeap::LooksPoisoned(address)) return false;
  return !is_write || (Memory::IsSaved(page, address) && (site == kCallSite || !held::AnyOfWord(address, bytes)));
}

// As Access, for 1, 2, 4 or 8 bytes. Whatever is unusual, a race included, is left to Access.
[[gnu::always_inline]] inline void AccessWord(Address address, std::size_t bytes, bool is_write, Site site) {
  if (!IsInSpace(address) || address % bytes != 0) return Access(address, bytes, is_write, site);
  Page& page = memory.Find(address);
  if (!IsPrepared(page, address, bytes, is_write, site)) return Access(address, bytes, is_write, site);
  if (machine.is_concurrent()) {
    Cell* const cell = shadow.CellAt</*kQuickly=*/true>(page.shadow, address, bytes);
    const Accessor access = {is_write ? AccessKind::kWrite : AccessKind::kRead, scheduler.self().index, site};
    if (cell == nullptr || cell->is_split() || FindRace(*cell, access, memory_model.ClockOf(access.thread))) {
      return Access(address, bytes, is_write, site);
    }
  }
  machine.CountAccesses(1);
}

// Whatever came before a Release of an object happens before whatever follows a later Acquire of it. An acquire load of
// the object's first byte counts as an Acquire.
void Acquire(const volatile void* object);
void Release(const volatile void* object);

// Synchronises with a fiber that has ended or been stopped, as a join does.
void AcquireThread(unsigned fiber);

void Fence(Site site, std::memory_order order);

}  // namespace heaphammer::check
