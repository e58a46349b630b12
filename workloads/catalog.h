// The workloads by name, for code that plans trials. Code that runs one includes dispatch.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "workloads/trace/script.h"
#include "workloads/workload.h"

namespace heaphammer {

inline constexpr std::string_view kTracePrefix = "trace:";

// A name that is not a file's is taken for a built-in workload's.
enum class WorkloadKind { kBuiltIn, kScenario, kTrace, kSource };
WorkloadKind KindOfWorkload(std::string_view name);

// The built-in ones.
std::span<const WorkloadInfo> Workloads();

// What can be said of any trace, of any user's file before it is compiled, and of any command.
const WorkloadInfo& TraceWorkload();
const WorkloadInfo& SourceWorkload();
const WorkloadInfo& CommandWorkload();

// Throws std::invalid_argument, listing the names, when there is no such workload.
const WorkloadInfo& FindWorkload(std::string_view name);

// One thread's job with every default.
Job DefaultJob(const WorkloadInfo& workload);

// Null unless `workload` is trace:FILE. The first call for a trace reads all of it, and may throw
// std::invalid_argument.
const trace::Script* ScriptOf(std::string_view workload);

// What any sound allocator gives: the sum over the threads, modulo 2^64. Not for a user's file.
std::uint64_t ExpectedChecksum(const Job& job);

// The operations of all threads together.
std::uint64_t CountOperations(const Job& job);

}  // namespace heaphammer
