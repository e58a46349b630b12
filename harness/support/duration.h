#pragma once

#include <chrono>
#include <string_view>

namespace heaphammer {

// Reads a positive time such as 500ms, 1.5s, 10m or 2h; a bare number is seconds.
// Throws std::invalid_argument, whose message starts with `what`.
std::chrono::milliseconds ParseDuration(std::string_view text, std::string_view what);

}  // namespace heaphammer
