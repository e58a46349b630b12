// Runs a scenario once, on a heap of its own.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "allocators/heap/options.h"
#include "workloads/scenario/observer.h"
#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// Lays the file's flags and then `flags` over `base`. Throws std::invalid_argument.
HeapOptions ApplyFlags(const Program& program, std::span<const std::string> flags, HeapOptions base = {});

// The same, and checks that a heap can be made with the result.
HeapOptions OptionsFor(const Program& program, std::span<const std::string> flags, HeapOptions base = {});

struct OutOfMemory {
  std::uint32_t line;
  std::string message;
};

struct TracingSummary {
  HeapStats stats;
  std::string diagnosis;  // Why full collections came often, with no advice on flags; empty if they did not.
  std::uint64_t steps;    // Calls and rounds of loops.
};

struct CountingSummary {
  std::size_t released_objects;  // While it ran.
  std::size_t released_bytes;
  std::size_t leaked_objects;  // Those that outlive every root.
  std::size_t leaked_bytes;
  std::string leaked_histogram;
};

struct Outcome {
  std::optional<OutOfMemory> out_of_memory{};  // Nothing after it has run.
  std::optional<TracingSummary> tracing{};
  std::optional<CountingSummary> counting{};
};

enum class Regime {
  kTracing,  // Sizes are fixed, whatever the options say. One thread collects, unless they give a number.
  kCounting  // Of the options it takes the heap's size and the backend, which must be able to release.
};

struct RunOptions {
  bool tell_steps = false;  // Call Observer::OnStep. Only when tracing.

  // The run fails at this many calls and rounds of loops, or at the first one after this many full collections.
  std::uint64_t max_steps = UINT64_MAX;
  std::uint64_t max_full_collections = UINT64_MAX;
};

// Throws ScenarioError.
Outcome Run(const Program& program, const HeapOptions& options, Regime regime, Observer& observer,
            const RunOptions& run = {});

}  // namespace heaphammer::scenario
