// Which of a replay's events bear on its fault.
#pragma once

#include "harness/check/machine/event_log.h"

namespace heaphammer::check {

// A flag for each event. Calls, remarks and all that synchronises among concurrent threads are always shown. A call
// that overlaps no other is unfolded, and a plain write is shown, if the fault depends on what it wrote.
std::vector<bool> FindRelevant(const std::vector<Event>& events, Fault fault);

// Whether the race is between an allocation's read of a link and the client of another thread, which was given the
// block after that allocation began.
bool IsStaleLink(const std::vector<Event>& events);

}  // namespace heaphammer::check
