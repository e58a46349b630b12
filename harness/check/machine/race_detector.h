// Finds data races exactly, to the byte, from the memory model's clocks.
#pragma once

#include <bit>
#include <optional>

#include "harness/check/machine/shadow.h"

namespace heaphammer::check {

// The first three index a History.
enum class AccessKind : std::uint8_t { kRead, kAtomicRead, kAtomicWrite, kWrite };

constexpr bool Writes(AccessKind kind) { return kind >= AccessKind::kAtomicWrite; }
constexpr bool IsAtomic(AccessKind kind) { return kind == AccessKind::kAtomicRead || kind == AccessKind::kAtomicWrite; }
constexpr bool Conflict(AccessKind a, AccessKind b) {
  return (Writes(a) || Writes(b)) && !(IsAtomic(a) && IsAtomic(b));
}

struct Accessor {
  AccessKind kind;
  unsigned thread;
  Site site;
};

// Returns an earlier access to the cell that races with this one. If there is none, it records this one.
[[gnu::always_inline]] inline std::optional<Accessor> FindRace(Cell& cell, const Accessor& access, const Clock& clock) {
  if (cell.write_time > clock[cell.writer]) [[unlikely]] {
    return Accessor{AccessKind::kWrite, cell.writer, cell.write_site};
  }
  History* const history = access.kind == AccessKind::kWrite ? shadow.FindHistory(cell) : &shadow.HistoryOf(cell);
  if (history != nullptr) {
#pragma unroll
    for (unsigned kind = 0; kind < History::kKinds; ++kind) {
      if (!Conflict(access.kind, static_cast<AccessKind>(kind))) continue;
      for (ThreadSet others = history->threads[kind] & ~(1U << access.thread); others != 0; others &= others - 1) {
        const unsigned thread = std::countr_zero(others);
        const History::Access& earlier = history->accesses[thread][kind];
        if (earlier.time > clock[thread]) return Accessor{static_cast<AccessKind>(kind), thread, earlier.site};
      }
    }
  }
  if (access.kind == AccessKind::kWrite) {
    // Everything earlier happens before this write, so whatever would race with that races with the write.
    if (history != nullptr) Shadow::Clear(*history);
    cell.write_time = clock[access.thread];
    cell.write_site = access.site;
    cell.writer = access.thread;
  } else {
    const auto kind = static_cast<unsigned>(access.kind);
    history->threads[kind] |= 1U << access.thread;
    history->accesses[access.thread][kind] = {clock[access.thread], access.site};
  }
  return std::nullopt;
}

}  // namespace heaphammer::check
