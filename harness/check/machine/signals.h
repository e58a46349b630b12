// Keeps a subject that crashes or loops for ever from taking the worker down.
#pragma once

#include <chrono>

namespace heaphammer::check {

void HandleSignals();

// How much CPU time a thread may use between two scheduling points before it counts as hung.
inline constexpr std::chrono::milliseconds kHangLimit{2500};
void SetHangLimit(std::chrono::milliseconds limit);

// The CPU time that this process has used.
std::chrono::nanoseconds CpuTime();

}  // namespace heaphammer::check
