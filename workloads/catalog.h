// The workloads by name, for code that plans trials. Code that runs one includes dispatch.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "workloads/workload.h"

namespace heaphammer {

std::span<const WorkloadInfo> Workloads();

// Throws std::invalid_argument, listing the names, when there is no such workload.
const WorkloadInfo& FindWorkload(std::string_view name);

// One thread's job with every default.
Job DefaultJob(const WorkloadInfo& workload);

// What any sound allocator gives: the sum over the threads, modulo 2^64.
std::uint64_t ExpectedChecksum(const Job& job);

// The operations of all threads together.
std::uint64_t CountOperations(const Job& job);

}  // namespace heaphammer
