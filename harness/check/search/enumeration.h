#pragma once

#include <functional>

#include "harness/check/search/execution.h"

namespace heaphammer::check {

// Runs every interleaving of the open program that has at most so many preemptions, with no other choices, for as long
// as `may_go_on`. Returns whether that was all of them.
bool Enumerate(Execution& execution, unsigned preemptions, const std::function<bool()>& may_go_on);

}  // namespace heaphammer::check
