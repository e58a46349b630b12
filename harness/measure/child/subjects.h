// One function for each kind of allocator. Each runs once in a process, and throws std::bad_alloc when memory runs out.
#pragma once

#include <sstream>

#include <optional>
#include <stdexcept>

#include "allocators/backends/plugin.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// The allocator cannot run this trial, however large the heap.
class UnsupportedError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Memory ran out, and the heap can say why.
class ExplainedOutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Under gc, with the plugin, if any, as Eden's allocator.
Measurement MeasureHeap(const TrialSpec& spec, const std::optional<Plugin>& plugin);

// The same for a case that asks for a measure.
Measurement ProbeHeap(const Case& test, HeapOptions options);

// Under free, for the timed pass alone.
Measurement MeasureMalloc(const TrialSpec& spec);
Measurement MeasureInlined(const TrialSpec& spec);

// Under free or count.
Measurement MeasureCalledMalloc(const TrialSpec& spec);
Measurement MeasureCalledBackend(const TrialSpec& spec);
Measurement MeasureReleasingPlugin(const TrialSpec& spec, const Plugin& plugin);

// What a subject has to tell the user, such as a heap's log. It is kept in memory, so that no write is timed, and it
// travels with the result, even if memory ran out.
std::ostringstream& TrialLog();

// A child's main function: reads a trial from standard input, measures it, and writes it to standard output.
int ServeTrial(Measurement (*measure)(const TrialSpec&));

}  // namespace heaphammer
