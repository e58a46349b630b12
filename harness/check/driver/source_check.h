#pragma once

#include <functional>

#include "harness/check/driver/check.h"
#include "harness/check/driver/instrument.h"

namespace heaphammer::check {

// Checks each form of an allocator that `compile` returns, under the scheduler. Compiling counts against the budget.
Verdict CheckSource(const Request& request, const std::function<std::vector<Instrumented>()>& compile);

}  // namespace heaphammer::check
