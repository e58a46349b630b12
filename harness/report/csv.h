#pragma once

#include <span>
#include <string>

#include "harness/report/report.h"

namespace heaphammer {

// A header, then a row for each trial, as RFC 4180 has it. What was not measured is empty. Text that a spreadsheet
// would take for a formula gets an apostrophe before it.
std::string RenderCsv(std::span<const Results> all);

}  // namespace heaphammer
