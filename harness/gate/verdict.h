// What a gate concludes, and how it says so.
#pragma once

#include <string>

#include "harness/gate/gate.h"
#include "harness/support/exit_status.h"

namespace heaphammer {

// kFinding if any comparison regressed or head failed; else kFine if all passed; else kInconclusive.
ExitStatus StatusOf(const GateResult& result);

// Markdown whose columns line up, so that it reads as well in a terminal.
std::string RenderMarkdown(const GateResult& result);

}  // namespace heaphammer
