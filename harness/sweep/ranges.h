// Ranges of values, as users type them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heaphammer {

// Replaces each range by its values, and keeps whatever stands before it: "slots=1k..4k" gives "slots=1k", "slots=2k"
// and "slots=4k". A range doubles, unless it has a step to add (1..8:1) or to multiply by (256..1m:x4), and always
// includes both ends. They are sizes, "cores", or multiples such as 1.5x. Throws std::invalid_argument.
std::vector<std::string> ExpandRanges(const std::vector<std::string>& values);

// What stands before the value: "slots=" of "slots=8", "-Xmn" of "-Xmn8m", and nothing of "8".
std::string StemOf(const std::string& text);

// "1.5x" and "1.5" give 150. Throws std::invalid_argument.
std::uint64_t ParseHundredths(const std::string& text);

}  // namespace heaphammer
