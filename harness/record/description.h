// What `heaphammer trace` prints.
#pragma once

#include <optional>
#include <string>

#include "workloads/trace/reader.h"

namespace heaphammer::record {

// What a replay of the trace does besides allocating.
struct ReplayCost {
  int threads;
  std::uint64_t operations;
  std::uint64_t waits;
  double overhead_ns;  // For each operation.
};

// Replays the trace FILE or FILE@N. It must be the process's first use of threads.
ReplayCost MeasureReplayCost(const std::string& name);

std::string DescribeAsText(const trace::Trace& trace, const std::optional<ReplayCost>& cost);
std::string DescribeAsJson(const trace::Trace& trace, const std::optional<ReplayCost>& cost);

}  // namespace heaphammer::record
