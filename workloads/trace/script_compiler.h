#pragma once

#include "workloads/trace/reader.h"
#include "workloads/trace/script.h"

namespace heaphammer::trace {

// Writes the script of `trace` to the empty `file`, with its summary first. Throws std::invalid_argument.
ScriptSummary CompileScript(const Trace& trace, const File& file);

}  // namespace heaphammer::trace
