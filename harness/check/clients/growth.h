// The leak rule for a malloc, which never runs out and so cannot be drained.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace heaphammer::check {

// Repeats a round of calls that frees what it allocates, twice as many times for as long as the memory in use grows in
// proportion. If that goes on too long, or ends only because the malloc no longer serves, it says so in words. It runs
// on a fiber, alone.
std::optional<std::string> FindGrowth(const std::function<void()>& round, std::uint64_t bytes_per_round);

}  // namespace heaphammer::check
