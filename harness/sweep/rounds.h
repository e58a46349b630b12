// Which trial comes next.
#pragma once

#include <functional>
#include <optional>

#include "harness/sweep/journal.h"
#include "harness/sweep/plan.h"

namespace heaphammer {

// Obtains the plan's trials from the journal, and shows each to `visit` once.
//
// With a budget, the first round always runs, the other planned ones run while time remains, and what is left buys more
// repeats: by turns for the case with the widest interval, and for the one with the fewest repeats, whose interval may
// be narrow by luck. Trials that the journal already holds count against the budget, and a case whose round has begun
// gets the rest of that round.
void RunRounds(const Plan& plan, std::optional<double> budget_seconds, Journal& journal,
               const std::function<void(const Trial&)>& visit);

}  // namespace heaphammer
