#pragma once

#include <cstdint>
#include <optional>

namespace heaphammer {

// What a replayed trace says of the program that it was recorded from.
struct Recorded {
  std::optional<double> program_cpu_seconds{};
  std::optional<std::uint64_t> other_processes{};  // Of the same run, which this trace leaves out.
};

void Keys(Recorded& recorded, auto&& key) {
  key("program_cpu_seconds", recorded.program_cpu_seconds);
  key("other_processes", recorded.other_processes);
}

}  // namespace heaphammer
