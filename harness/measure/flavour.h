// Child programs come in flavours: plain, and one for each sanitizer. The command itself is always plain.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/support/process.h"

namespace heaphammer {

enum class Flavour { kPlain, kThread, kAddress };

// Reads the value of --sanitize: "thread", "address", or "none" for plain. Throws std::invalid_argument.
Flavour ParseFlavour(std::string_view text);
std::string_view FlavourName(Flavour flavour);

// For a library that a child of that flavour is to load.
std::vector<std::string> CompilerFlagsFor(Flavour flavour);

// A command that runs libexec/heaphammer/[thread/|address/]`program` and ends it at a sanitizer's first report.
// Under scripts/heaphammer, which names its builder in HEAPHAMMER_BUILDER, a sanitized program is first brought up to
// date; so call this once, not for each run. `program` is also its CMake target.
// Throws std::invalid_argument when the program is missing.
Command ChildCommand(std::string_view program, Flavour flavour);

// If the program failed because the machine does not let its sanitizer work, returns the cause and the remedy.
std::optional<std::string> WhySanitizerCannotRun(const ProcessResult& result);

// The summary line of the sanitizer report that ended a ChildCommand, if one did. A sanitizer that cannot run has found
// nothing, so that throws std::system_error.
std::optional<std::string> SanitizerFinding(const ProcessResult& result);

}  // namespace heaphammer
