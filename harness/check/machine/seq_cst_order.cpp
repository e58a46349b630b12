#include "harness/check/machine/seq_cst_order.h"

#include <bit>

namespace heaphammer::check {
namespace {

// A bit for each event.
using EventSet = __uint128_t;

// For each event, those that it is related to.
class Relation {
 public:
  explicit Relation(std::size_t events) { std::fill_n(rows_.begin(), events, 0); }

  EventSet& operator[](std::size_t event) { return rows_[event]; }

  // All that some member of `events` is related to.
  EventSet After(EventSet events) const {
    EventSet image = 0;
    for (const unsigned half : {0, 64}) {
      for (auto rest = static_cast<std::uint64_t>(events >> half); rest != 0; rest &= rest - 1) {
        image |= rows_[half + std::countr_zero(rest)];
      }
    }
    return image;
  }

 private:
  std::array<EventSet, kMaxOrderedEvents> rows_;
};

constexpr EventSet Only(std::size_t event) { return EventSet{1} << event; }

// Takes away events that lead to no remaining one, until none is left or all lie on or before a cycle.
bool IsAcyclic(Relation& relation, EventSet events, std::size_t count) {
  for (EventSet before = 0; events != before;) {
    before = events;
    for (std::size_t event = count; event-- > 0;) {
      if ((relation[event] & events) == 0) events &= ~Only(event);
    }
  }
  return events == 0;
}

}  // namespace

// The relations have their names from the paper.
bool HasSeqCstOrder(std::span<const ModelEvent* const> events) {
  const std::size_t count = events.size();
  Relation sb_across(count), hb(count), eco(count), scb_directly(count);
  EventSet seq_cst = 0, fences = 0;
  for (std::size_t a = 0; a < count; ++a) {
    const ModelEvent& from = *events[a];
    if (from.is_seq_cst) seq_cst |= Only(a);
    if (from.is_seq_cst && from.address == 0) fences |= Only(a);
    for (std::size_t b = 0; b < count; ++b) {
      const ModelEvent& to = *events[b];
      const bool same_word = from.address != 0 && from.address == to.address;
      const bool is_sb = a < b && from.thread == to.thread;
      const bool is_hb = a < b && from.HappensBefore(to.clock);
      const bool is_eco = same_word && from.rank < to.rank;
      if (is_sb && !same_word) sb_across[a] |= Only(b);
      if (is_hb) hb[a] |= Only(b);
      if (is_eco) eco[a] |= Only(b);
      // The part of eco that ends in a store is mo and rb.
      if (is_sb || (is_hb && same_word) || (is_eco && to.writes)) scb_directly[a] |= Only(b);
    }
  }

  Relation psc(count);
  for (std::size_t event = 0; event < count; ++event) {
    if ((seq_cst & Only(event)) == 0) continue;
    const bool is_fence = (fences & Only(event)) != 0;
    const EventSet sources = Only(event) | (is_fence ? hb[event] : 0);
    const EventSet targets = scb_directly.After(sources) | sb_across.After(hb.After(sb_across.After(sources)));
    psc[event] = (targets & seq_cst) | (fences != 0 ? hb.After(targets) & fences : 0);
    if (is_fence) psc[event] |= (hb[event] | hb.After(eco.After(hb[event]))) & fences;
  }
  return IsAcyclic(psc, seq_cst, count);
}

}  // namespace heaphammer::check
