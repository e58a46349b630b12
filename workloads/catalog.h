// The workloads by name, for code that plans trials. Code that runs one includes dispatch.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "workloads/trace/script.h"
#include "workloads/workload.h"

namespace heaphammer {

inline constexpr std::string_view kTracePrefix = "trace:";

// All but FILE.heap and trace:FILE.
std::span<const WorkloadInfo> Workloads();
const WorkloadInfo& TraceWorkload();

// Throws std::invalid_argument, listing the names, when there is no such workload.
const WorkloadInfo& FindWorkload(std::string_view name);

// One thread's job with every default.
Job DefaultJob(const WorkloadInfo& workload);

// Null unless `workload` is trace:FILE. The first call for a trace reads all of it, and may throw
// std::invalid_argument.
const trace::Script* ScriptOf(std::string_view workload);

// What any sound allocator gives: the sum over the threads, modulo 2^64.
std::uint64_t ExpectedChecksum(const Job& job);

// The operations of all threads together.
std::uint64_t CountOperations(const Job& job);

}  // namespace heaphammer
