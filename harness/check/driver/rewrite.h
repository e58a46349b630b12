// Reads and edits a plugin as LLVM assembly, before it is optimised and instrumented.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heaphammer::check {

// Adds the hooks that ThreadSanitizer's pass does not: for pause and rdtsc, and around each function marked
// no_sanitize("thread"). Throws std::invalid_argument, starting with `name`, if a function would go uninstrumented.
std::string RewriteForScheduler(const std::string& ir, const std::string& name);

// The numbers that the code compares with, divides by or masks with (plus one), ascending.
std::vector<std::uint64_t> ComparedConstants(const std::string& ir);

}  // namespace heaphammer::check
