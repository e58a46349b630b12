#pragma once

#include "harness/check/driver/accepted.h"

namespace heaphammer::check {

// Checks instrumented source under the deterministic scheduler. A subject has one form, or else two: a backend as Eden,
// and the same with release.
Verdict CheckSource(const Request& request, const std::vector<Instrumented>& forms, const AcceptedFindings& accepted);

}  // namespace heaphammer::check
