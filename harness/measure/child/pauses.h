#pragma once

#include <span>

#include "allocators/heap/events.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// `pauses` are in order and apart. Windows longer than the time from `start_ns` to `end_ns` are left out.
Utilisation UtilisationOf(std::span<const Pause> pauses, std::uint64_t start_ns, std::uint64_t end_ns);

// Adds the pauses, times to safepoint and utilisation of the pass that `measured` has timed.
void ReportPauses(std::span<const Pause> pauses, Measurement& measured);

}  // namespace heaphammer
