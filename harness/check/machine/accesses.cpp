#include "harness/check/machine/accesses.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "harness/check/machine/mappings.h"

namespace heaphammer::check {
namespace {

void LogAccess(Address address, std::size_t bytes, bool is_write, Site site, bool blamed) {
  event_log.Record({.kind = is_write ? Event::Kind::kWrite : Event::Kind::kRead,
                    .address = address,
                    .bytes = bytes,
                    .site = site,
                    .blamed = blamed});
}

[[noreturn]] void FailAccess(Address address, std::size_t bytes, bool is_write, Site site, Fault fault,
                             std::string_view why) {
  LogAccess(address, bytes, is_write, site, /*blamed=*/true);
  scheduler.Fail({.fault = fault,
                  .message = fmt::format("{}{} {} {} bytes at {}, {}", site == kCallSite ? "the client on " : "",
                                         ThreadName(scheduler.self().thread), is_write ? "writes" : "reads", bytes,
                                         NameOf(address), why),
                  .site = site});
}

// Fails as the processor would, unless the subject has the right to the page of `at`.
void VetPage(Address at, Address address, std::size_t bytes, bool is_write, Site site) {
  if (IsInSpace(at) && (is_write ? memory.Find(at).writable : memory.Find(at).readable) == memory.version()) return;
  const mappings::Mapping* const mapping = mappings::Find(at);
  if (mapping == nullptr && IsIn(Area::kRegion, at) && at - machine.region() >= machine.region_bytes()) {
    FailAccess(address, bytes, is_write, site, Fault::kOutOfRegion,
               fmt::format("outside the region of {} bytes", machine.region_bytes()));
  }
  if (mapping == nullptr) FailAccess(address, bytes, is_write, site, Fault::kCrash, "which is not mapped: SIGSEGV");
  const bool is_writable = (mapping->protection & PROT_WRITE) != 0;
  if (is_write ? !is_writable : mapping->protection == PROT_NONE) {
    FailAccess(address, bytes, is_write, site, Fault::kCrash, "which is protected: SIGSEGV");
  }
  Page& page = memory.PageOf(at);
  page.readable = memory.version();
  page.writable = is_writable ? memory.version() : 0;
}

void CheckPage(Page& page, Address address, std::size_t bytes, const Accessor& access) {
  shadow.ForEachCell(page.shadow, address, bytes, [&](Cell& cell) {
    const Clock& clock = memory_model.ClockOf(access.thread);
    // With the kind constant, the detector compiles to far less.
    const auto earlier = access.kind == AccessKind::kWrite
                             ? FindRace(cell, {AccessKind::kWrite, access.thread, access.site}, clock)
                             : FindRace(cell, {AccessKind::kRead, access.thread, access.site}, clock);
    if (earlier) FailRace(address, bytes, *earlier, access);
  });
}

Location& LocationOf(const volatile void* object) {
  const Address address = AddressOf(object);
  Location& location = shadow.HistoryOf(*shadow.CellAt(memory.PageOf(address).shadow, address, 1)).location;
  memory_model.Open(location, 1);
  return location;
}

// A suppressed access is left out of the race detector, and other threads may run just before it.
void AccessUnchecked(Address address, std::size_t bytes, bool is_write, Site site) {
  scheduler.Arrive(site);
  PrepareAccess(address, bytes, is_write, is_write, site);
  LogAccess(address, bytes, is_write, site, /*blamed=*/false);
  Word value = 0;
  std::memcpy(&value, At(address), std::min(bytes, sizeof value));
  machine.RecordStep(address, value, value);
  machine.Touched({is_write ? Touch::Kind::kChanges : Touch::Kind::kReads, address, bytes});
  if (is_write) memory_model.SettleAllStores();
}

}  // namespace

void PrepareAccess(Address address, std::size_t bytes, bool is_write, bool changes, Site site) {
  if (!IsInSpace(address)) {
    heaphammer_site = site;  // If the address is wild, the handler of the signal finds the place here.
    scheduler.Errno();       // The access may be to errno.
    return;
  }
  for (Address at = AlignDown(address, kPageBytes); at == AlignDown(address, kPageBytes) || at - address < bytes;
       at += kPageBytes) {
    VetPage(at, address, bytes, is_write, site);
  }
  if (PrivateHeap::IsPoisoned(address, bytes)) {
    FailAccess(address, bytes, is_write, site, Fault::kCrash,
               IsIn(Area::kThreadLocals, address) ? "which belonged to a thread that has ended"
               : PrivateHeap::IsFreed(address)    ? "which has been freed"
                                                  : "past the end of what was allocated");
  }
  if (changes && site != kCallSite && held::Any(address, bytes)) {
    FailAccess(address, bytes, is_write, site, Fault::kCorruption, "inside a block that a client holds");
  }
  if (is_write) memory.Save(address, bytes);
}

bool IsWritable(Address address) {
  const mappings::Mapping* const mapping = mappings::Find(address);
  return mapping != nullptr && (mapping->protection & PROT_WRITE) != 0;
}

void Access(Address address, std::size_t bytes, bool is_write, Site site) {
  if (bytes == 0) return;
  if (machine.IsSuppressed(site) && site != kCallSite && IsInSpace(address))
    return AccessUnchecked(address, bytes, is_write, site);
  PrepareAccess(address, bytes, is_write, is_write, site);
  machine.CountAccesses(1 + bytes / (machine.is_concurrent() ? 16 : kCacheLineBytes));
  if (!IsInSpace(address)) return;
  LogAccess(address, bytes, is_write, site, /*blamed=*/false);
  if (!machine.is_concurrent() || machine.IsSuppressed(site)) return;
  // It needs no address, since only a race could make it matter to another thread.
  if (is_write) machine.Touched({Touch::Kind::kChanges, 0, 0});
  const Accessor access = {is_write ? AccessKind::kWrite : AccessKind::kRead, scheduler.self().index, site};
  for (Address at = address, end = address + bytes; at < end; at = AlignDown(at, kPageBytes) + kPageBytes) {
    CheckPage(memory.Find(at), at, std::min(end - at, kPageBytes - at % kPageBytes), access);
  }
  if (!sanitizer_judge.is_on()) return;
  sanitizer_judge.Access(address, bytes, is_write);
  FailIfSanitizerDisagrees(address, site);
}

void GiveUpPages(Address begin, Address end, Site site) {
  if (held::Any(begin, end - begin)) {
    FailAccess(begin, end - begin, true, site, Fault::kCorruption,
               "by giving up pages while a client holds a block there");
  }
  LogAccess(begin, end - begin, true, site, /*blamed=*/false);
  machine.CountAccesses(std::min(end - begin, held::kMaxBytes) / kPageBytes / 32);
  if (machine.is_concurrent() && !machine.IsSuppressed(site)) {
    // Only pages that this execution has touched are looked at. A later access is the same race in another order.
    const auto check = [&](Address page) {
      if (page < begin || page >= end || !shadow.IsOpen(memory.Find(page).shadow)) return;
      CheckPage(memory.Find(page), page, kPageBytes, {AccessKind::kWrite, scheduler.self().index, site});
      machine.CountAccesses(128);
    };
    if (shadow.open_pages().size() < (end - begin) / kPageBytes) {
      std::ranges::for_each(shadow.open_pages(), check);
    } else {
      for (Address page = begin; page < end; page += kPageBytes) check(page);
    }
  }
  memory_model.SettleAllStores();
}

void FailRace(Address address, std::size_t bytes, Accessor earlier, Accessor later) {
  std::vector<Event>& events = event_log.events;
  const auto blame = [&](const Accessor& access) {
    const auto event = std::find_if(events.rbegin(), events.rend(), [&](const Event& other) {
      return other.fiber == access.thread && other.site == access.site && (other.is_plain() || other.is_atomic()) &&
             other.writes() == Writes(access.kind) && other.Overlaps(address, bytes);
    });
    if (event == events.rend()) return address;
    event->blamed = true;
    return event->address;
  };
  const Address shared = std::max(blame(earlier), blame(later));

  // The access to suppress, if the search is to go on, depends only on the pair: a read before a write, a plain access
  // before an atomic one, and never the client's.
  const auto key = [](const Accessor& a) {
    return std::tuple(a.site < kFirstSite, IsAtomic(a.kind), Writes(a.kind), a.site);
  };
  const auto& [culprit, other] = key(earlier) < key(later) ? std::tie(earlier, later) : std::tie(later, earlier);
  const auto verb = [](const Accessor& access) { return Writes(access.kind) ? "writes" : "reads"; };
  scheduler.Fail(
      {.fault = Fault::kDataRace,
       .message = fmt::format("{} {} {} and {} {} it, and neither happens before the other", ThreadName(earlier.thread),
                              verb(earlier), NameOf(shared), ThreadName(later.thread), verb(later)),
       .site = culprit.site,
       .racing_read = !Writes(culprit.kind) && other.site == kCallSite});
}

void FailIfSanitizerDisagrees(Address address, Site site) {
  if (!sanitizer_judge.TakeReport()) return;
  machine.FailAt(
      site, "ThreadSanitizer reports a race", Fault::kUnmodelled,
      fmt::format("ThreadSanitizer finds a race on {} and the checker's own detector does not. That is a fault "
                  "of heaphammer: please report it",
                  NameOf(address)));
}

void Acquire(const volatile void* object) {
  if (!machine.is_concurrent() || !IsInSpace(AddressOf(object))) return;
  memory_model.Acquire(scheduler.self().index, LocationOf(object).released);
  if (sanitizer_judge.is_on()) SanitizerJudge::Acquire(AddressOf(object));
}

void Release(const volatile void* object) {
  if (!machine.is_concurrent() || !IsInSpace(AddressOf(object))) return;
  Location& location = LocationOf(object);
  memory_model.Release(scheduler.self().index, [&](const Clock& clock) { location.released.Join(clock); });
  if (sanitizer_judge.is_on()) SanitizerJudge::Release(AddressOf(object));
}

void AcquireThread(unsigned fiber) {
  if (!machine.is_concurrent()) return;
  memory_model.Acquire(scheduler.self().index, memory_model.ClockOf(fiber));
  if (sanitizer_judge.is_on()) sanitizer_judge.Order(fiber, scheduler.self().index);
}

// It is no scheduling point, since other threads cannot tell when it took place.
void Fence(Site site, std::memory_order order) {
  site_coverage.Reach(kNoSite, site, false);
  event_log.Record({.kind = Event::Kind::kFence, .order = order, .site = site});
  if (!machine.is_concurrent()) return;
  memory_model.Fence(scheduler.self().index, order);
  if (sanitizer_judge.is_on()) sanitizer_judge.Fence(order);
}

}  // namespace heaphammer::check
