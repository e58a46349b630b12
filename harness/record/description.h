// What `heaphammer trace` and `heaphammer record` print.
#pragma once

#include <optional>
#include <string>

#include "workloads/trace/reader.h"

namespace heaphammer::record {

// What a replay of the trace takes, with no allocator and with one.
struct ReplayCost {
  int threads;
  std::uint64_t operations;
  std::uint64_t waits;
  double overhead_ns;         // For each operation.
  double malloc_cpu_seconds;  // Of a whole replay on this process's malloc.
};

// Replays the trace FILE or FILE@N. It must be the process's first use of threads.
ReplayCost MeasureReplayCost(const std::string& name);

// How much of the recorded command a replay stands for, a sentence or two to a line. It reads only the trace's index.
std::string DescribeScope(const trace::Trace& trace);

std::string DescribeAsText(const trace::Trace& trace, const std::optional<ReplayCost>& cost);
std::string DescribeAsJson(const trace::Trace& trace, const std::optional<ReplayCost>& cost);

}  // namespace heaphammer::record
