// Compiles one source file to the bitcode that check-instrument takes.
#pragma once

#include "harness/check/driver/compile_units.h"
#include "harness/support/process.h"

namespace heaphammer::check {

// Returns a cached file. Throws std::invalid_argument with the compiler's errors.
std::filesystem::path CompileToBitcode(const CompileUnit& unit);

// Like RunProcess, but throws Inconclusive if the program could not start, crashed, or ran out of memory or disk.
ProcessResult RunCompilingTool(const Command& command);

}  // namespace heaphammer::check
