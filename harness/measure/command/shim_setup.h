// The harness's side of the shim, which serves malloc from a plugin.
#pragma once

#include <chrono>
#include <cstdint>

#include "harness/measure/command/command_runner.h"
#include "harness/measure/command/supervision.h"

namespace heaphammer::command {

// For a plugin or a backend, the shim on a region of `heap_bytes` in each process.
Preload PreloadFor(const Serving& serving, std::uint64_t heap_bytes);

// The processor time that the shim added to the run: its set-up as timed, and its calls at the cost that they have in a
// tight loop. That cost is measured on first use. Throws std::system_error if it cannot be.
double ShimSeconds(const Outcome& run);

// Whether a request for `bytes` fails even as a program's first.
bool RefusesWhenEmpty(const Preload& shim, std::uint64_t bytes, std::chrono::milliseconds timeout);

}  // namespace heaphammer::command
