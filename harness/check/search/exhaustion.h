#pragma once

#include <functional>

#include "harness/check/search/execution.h"

namespace heaphammer::check {

// Runs the open program under every schedule and every choice, for as long as `may_go_on`, and returns whether that was
// all of them. It leaves out those that differ only in the order of independent steps or in idle rounds of a spin loop,
// and those with more than kExhaustedSpuriousEvents spurious events and alternatives. Plain interleavings come first.
//
// The threads must share nothing but through the machine, as a program's do. An allocator's clients share their ledger.
bool Exhaust(Execution& execution, const std::function<bool()>& may_go_on);

}  // namespace heaphammer::check
